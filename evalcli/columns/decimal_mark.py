"""Choosing a table's decimal mark from the cells of the columns in use."""

from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from evalcli.columns.checked import CheckedRows
from evalcli.columns.numbers import decimal_evidence
from evalcli.formats.part import Request, key
from evalcli.formats.table import Fault, InputTable
from evalcli.text import quoted


def decimal_mark(table: InputTable, columns: list[int], hints: Sequence[int] = ()) -> str | None:
    """None if the first rows show no mark at all. `hints` are columns that may turn out to hold numbers too."""
    if not columns:
        return None
    mark, undecided = decimal_evidence(chain.from_iterable(map(table.head, columns)))
    mark = mark or decimal_evidence(chain.from_iterable(map(table.head, hints)))[0]
    if mark:
        return mark
    # Files with semicolons come from places where 1.234 is often a thousand and more.
    semicolons = table.parts[0].delimiter == ";"
    if semicolons or "," in (undecided or ""):
        return _from_every_row(table, columns, semicolons)
    return "." if undecided else None


def late_decimal_mark(rows: CheckedRows) -> str | None:
    """Where the first rows showed no mark, a later cell with a comma was taken for a word."""
    table = rows.tables[0]
    with_words = sorted({it.place for it in rows.flawed if rows.value(it.expr.is_nan().any())})
    return _from_every_row(table, with_words, semicolons=False) if with_words else None


def mark_of_names(table: InputTable, column: int, names: pl.Series) -> str | None:
    """The same for a column that was read as classes."""
    return _from_every_row(table, [column], semicolons=False) if names.str.contains(",").any() else None


def _from_every_row(table: InputTable, columns: list[int], semicolons: bool) -> str | None:
    first_undecided = None
    for row, column, cell in _marked_cells(table, columns):
        mark, undecided = decimal_evidence([cell])
        if mark:
            return mark
        if undecided and (semicolons or "," in cell) and (first_undecided is None or row < first_undecided.row):
            problem = f"{quoted(cell)} could be a fraction or thousands. Give --decimal '.' or --decimal ','"
            first_undecided = Fault(table, row, column, problem)
    if first_undecided:
        raise first_undecided.error()
    return None


def _marked_cells(table: InputTable, columns: list[int]) -> Iterator[tuple[int, int, str]]:
    request, start = Request(texts=frozenset(columns)), 0
    for frame, problem in table.scan(lambda block: block.parse(request), request):
        for column in columns:
            cells = frame[key(column)].str.strip_chars()
            rows = (cells.str.contains("[.,]") & cells.is_first_distinct()).arg_true()
            yield from ((start + row, column, cell) for row, cell in zip(rows, cells.gather(rows), strict=True))
        if problem:
            return
        start += len(frame)
