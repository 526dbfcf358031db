"""The checked frame: the columns in use of one table or of several joined, with the row that each came from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from evalcli import limits
from evalcli.arrays import Array
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.formats.part import REPEATS
from evalcli.formats.table import Fault, InputTable


def source_row(table: InputTable) -> str:
    return f"{table.serial}:row"


def absent(table: InputTable) -> str:
    """Marks a row that stands in for a sample which only another table has."""
    return f"{table.serial}:absent"


class CheckedRows(NamedTuple):
    """Among numbers, null is a missing value and NaN a word. They are faults only in the columns that the task turns
    out to use. Every cell of a table that lacks a joined row is null too."""

    frame: pl.LazyFrame
    size: int
    tables: list[InputTable]
    names: Mapping[Column, pl.Series]  # trimmed, so two codes can share a name; "" is an empty cell
    flawed: set[Column]  # the columns of numbers that have a null or a NaN
    na: NaWords
    outcomes: Sequence[Column] = ()  # the columns that hold the same classes
    has_every_name: bool = True
    has_repeats: bool = False
    left_out: pl.DataFrame | None = None  # what --where left out, in the columns that were asked for
    predicted: Collection[Column] = ()  # the columns that --missing-as would fill

    @property
    def repeats(self) -> pl.Expr:
        return pl.col(REPEATS) if self.has_repeats else pl.lit(1.0)

    def with_numbers(self, column: Column, values: pl.Expr | pl.Series) -> "CheckedRows":
        return self._replace(frame=self.frame.with_columns(**{column.key: values}), flawed=self.flawed | {column})

    def using(self, columns: list[Column]) -> "CheckedRows":
        return self._replace(outcomes=[column for column in columns if column.kind is Kind.CLASSES])

    def filter(self, keep: pl.Expr) -> "CheckedRows":
        frame = self.frame.filter(keep)
        size = frame.select(pl.len()).collect().item()
        return self if size == self.size else self._replace(frame=frame, size=size, has_every_name=False)

    def series(self, expr: pl.Expr | str) -> pl.Series:
        return self.frame.select(expr).collect().to_series()

    def value(self, expr: pl.Expr) -> Any:
        return self.series(expr).item()

    def spelled(self, column: Column) -> pl.Expr:
        """Its names, and not their codes, which differ between tables."""
        return looked_up(self.names[column], column.expr) if column.is_coded else column.expr

    def first_change(self, column: Column, within: pl.Expr, problem: str) -> Fault | None:
        """The first row that differs from an earlier one with the same value of `within`."""
        values = looked_up(self.names[column].rank("dense"), column.expr) if column.is_coded else column.expr
        return self.first_fault(column, values.ne_missing(values.first().over(within)), problem)

    def source(self, table: InputTable, place: int) -> int:
        """The table's row that stands at this place of the frame."""
        return self.series(source_row(table))[place]

    def first(self, table: InputTable, condition: pl.Expr) -> int | None:
        """The table's first row that meets the condition."""
        return self.frame.filter(condition).select(pl.col(source_row(table)).min()).collect().item()

    def first_fault(
        self, column: Column, condition: pl.Expr, problem: str | Callable[[str], str], *fix: str
    ) -> Fault | None:
        row = self.first(column.table, condition)
        return None if row is None else column.fault(row, problem, *fix)

    def present(self, column: Column) -> list[str]:
        """The names that some row has; past the limit on classes, only enough of them to show that."""
        names = self.names[column]
        if not self.has_every_name:
            names = names.gather(self.series(column.expr.unique().drop_nulls().sort()))
        return names.head(limits.CLASSES + 2).to_list()


def looked_up(values: Array | pl.Series, codes: pl.Expr) -> pl.Expr:
    lookup = pl.Series(values)
    if lookup.dtype.is_integer() and lookup.equals(pl.int_range(len(lookup), eager=True)):
        return codes.cast(lookup.dtype)
    return pl.lit(lookup).gather(codes)
