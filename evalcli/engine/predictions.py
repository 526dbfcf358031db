"""One model's predictions beside the truth: what a task hands to the engine."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from evalcli import limits
from evalcli.arrays import CHUNK_ROWS, Array

Batch = dict[str, Array]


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
    """The columns, where there are such: label and pred (class codes, or values), score (of the positive class),
    proba:0 and so on (of each class), weight, count, group and cluster."""

    rows: pl.LazyFrame
    size: int
    classes: tuple[str, ...] = ()
    positive: int | None = None  # None if no class is singled out, so that metrics of one class are averaged
    groups: int = 1
    logits: bool = False
    _arrays: dict[str, Array] = field(default_factory=dict, init=False)
    _batches: dict[tuple[str, ...], list[Batch]] = field(default_factory=dict, init=False)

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

    @property
    def mass(self) -> pl.Expr | None:
        """What each row counts for, if not 1."""
        if self.has("weight") and self.has("count"):
            return pl.col("weight") * pl.col("count")
        return pl.col(self.columns("weight", "count")) if self.has("weight", "count") else None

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

    def stream(self, query: pl.LazyFrame, rows: int | None = None) -> Iterable[pl.DataFrame]:
        """A query's result in order, and with `rows` in runs of that length."""
        if self.size > limits.ROWS_IN_MEMORY or (rows is None and self.size > CHUNK_ROWS):
            return query.collect_batches(chunk_size=rows)
        return self.collect(query).iter_slices(rows or CHUNK_ROWS)

    def at_threshold(self, threshold: float) -> "Predictions":
        """With the classes that a threshold on the scores predicts."""
        is_positive = pl.col("score") >= threshold
        return self.with_columns(pred=(is_positive if self.positive == 1 else ~is_positive).cast(pl.UInt8))

    def array(self, role: str) -> Array:
        """A whole column, for work that sorts or resamples rows."""
        if role not in self._arrays:
            self._arrays[role] = _as_batch(self.collect(self._select([role])))[role]
        return self._arrays[role]

    def array_if_any(self, role: str) -> Array | None:
        is_there = self.has("weight", "count") if role == "mass" else self.has(role)
        return self.array(role) if is_there else None

    def batches(self, *roles: str) -> Iterable[Batch]:
        """The rows in runs of a fixed length, with those of the roles that there are. "mass" is a role too."""
        if roles in self._batches:
            return self._batches[roles]
        width = len(self.columns("proba")) if "proba" in roles else 1
        batches = map(_as_batch, self.stream(self._select(roles), CHUNK_ROWS * 8 // max(width, 8)))
        return batches if self.size > limits.ROWS_IN_MEMORY else self._batches.setdefault(roles, list(batches))

    def _select(self, roles: Collection[str]) -> pl.LazyFrame:
        columns = [pl.col(name) for name in self.columns(*roles)]
        if "mass" in roles and self.mass is not None:
            columns.append(self.mass.alias("mass"))
        return self.rows.select(columns)


def _as_batch(frame: pl.DataFrame) -> Batch:
    proba = [name for name in frame.columns if name.startswith("proba:")]
    if len(proba) < 2:
        return {column.name: column.to_numpy() for column in frame}
    return _as_batch(frame.drop(proba)) | {"proba": frame[proba].to_numpy(order="c")}
