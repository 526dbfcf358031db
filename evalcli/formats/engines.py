"""A frame of Spark, DuckDB or Ibis. Its own engine filters and counts the rows, and only the counts come here."""

import operator
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

import narwhals as nw
import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.frames import FrameBlock
from evalcli.formats.part import HEAD_ROWS, REPEATS, CountingPart, Request, key
from evalcli.text import listed

_WALL_CLOCK = nw.Datetime("us")


class EnginePart(CountingPart):
    suffix = ".parquet"

    def __init__(self, frame: Any, name: str) -> None:
        self.name, self.stored, self.notes = name, None, []
        self._all: Any = nw.from_native(frame)
        schema = self._all.collect_schema()
        self.columns, self._types = schema.names(), schema.dtypes()
        self._conditions: list[nw.Expr] = []
        self._counted: list[tuple[Request, pl.DataFrame]] = []

    @property
    def _rows(self) -> Any:
        return self._all.filter(*self._conditions) if self._conditions else self._all

    def _column(self, index: int) -> nw.Expr:
        return nw.col(self.columns[index])

    @cached_property
    def _head(self) -> pl.DataFrame:
        return _collected(self._rows.head(HEAD_ROWS))

    def head_values(self, index: int) -> pl.Series:
        return self._head.to_series(index)

    def blocks(self, request: Request) -> Iterator[FrameBlock]:
        """A fault's cell is looked up in the counts that it was found in."""
        counts = next((own for it, own in self._counted if _serves(it, request)), None)
        if counts is None:
            counts = self._count(request)
            self._counted.insert(0, (request, counts))
        yield FrameBlock(counts[[*map(key, request.columns), REPEATS]], self)

    def _count(self, request: Request) -> pl.DataFrame:
        used = {key(at): self._as_used(at, request) for at in request.columns}
        counts = self._rows.select(**used).group_by(list(used)).agg(nw.len().alias(REPEATS))
        frame = self._few(counts, [self.columns[at] for at in request.columns])
        # An engine gives its groups in any order, and sums differ in their last digit with the order.
        return frame[frame.hash_rows().arg_sort()].with_columns(pl.col(REPEATS).cast(pl.Float64))

    def _as_used(self, index: int, request: Request) -> nw.Expr:
        if index in request.days and self._types[index] == nw.Datetime:
            return self._column(index).cast(_WALL_CLOCK).cast(nw.Date)
        return _pruned(self._column(index), self._types[index], request.shapes.get(index))

    def _few(self, rows: Any, names: list[str]) -> pl.DataFrame:
        frame = _collected(rows.head(limits.COUNTED_ROWS + 1))
        if len(frame) > limits.COUNTED_ROWS:
            raise UsageError(
                f"{self.name} has more than the limit of {limits.COUNTED_ROWS:,} distinct rows in {listed(names)}. "
                "Round the scores, such as to 5 decimals. The results are then exact for the rounded scores."
            )
        return frame

    def distinct(self, index: int) -> pl.Series:
        return self._few(self._all.select(self._column(index)).unique(), [self.columns[index]]).to_series()

    def keep_among(self, index: int, values: pl.Series) -> None:
        column, present = self._column(index), values.drop_nulls().to_list()
        is_among = column.is_in(present).fill_null(False) if present else column.is_null() & ~column.is_null()
        self._keep(is_among | column.is_null() if values.has_nulls() else is_among)

    def keep_compared(self, index: int, compare: Callable[[Any, Any], Any], value: float | datetime) -> bool:
        column, stored = self._column(index), self._types[index]
        if isinstance(value, datetime) and stored in (nw.Date, nw.Datetime):
            if value.tzinfo is None:
                meets = compare(column.cast(_WALL_CLOCK), nw.lit(value.isoformat(" ")).cast(_WALL_CLOCK))
            else:
                meets = compare(column, nw.lit(value))
        elif isinstance(value, float) and stored.is_numeric():
            number = column if stored.is_float() else column.cast(nw.Float64)
            bound = nw.lit(value).cast(stored if stored.is_float() else nw.Float64)
            meets = nw.when(number.is_finite()).then(compare(number, bound))
        else:
            return False
        self._keep(meets.fill_null(compare is operator.ne))
        return True

    def _keep(self, condition: nw.Expr) -> None:
        self._conditions.append(condition)
        vars(self).pop("_head", None)

    def left_out(self, count: int | None) -> float:
        if not self._conditions:
            return 0
        amount = nw.len() if count is None else self._column(count).cast(nw.Float64).fill_null(1).sum()
        others = self._all.filter(~nw.all_horizontal(self._conditions, ignore_nulls=False))
        return float(_collected(others.select(amount)).item() or 0)

    def id_counts(self, index: int) -> tuple[int, str | None]:
        ids = self._rows.select(id=self._column(index).cast(nw.String)).drop_nulls().filter(nw.col("id") != "")
        times = ids.group_by("id").agg(nw.len().alias(REPEATS))
        repeated = times.with_columns(id=nw.when(nw.col(REPEATS) > 1).then("id"))
        return _collected(repeated.select(nw.len(), nw.col("id").min())).row(0)


def _serves(counted: Request, request: Request) -> bool:
    return set(request.columns) <= set(counted.columns)


def _collected(rows: Any) -> pl.DataFrame:
    return rows.collect(backend="polars").to_native()


def _pruned(column: nw.Expr, stored: Any, shape: Any) -> nw.Expr:
    """Rows that differ only in unused fields are counted as one."""
    if not (isinstance(stored, nw.Struct) and isinstance(shape, pl.Struct)):
        return column
    wanted = shape.to_schema()
    fields = [it for it in stored.fields if it.name in wanted]
    return nw.struct([_pruned(column.struct.field(it.name), it.dtype, wanted[it.name]).alias(it.name) for it in fields])
