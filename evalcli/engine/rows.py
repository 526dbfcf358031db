"""The row-wise tally: weighted means and extremes of any term."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial, reduce
from typing import Any

import numpy as np

from evalcli.arrays import CHUNK_ROWS, Array, chunks
from evalcli.engine.predictions import Predictions, array_in
from evalcli.engine.ranked import RankedTally, Ranking
from evalcli.engine.sides import part_rows
from evalcli.engine.sums import added, largest_by, nested, spread, sum_by
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.tallies import Chunk, T, Term
from evalcli.parallel import in_parallel


def sigmoid(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))


class RowChunk:
    """`column` gives a role's values in these rows, or None. Only what a term looks at is fetched."""

    def __init__(self, column: Callable[[str], Any], predictions: Predictions) -> None:
        self.column, self._positive, self._logits = cache(column), predictions.positive, predictions.logits
        self.label, self.mass, self.group = column("label"), column("mass"), column("group")
        self.is_binary = predictions.positive is not None

    @property
    def pred(self) -> Array:
        return self.column("pred")

    @property
    def proba(self) -> Array:
        if self.column("proba") is not None:
            return self.column("proba")
        positive = self.forecast[0]
        return np.column_stack([1 - positive, positive] if self._positive else [positive, 1 - positive])

    @property
    def log_likelihood(self) -> Array:
        if self.column("proba") is not None:
            return np.log(np.take_along_axis(self.proba, self.label[:, None], 1)[:, 0])
        score, is_negative = self.column("score"), self.label != self._positive
        if self._logits:
            return -np.logaddexp(0, score * (2.0 * is_negative - 1))
        return np.log(np.abs(score - is_negative))

    @cached_property
    def forecast(self) -> tuple[Array, Array]:
        if not self.is_binary:
            return self.proba.max(1), self.proba.argmax(1) == self.label
        score = self.column("score")
        return sigmoid(score) if self._logits else score, self.label == self._positive

    @cached_property
    def log_odds(self) -> Array:
        score = self.column("score")
        return score if self._logits else np.log(score / (1 - score))

    def spread(self, values: Array) -> Array:
        return spread(values, self.group)

    def weighted(self, values: Array) -> Array:
        if self.mass is None:
            return values
        # A row of no weight adds nothing, even where its term is infinite.
        return values * self.mass if np.isfinite(values).all() else np.where(self.mass > 0, values * self.mass, 0)


class RowTally:
    """`given` holds arrays that stand in for columns: the masses of resamples, or ranks."""

    def __init__(
        self, predictions: Predictions, reads: tuple[str, ...], given: dict[str, Array], layouts: dict[object, Ranking]
    ) -> None:
        self._predictions, self._reads, self._given, self._layouts = predictions, reads, given, layouts
        self._groups = predictions.groups
        self._kept: dict[tuple[object, ...], Any] = {}

    def once(self, work: Callable[..., T], *arguments: object) -> T:
        if (work, *arguments) not in self._kept:
            self._kept[work, *arguments] = work(self, *arguments)
        return self._kept[work, *arguments]

    def forget(self) -> None:
        """What is kept may refer to the tally, whose masses would then wait for the garbage collector."""
        self._kept.clear()

    def _whole(self, role: str, rows: slice = slice(None)) -> Array | None:
        values = self._given[role] if role in self._given else self._predictions.array(role)
        if values is None:
            return None
        return values[rows] if role == "proba" else values[..., rows]

    def _over_chunks(self, work: Callable[[RowChunk], Array]) -> Iterator[Array]:
        predictions = self._predictions
        length = CHUNK_ROWS * 8 // max(len(predictions.columns(*self._reads)), 8)
        columns: Iterable[Callable[[str], Any]] = (
            partial(self._whole, rows=it) for it in chunks(predictions.size, length)
        )
        if not self._given and predictions.size > CHUNK_ROWS:
            frames = predictions.batches(("label", "group", "mass", *self._reads), length)
            columns = (partial(array_in, frame) for frame in frames)
        return in_parallel(lambda column: work(RowChunk(column, predictions)), columns)

    def each(self, term: Term) -> Array:
        return np.concatenate(list(self._over_chunks(term)))

    def row_by_row(self) -> "RowTally":
        """A tally in which a formula that is a mean gives each row's own value."""
        return _RowByRow(self._predictions, self._reads, self._given, self._layouts)

    @cached_property
    def totals(self) -> Array:
        if not self._predictions.has("weight", "count", "group"):
            return np.array([float(self._predictions.size)])
        return added(self._over_chunks(lambda c: sum_by(c.group, c.mass, self._groups)))

    def mean(self, term: Term) -> Array:
        return self.once(RowTally._mean, term)

    def _mean(self, term: Term) -> Array:
        return added(self._over_chunks(lambda c: sum_by(c.group, c.weighted(term(c)), self._groups))) / self.totals

    def means(self, terms: Callable[[Chunk], list[Array]]) -> Array:
        def of_chunk(c: RowChunk) -> Array:
            return np.array([sum_by(c.group, c.weighted(it), self._groups) for it in terms(c)])

        return added(self._over_chunks(of_chunk)) / self.totals

    def largest(self, term: Term) -> Array:
        def of_chunk(c: RowChunk) -> Array:
            values = term(c) if c.mass is None else np.where(c.mass > 0, term(c), np.nan)
            return largest_by(c.group, values, self._groups)

        return reduce(np.fmax, self._over_chunks(of_chunk))

    def binned(self, term: Term, bin_of: Term, bins: int) -> Array:
        def of_chunk(c: RowChunk) -> Array:
            return sum_by(nested(c.group, bin_of(c), bins), c.weighted(term(c)), self._groups * bins)

        sums = added(self._over_chunks(of_chunk))
        return sums.reshape(*sums.shape[:-1], self._groups, bins) / self.totals[..., None]

    def median(self, term: Term) -> Array:
        """Where the mass splits exactly in half, the mean of the two middle values."""
        values, group = self.each(term), self._whole("group")
        if not self._predictions.has("weight", "count", "group"):
            return np.median(values, keepdims=True, overwrite_input=True)
        share = self._ranked(term, values).for_each_row(lambda steps: steps.tp) / spread(self.totals, group)
        upper, lower = (
            largest_by(group, np.where(share >= 0.5 + margin, values, np.nan), self._groups)
            for margin in (-TOLERANCE, TOLERANCE)
        )
        return (upper + lower) / 2

    def ranks(self) -> "RowTally":
        def twice_the_rank(role: str) -> Array:
            return self._ranked(role, self._predictions.array(role)).for_each_row(lambda it: it.tp - it.hits + it.tp)

        roles = ("label", "pred")
        ranks = in_parallel(twice_the_rank, roles, None if self._predictions.size > CHUNK_ROWS else 1)
        return RowTally(self._predictions, self._reads, self._given | dict(zip(roles, ranks, strict=True)), {})

    def _ranked(self, name: object, values: Array) -> RankedTally:
        if name not in self._layouts:
            sides = part_rows(values, np.ones(len(values), bool), self._whole("group"), self._groups)
            self._layouts[name] = Ranking(*sides)
        return RankedTally(self._layouts[name], self._whole("mass"))


class _RowByRow(RowTally):
    def mean(self, term: Term) -> Array:
        return self.each(term)
