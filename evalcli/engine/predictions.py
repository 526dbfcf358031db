"""One model's predictions beside the truth: what a task hands to the engine."""

import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import polars as pl

from evalcli import limits
from evalcli.arrays import CHUNK_ROWS, Array, filled


def proba_column(index: int) -> str:
    return f"proba:{index}"


def frame_of(columns: Mapping[str, Array | None]) -> pl.DataFrame:
    """The array of "proba" has a column for each class."""
    given = {name: values for name, values in columns.items() if values is not None}
    if (proba := given.pop("proba", None)) is not None:
        given |= {proba_column(index): proba[:, index] for index in range(proba.shape[1])}
    return pl.DataFrame(given)


@dataclass(frozen=True, eq=False)
class Predictions:
    """The columns, where there are such: label and pred (class codes, lists of them, or values), score (of the positive
    class), proba:0 and so on (of each class), value, item, weight, count, group and cluster; and any that a
    family reads."""

    rows: pl.LazyFrame
    size: int
    classes: tuple[str, ...] = ()
    positive: int | None = None  # None if no class is singled out, so that metrics of one class are averaged
    groups: int = 1
    logits: bool = False
    sign: int = 1  # -1 if "score" is minus the user's, as thresholds then are inside the engine
    _arrays: dict[str, Array | None] = field(default_factory=dict, init=False)

    @cached_property
    def _roles(self) -> dict[str, list[str]]:
        names = self.rows.collect_schema().names()
        return {name: [name] for name in names} | {"proba": [name for name in names if name.startswith("proba:")]}

    def columns(self, *roles: str) -> list[str]:
        """The columns that there are for these roles."""
        return [name for role in roles for name in self._roles.get(role, ())]

    def has(self, *roles: str) -> bool:
        return any(self._roles.get(role) for role in roles)

    @property
    def has_scores(self) -> bool:
        return self.has("score", "proba")

    @cached_property
    def has_sets(self) -> bool:
        return isinstance(self.rows.collect_schema().get("label"), pl.List)

    def with_columns(self, **columns: pl.Expr | pl.Series) -> "Predictions":
        return replace(self, rows=self.rows.with_columns(**columns))

    def without(self, role: str) -> "Predictions":
        return replace(self, rows=self.rows.drop(self.columns(role))) if self.has(role) else self

    def pooled(self) -> "Predictions":
        return replace(self.without("group"), groups=1) if self.has("group") else self

    def held(self) -> "Predictions":
        """With its columns computed once, if they fit in memory."""
        return replace(self, rows=self.collect(self.rows).lazy()) if self.size <= limits.ROWS_IN_MEMORY else self

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        # Starting the streaming engine takes longer than a query on few rows.
        return query.collect(engine="in-memory" if self.size <= CHUNK_ROWS else "streaming")

    def at_threshold(self, threshold: float) -> "Predictions":
        """With the classes that a threshold on the user's scores predicts."""
        is_positive = pl.col("score") >= self.sign * threshold
        return self.with_columns(pred=(is_positive if self.positive == 1 else ~is_positive).cast(pl.UInt8))

    def array(self, role: str) -> Any:
        """A whole column, for work that sorts or resamples rows, or None. "mass" is a role too."""
        if role not in self._arrays:
            self._arrays[role] = array_in(self.collect(self._select([role])), role)
        return self._arrays[role]

    def batches(self, roles: Collection[str], length: int) -> Iterator[pl.DataFrame]:
        """The rows in runs of a fixed length, with those of the roles that there are."""
        if self.size > limits.ROWS_IN_MEMORY:
            return self._select(roles).collect_batches(chunk_size=length)
        return self.collect(self._select(roles)).iter_slices(length)

    def _select(self, roles: Collection[str]) -> pl.LazyFrame:
        query = self.rows.select(self.columns(*roles))
        if "mass" in roles and (factors := self.columns("weight", "count")):
            query = self.rows.select(self.columns(*roles), mass=reduce(operator.mul, map(pl.col, factors)))
        return query


def array_in(frame: pl.DataFrame, role: str) -> Array | None:
    if role == "proba" and proba_column(0) in frame:
        return frame[[name for name in frame.columns if name.startswith("proba:")]].to_numpy()
    return _in_one_piece(frame[role]) if role in frame else None


def _in_one_piece(column: pl.Series) -> Array:
    """Polars would join the pieces on one thread."""
    if len(column) <= CHUNK_ROWS or column.n_chunks() == 1 or column.has_nulls():
        return column.to_numpy()
    return filled(len(column), column.head(0).to_numpy().dtype, lambda own: column[own].to_numpy())
