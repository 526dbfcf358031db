"""Turning cells into numbers, with the first that is a word and the first that is missing."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.decimal_mark import decimal_mark
from evalcli.columns.missing import missing_value
from evalcli.columns.numbers import is_missing, looks_numeric, to_numbers
from evalcli.formats.table import Fault
from evalcli.text import quoted


def checked_numbers(column: Column, cells: pl.Series, mark: str | None) -> tuple[pl.Series, Fault | None, Fault | None]:
    """The faults are at places among these cells."""
    numbers = _finite(cells, mark)
    if not numbers.has_nulls():
        return numbers, None, None
    place = numbers.is_null().arg_true()[0]
    gap = missing_value(column, place, str(cells[place] or "").strip())
    if cells.dtype != pl.String or not len(words := _are_words(cells, mark, numbers).arg_true()):
        return numbers, None, gap
    return numbers, _not_a_number(column, words[0], cells[words[0]].strip(), mark), gap


def with_numbers(rows: CheckedRows, columns: Sequence[Column]) -> CheckedRows:
    """Columns that were read as classes, also as numbers. Only their distinct names need converting."""
    words, gaps = dict(rows.words), dict(rows.gaps)
    for coded in columns:
        table, column, names = coded.table, coded.read_as(Kind.NUMBERS), rows.names[coded]
        mark = rows.decimal_marks[table] or decimal_mark(table, [it.place for it in columns if it.table is table])
        numbers = _finite(names, mark)
        if found := rows.first_named(coded, _are_words(names, mark, numbers)):
            words[column] = _not_a_number(column, *found, mark)
        if found := rows.first_named(coded, numbers.is_null()):
            gaps[column] = missing_value(column, *found)
        rows = rows.with_columns(**{column.key: looked_up(numbers, coded.expr)})
    return replace(rows, words=words, gaps=gaps)


def _finite(cells: pl.Series, mark: str | None) -> pl.Series:
    numbers = to_numbers(cells, mark) if cells.dtype == pl.String else cells
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(False), None)


def _are_words(cells: pl.Series, mark: str | None, numbers: pl.Series) -> pl.Series:
    """1e999 is a number, though no usable one."""
    is_word = numbers.is_null() & ~is_missing(cells)
    return is_word & to_numbers(cells, mark).is_null() if is_word.any() else is_word


def _not_a_number(column: Column, row: int, cell: str, mark: str | None) -> Fault:
    problem = f"{quoted(cell)} is not a number"
    if looks_numeric(cell):
        problem += f" if {mark or '.'!r} is the decimal mark, which --decimal can change"
    return column.fault(row, problem)
