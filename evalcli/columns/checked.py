"""The checked frame: the columns in use of one table or of several joined, with the row that each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evalcli import limits
from evalcli.arrays import Array
from evalcli.columns.column import Column
from evalcli.formats.table import Fault, InputTable

# How many equal rows of the table a row of the frame stands for.
REPEATS = "repeats"


def source_row(table: InputTable) -> str:
    return f"{table.serial}:row"


@dataclass(frozen=True)
class CheckedRows:
    """A missing number is null, and so is every cell of a table that lacks a joined row."""

    frame: pl.LazyFrame
    size: int
    names: Mapping[Column, pl.Series]  # trimmed, so two codes can share a name; "" is an empty cell
    # For columns of numbers: the first cell that is a word, and the first that is missing. They matter only in
    # the columns that the task turns out to use, so they wait here until those are known.
    words: Mapping[Column, Fault]
    gaps: Mapping[Column, Fault]
    decimal_marks: Mapping[InputTable, str | None]
    block_rows: Mapping[InputTable, list[int]]
    stopped_by: Fault | None = None  # why the frame ends before the table does
    has_every_name: bool = True
    has_repeats: bool = False
    has_unmatched: bool = False

    @cached_property
    def keys(self) -> set[str]:
        return set(self.frame.collect_schema())

    @property
    def repeats(self) -> pl.Expr:
        return pl.col(REPEATS) if self.has_repeats else pl.lit(1.0)

    def with_columns(self, **columns: pl.Expr | pl.Series) -> "CheckedRows":
        return replace(self, frame=self.frame.with_columns(**columns))

    def filter(self, keep: pl.Expr) -> "CheckedRows":
        frame = self.frame.filter(keep)
        size = frame.select(pl.len()).collect().item()
        return self if size == self.size else replace(self, frame=frame, size=size, has_every_name=False)

    def value(self, expr: pl.Expr) -> Any:
        return self.frame.select(expr).collect().item()

    def series(self, expr: pl.Expr) -> pl.Series:
        return self.frame.select(expr).collect().to_series()

    def source_rows(self, table: InputTable) -> pl.Series:
        return self.series(pl.col(source_row(table)))

    def first(self, table: InputTable, condition: pl.Expr, *shown: pl.Expr) -> tuple[Any, ...] | None:
        """The table's first row that meets the condition, and some values of that row."""
        values = [expr.alias(str(place)) for place, expr in enumerate(shown)]
        found = self.frame.filter(condition).select(source_row(table), *values).bottom_k(1, by=source_row(table))
        return next(found.collect().iter_rows(), None)

    def first_named(self, column: Column, is_hit: pl.Series) -> tuple[int, str] | None:
        """The first row whose name is one of those marked, and that name."""
        found = self.first(column.table, looked_up(is_hit, column.expr), column.expr) if is_hit.any() else None
        return (found[0], self.names[column][found[1]]) if found else None

    def present(self, column: Column) -> list[str]:
        """The names that some row has; past the limit on classes, only enough of them to show that."""
        names = self.names[column]
        if not self.has_every_name:
            names = names.gather(self.series(column.expr.unique().drop_nulls().sort()))
        return names.head(limits.CLASSES + 2).to_list()


def looked_up(values: Array | pl.Series, codes: pl.Expr) -> pl.Expr:
    lookup = pl.Series(values)
    if lookup.dtype.is_integer() and np.array_equal(lookup, np.arange(len(lookup))):
        return codes.cast(lookup.dtype)
    return pl.lit(lookup).gather(codes)
