"""The one rule for missing values: which cells are missing, and that they stop a command unless they are dropped."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.numbers import not_a_number
from evalcli.errors import UsageError
from evalcli.formats.table import Fault
from evalcli.text import PLAIN_NUMBER, counted, quoted

DROP_IT = "Mend it, or drop such rows with --drop-missing"
_NO_TAGS = "[]"
_OFFERED = {Kind.CLASSES: "(no answer)", Kind.TAGS: _NO_TAGS}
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
    if column.kind is Kind.TAGS:
        return column.expr.is_null()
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


def with_gaps_filled(rows: CheckedRows, predicted: Collection[Column], value: str | None) -> CheckedRows:
    """Missing predictions as --missing-as gives them. A word fills only columns of classes."""
    rows = rows._replace(predicted=predicted)
    for column in predicted if value is not None else ():
        gap, is_number = _is_missing(rows, column), PLAIN_NUMBER.fullmatch(str(value))
        if gap is None or not (column.is_coded or is_number) or not (gaps := rows.value((gap * rows.repeats).sum())):
            continue
        if column.kind is Kind.TAGS:
            if value != _NO_TAGS:
                raise UsageError(f"A missing set of tags can only count as none: --missing-as '{_NO_TAGS}'.")
            rows = rows._replace(frame=rows.frame.with_columns(column.expr.fill_null([])))
        elif column.is_coded:
            names = rows.names[column].set(missing_names(rows, column), value)
            rows = rows._replace(names={**rows.names, column: names})
        else:
            rows = rows.with_numbers(column, column.expr.fill_null(float(str(value))))
        filled = f"{counted(gaps, 'missing value')} of {quoted(column.name)} in {column.table.name}"
        column.table.notes.append(f"Counted {filled} as {quoted(str(value))}.")
    return rows


def _first_gap(rows: CheckedRows, column: Column, gap: pl.Expr) -> Fault | None:
    """Dropping a class would flatter the model, so that is not offered where a word may be one."""
    if column.kind is Kind.CLASSES:
        names = rows.names[column].filter(missing_names(rows, column))
        if names.str.to_lowercase().is_in(_COULD_BE_CLASSES).any():
            return rows.first_fault(column, gap, _no_value_or_class)
    if column.read_as(Kind.CLASSES) in {it.read_as(Kind.CLASSES) for it in rows.predicted}:
        return rows.first_fault(column, gap, _no_prediction, "--missing-as", _OFFERED.get(column.kind, "NUMBER"))
    return rows.first_fault(column, gap, _no_value, "--drop-missing")


def _no_prediction(cell: str) -> str:
    return (
        f"{_nothing_in(cell)}. If the model gave no answer, say what that counts as with --missing-as. "
        "--drop-missing leaves such rows out, which may flatter it"
    )


def _no_value_or_class(cell: str) -> str:
    if not cell:
        return _no_value(cell)
    return (
        f"{quoted(cell)} may be a class or a missing value. "
        "If it is a class, say so with --na-is-class; if not, mend it, or drop such rows with --drop-missing"
    )


def _no_value(cell: str) -> str:
    return f"{_nothing_in(cell)}. {DROP_IT}"


def _nothing_in(cell: str) -> str:
    return f"{quoted(cell)} is no usable value" if cell else "the cell is empty"
