"""The one rule for missing values: which cells are missing, and that they stop a command unless they are dropped."""

from collections.abc import Collection, Iterable

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.formats.table import Fault
from evalcli.text import quoted

DROP_IT = "Mend it, or drop such rows with --drop-missing"


def missing_value(column: Column, row: int, cell: str) -> Fault:
    what = f"{quoted(cell)} is no usable value" if cell else "the cell is empty"
    return column.fault(row, f"{what}. {DROP_IT}", "--drop-missing")


def missing_names(rows: CheckedRows, column: Column, together: Collection[Column] = ()) -> pl.Series:
    """Which of a coded column's names are missing values. `together` are columns that hold the same classes."""
    if column.kind is Kind.KEYS:
        return rows.names[column] == ""
    own = all_values(rows, [column])
    missing = own.missing
    if column in together and not (own.pair and own.count == 2):
        missing = all_values(rows, together).missing
    return rows.names[column].is_in(list(missing))


def all_values(rows: CheckedRows, columns: Iterable[Column]) -> DistinctValues:
    return DistinctValues(name for column in columns for name in rows.names[column].head(limits.CLASSES + 2))


def is_complete(rows: CheckedRows, columns: Iterable[Column], together: Collection[Column] = ()) -> pl.Expr:
    tests = [pl.lit(True)]
    for column in columns:
        if column in rows.gaps:
            tests.append(column.expr.is_not_null())
        elif column.is_coded and (is_missing := missing_names(rows, column, together)).any():
            tests.append(looked_up(~is_missing, column.expr).fill_null(False))
    return pl.all_horizontal(tests)


def first_fault(
    rows: CheckedRows,
    columns: Iterable[Column],
    gaps_allowed: bool,
    together: Collection[Column] = (),
    others: Iterable[Fault | None] = (),
) -> Fault | None:
    """The earliest fault in these columns, or among `others`."""
    faults: list[Fault | None] = []
    for column in sorted(columns, key=lambda it: it.place):
        faults.append(rows.words.get(column))
        if not gaps_allowed:
            faults.append(_first_gap(rows, column, together))
    found = filter(None, [*faults, *others, rows.stopped_by])
    return min(found, key=lambda fault: (fault.table.serial, fault.row), default=None)


def complete_rows(rows: CheckedRows, columns: Collection[Column], drop_missing: bool) -> CheckedRows:
    if fault := first_fault(rows, columns, drop_missing):
        raise fault.error()
    return rows.filter(is_complete(rows, columns)) if drop_missing else rows


def _first_gap(rows: CheckedRows, column: Column, together: Collection[Column]) -> Fault | None:
    if not column.is_coded:
        return rows.gaps.get(column)
    found = rows.first_named(column, missing_names(rows, column, together))
    return missing_value(column, *found) if found else None
