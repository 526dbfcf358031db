"""The row-wise tally: weighted means and extremes of any term."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from evalcli.arrays import Array, derive, map_chunks
from evalcli.engine.ranked import RankedTally, Ranking
from evalcli.engine.sides import part_rows
from evalcli.engine.sums import added, largest_by, nested, spread, sum_by
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.tallies import Term
from evalcli.reading.sample import Sample


def sigmoid(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))


class RowChunk:
    def __init__(self, sample: Sample, mass: Array | None, rows: slice) -> None:
        self.sample, self.rows = sample, rows
        self.mass = None if mass is None else mass[..., rows]
        self.group = None if sample.group is None else sample.group[rows]

    def _of(self, column: Array | None) -> Array:
        assert column is not None
        return column[..., self.rows]

    @property
    def label(self) -> Array:
        return self._of(self.sample.label)

    @property
    def pred(self) -> Array:
        return self._of(self.sample.pred)

    @property
    def is_binary(self) -> bool:
        return self.sample.task == "binary"

    @property
    def proba(self) -> Array:
        if self.sample.proba is not None:
            return self.sample.proba[self.rows]
        probability = self.forecast[0]
        return np.column_stack([1 - probability, probability][:: 1 if self.sample.positive else -1])

    @property
    def log_likelihood(self) -> Array:
        if self.sample.proba is not None:
            return np.log(np.take_along_axis(self.proba, self.label[:, None], 1)[:, 0])
        score, is_negative = self._of(self.sample.score), self.label != self.sample.positive
        if self.sample.logits:
            return -np.logaddexp(0, score * (2.0 * is_negative - 1))
        return np.log(np.abs(score - is_negative))

    @cached_property
    def forecast(self) -> tuple[Array, Array]:
        if not self.is_binary:
            return self.proba.max(1), self.proba.argmax(1) == self.label
        score = self._of(self.sample.score)
        return sigmoid(score) if self.sample.logits else score, self.label == self.sample.positive

    def spread(self, values: Array) -> Array:
        return spread(values, self.group)

    def weighted(self, values: Array) -> Array:
        if self.mass is None:
            return values
        # A row of no weight adds nothing, even where its term is infinite.
        return values * self.mass if np.isfinite(values).all() else np.where(self.mass > 0, values * self.mass, 0)


class RowTally:
    def __init__(self, sample: Sample, mass: Array | None, layouts: dict[object, Ranking]) -> None:
        self.sample, self.mass, self._layouts = sample, mass, layouts
        self._rows, self._groups = sample.label.shape[-1], sample.groups
        self._means: dict[Term, Array] = {}

    def _over_chunks(self, work: Callable[[RowChunk], Array]) -> Iterator[Array]:
        width = 1 if self.sample.proba is None else self.sample.proba.shape[1]
        return map_chunks(lambda rows: work(RowChunk(self.sample, self.mass, rows)), self._rows, width)

    @cached_property
    def totals(self) -> Array:
        if self.mass is None and self.sample.group is None:
            return np.array([float(self._rows)])
        return added(self._over_chunks(lambda c: sum_by(c.group, c.mass, self._groups)))

    def mean(self, term: Term) -> Array:
        if term not in self._means:
            sums = added(self._over_chunks(lambda c: sum_by(c.group, c.weighted(term(c)), self._groups)))
            self._means[term] = sums / self.totals
        return self._means[term]

    def largest(self, term: Term) -> Array:
        def of_chunk(c: RowChunk) -> Array:
            return largest_by(
                c.group, term(c) if c.mass is None else np.where(c.mass > 0, term(c), np.nan), self._groups
            )

        return reduce(np.fmax, self._over_chunks(of_chunk))

    def binned(self, term: Term, bin_of: Term, bins: int) -> Array:
        def of_chunk(c: RowChunk) -> Array:
            return sum_by(nested(c.group, bin_of(c), bins), c.weighted(term(c)), self._groups * bins)

        sums = added(self._over_chunks(of_chunk))
        return sums.reshape(*sums.shape[:-1], self._groups, bins) / self.totals[..., None]

    def median(self, term: Term) -> Array:
        """Where the mass splits exactly in half, the mean of the two middle values."""
        values = np.concatenate(list(self._over_chunks(term)))
        if self.mass is None and self.sample.group is None:
            return np.median(values, keepdims=True, overwrite_input=True)
        share = self._standing(term, values)[1] / spread(self.totals, self.sample.group)
        upper, lower = (
            largest_by(self.sample.group, np.where(share >= 0.5 + margin, values, np.nan), self._groups)
            for margin in (-TOLERANCE, TOLERANCE)
        )
        return (upper + lower) / 2

    def ranks(self) -> "RowTally":
        assert self.sample.pred is not None
        label = np.add(*self._standing("label", self.sample.label))
        pred = np.add(*self._standing("pred", self.sample.pred))
        return RowTally(replace(self.sample, label=label, pred=pred), self.mass, {})

    def _standing(self, name: object, values: Array) -> tuple[Array, Array]:
        if name not in self._layouts:
            everything = derive(lambda rows: np.ones(len(rows), bool), values)
            self._layouts[name] = Ranking(*part_rows(values, everything, self.sample.group, self._groups))
        return RankedTally(self._layouts[name], self.mass).own_standing()
