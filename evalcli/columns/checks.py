"""Checks on the values of columns that have been read. Each gives a fault, so that the earliest can be reported."""

import math
from collections.abc import Sequence

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.column import Column
from evalcli.formats import totals
from evalcli.formats.table import Fault
from evalcli.text import PLAIN_NUMBER, shortest

_LOGITS = "is not a probability. If the scores are log-odds, say so with --logits"
_FEWEST_ROWS_ABOVE_TOTALS = 4
_FEWEST_CLASS_ROWS_ABOVE_TOTALS = 12


def negative_weight(rows: CheckedRows, column: Column) -> Fault | None:
    return rows.first_fault(column, column.expr < 0, "{} is a negative weight".format)


def bad_count(rows: CheckedRows, column: Column) -> Fault | None:
    problem = "{} is no count, which is a whole number from 0 up. For fractions, use --weight"
    return rows.first_fault(column, (column.expr < 0) | (column.expr.floor() < column.expr), problem.format)


def total_count(rows: CheckedRows, count: pl.Expr) -> int:
    # Near the limit it is summed as integers, since floats cannot tell 2^53 from the number after it.
    total = rows.value(count.sum())
    if limits.TOTAL_COUNT <= total < 2 * limits.TOTAL_COUNT:
        total = rows.value(count.cast(pl.Int64).sum())
    limits.check(total, limits.TOTAL_COUNT, "rows in the counts")
    return int(total)


def improbable(frame: pl.LazyFrame, values: Sequence[pl.Expr]) -> pl.Expr | None:
    """What marks a row whose score, or whose value for each class, is no probability. None if no row is such."""
    is_outside = (pl.min_horizontal(values) < 0) | (pl.max_horizontal(values) > 1)
    if len(values) == 1:
        return is_outside if _any(frame, is_outside) else None
    # Half-precision floats explain a small gap, and rounding each value to two or three decimals a larger one.
    gap = (pl.sum_horizontal(values, ignore_nulls=False) - 1).abs()
    misses_one = gap > 0.005
    if not _any(frame, is_outside | misses_one):
        return None
    for decimals in (2, 3):
        are_rounded = pl.all_horizontal((value - value.round(decimals)).abs() <= 1e-9 for value in values)
        misses_one &= ~(are_rounded & (gap <= min(0.5 * 10.0**-decimals * len(values), 0.1) + 1e-9))
    return is_outside | misses_one if _any(frame, is_outside | misses_one) else None


def _any(frame: pl.LazyFrame, condition: pl.Expr) -> bool:
    return frame.select(condition.any()).collect().item()


def improbable_row(rows: CheckedRows, columns: Sequence[Column]) -> Fault | None:
    values = [column.expr for column in columns]
    is_bad = improbable(rows.frame, values)
    if is_bad is None or (row := rows.first(columns[0].table, is_bad)) is None:
        return None
    shares = _at_row(rows, columns[0], row, values)
    for column, share in zip(columns, shares, strict=True):
        if share is not None and not 0 <= share <= 1:
            return column.fault(row, f"{shortest(share)} {_LOGITS}")
    problem = f"the class probabilities sum to {sum(shares):.6g}, not 1. If a class's column is left out, see --proba"
    return Fault(columns[0].table, row, None, problem)


def _at_row(rows: CheckedRows, column: Column, row: int, values: list[pl.Expr]) -> tuple[float, ...]:
    return next(rows.frame.filter(pl.col(source_row(column.table)) == row).select(values).collect().iter_rows(), ())


def unmarked_totals(rows: CheckedRows, columns: Sequence[Column]) -> Fault | None:
    """A last row that is the sum of all others, in the truth and in the prediction alike."""
    if len(columns) < 2 or not all(_ends_in_sum(rows, column) for column in columns):
        return None
    table = columns[0].table
    problem = f"this row is the sum of the rows above it. {totals.ADVICE}"
    return Fault(table, table.rows - 1, None, problem)


def _ends_in_sum(rows: CheckedRows, column: Column) -> bool:
    values, fewest, size = column.expr, _FEWEST_ROWS_ABOVE_TOTALS, column.table.rows
    if column.is_coded:
        numbers = [float(name) if PLAIN_NUMBER.fullmatch(name) else math.nan for name in rows.names[column]]
        if not any(abs(number) > 1 for number in numbers):
            return False
        values, fewest = looked_up(pl.Series(numbers), values), _FEWEST_CLASS_ROWS_ABOVE_TOTALS
    if size <= fewest:
        return False
    last = _at_row(rows, column, size - 1, [values])
    if not last or abs(last[0] or 0) <= column.is_coded:
        return False
    return math.isclose(rows.value((values * rows.repeats).sum()) - last[0], last[0], rel_tol=1e-4)
