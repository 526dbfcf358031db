"""The one rule for missing values: which cells are missing, and that they stop a command unless they are dropped."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.numbers import not_a_number
from evalcli.formats.table import Fault
from evalcli.text import quoted

DROP_IT = "Mend it, or drop such rows with --drop-missing"
_COULD_BE_CLASSES = ["none", "n/a", "-", "--", "?"]


def all_values(rows: CheckedRows, columns: Sequence[Column]) -> DistinctValues:
    na = rows.na if columns[0].kind is Kind.CLASSES else NaWords.AMONG_NUMBERS_AND_PAIRS
    return DistinctValues(*(rows.names[column].head(limits.CLASSES + 2) for column in columns), na=na)


def missing_names(rows: CheckedRows, column: Column) -> pl.Series:
    """Which of a coded column's names are missing values. The truth and the predicted classes are judged together,
    unless one of them is a known pair."""
    if column.kind is Kind.KEYS:
        return rows.names[column] == ""
    values = all_values(rows, [column])
    if column in rows.outcomes and not (values.pair and values.count == 2):
        values = all_values(rows, rows.outcomes)
    return rows.names[column].is_in(list(values.missing))


def _is_missing(rows: CheckedRows, column: Column) -> pl.Expr | None:
    """None if no cell can be."""
    if column.kind is Kind.TEXT:
        return column.expr == ""
    if not column.is_coded:
        return column.expr.is_null() if column in rows.flawed else None
    names = missing_names(rows, column)
    return looked_up(names, column.expr) if names.any() else None


def has_gap(rows: CheckedRows, columns: Iterable[Column]) -> pl.Expr:
    """A row that a joined table lacks has one too."""
    gaps = [gap for column in columns if (gap := _is_missing(rows, column)) is not None]
    return pl.any_horizontal(*gaps, *(pl.col(source_row(table)).is_null() for table in rows.tables))


def first_word(rows: CheckedRows, column: Column) -> Fault | None:
    if column not in rows.flawed:
        return None
    return rows.first_fault(column, column.expr.is_nan(), partial(not_a_number, column.table.decimal))


def refuse_faults(
    rows: CheckedRows, columns: Iterable[Column], drop_missing: bool, others: Iterable[Fault | None] = ()
) -> None:
    """Stop at the earliest fault in these columns, or among `others`."""
    faults: list[Fault | None] = []
    for column in sorted(columns, key=lambda it: it.place):
        faults.append(first_word(rows, column))
        if not drop_missing and (gap := _is_missing(rows, column)) is not None:
            faults.append(_first_gap(rows, column, gap))
    if found := [fault for fault in (*others, *faults) if fault]:
        raise min(found, key=lambda fault: (fault.table.serial, fault.row)).error()


def complete_rows(rows: CheckedRows, columns: Collection[Column], drop_missing: bool) -> CheckedRows:
    refuse_faults(rows, columns, drop_missing)
    return rows.filter(~has_gap(rows, columns)) if drop_missing else rows


def _first_gap(rows: CheckedRows, column: Column, gap: pl.Expr) -> Fault | None:
    """Dropping a class would flatter the model, so that is not offered where a word may be one."""
    if column.kind is Kind.CLASSES:
        names = rows.names[column].filter(missing_names(rows, column))
        if names.str.to_lowercase().is_in(_COULD_BE_CLASSES).any():
            return rows.first_fault(column, gap, _no_value_or_class)
    return rows.first_fault(column, gap, _no_value, "--drop-missing")


def _no_value_or_class(cell: str) -> str:
    if not cell:
        return _no_value(cell)
    return (
        f"{quoted(cell)} may be a class or a missing value. "
        "If it is a class, say so with --na-is-class; if not, mend it, or drop such rows with --drop-missing"
    )


def _no_value(cell: str) -> str:
    return f"{quoted(cell)} is no usable value. {DROP_IT}" if cell else f"the cell is empty. {DROP_IT}"
