"""Checks on the values of columns that have been read. Each gives a fault, so that the earliest can be reported."""

from collections.abc import Sequence

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.column import Column
from evalcli.columns.join import first_repeat
from evalcli.columns.spellings import wrapped_names, wrapping_of
from evalcli.formats.table import Fault
from evalcli.text import quoted, shortest

_LOGITS = "is not a probability. If the scores are log-odds, say so with --logits"


def refuse_lists(rows: CheckedRows, columns: Sequence[Column], match: str | None) -> None:
    """As class names, [a, b] and [b, a] would differ."""
    names = [] if match == "exact" else wrapped_names({it for column in columns for it in rows.present(column)})

    def problem(cell: str) -> str:
        as_tags = ", or --task multilabel if these are tags" if cell.startswith("[") else ""
        return f"{quoted(cell)} is {wrapping_of(cell)}; or say --match exact if each spelling is a class{as_tags}"

    for column in columns if names else ():
        if fault := rows.first_fault(column, looked_up(rows.names[column].is_in(names), column.expr), problem):
            raise fault.error()


def refuse_repeats(rows: CheckedRows, ids: Column, then: str, *fix: str) -> None:
    """`then` goes on from "... is repeated"."""
    cells = rows.series(ids.expr)
    if (place := first_repeat(cells)) is not None:
        row = rows.source(ids.table, place)
        raise ids.fault(row, f"{quoted(cells[place])} is repeated{then}", *fix).error()


def negative_weight(rows: CheckedRows, column: Column) -> Fault | None:
    return rows.first_fault(column, column.expr < 0, "{} is a negative weight".format)


def bad_count(rows: CheckedRows, column: Column) -> Fault | None:
    problem = "{} is no count, which is a whole number from 0 up. For fractions, use --weight"
    return rows.first_fault(column, (column.expr < 0) | (column.expr.floor() < column.expr), problem.format)


def total_count(rows: pl.LazyFrame, count: pl.Expr) -> int:
    # Near the limit it is summed as integers, since floats cannot tell 2^53 from the number after it.
    total = rows.select(count.sum()).collect().item()
    if limits.TOTAL_COUNT <= total < 2 * limits.TOTAL_COUNT:
        total = rows.select(count.cast(pl.Int64).sum()).collect().item()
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
