"""The ranked tally: counts at each distinct score of a positive row."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalcli.arrays import CHUNK_ROWS, Array, map_chunks
from evalcli.engine.sides import Running, RunningAtStops, Side
from evalcli.engine.sums import added, largest_by, spread, sum_by
from evalcli.metrics.tallies import ConfusionCounts, Steps
from evalcli.parallel import in_parallel


class Cut(NamedTuple):
    """A run of steps, as places in the two sides. It holds for any weights."""

    edges: Array  # where each step's positives start, and the last one's end
    misses_before: Array
    misses_through: Array
    group: Array | None


class Ranking:
    def __init__(self, hits: Side, misses: Side) -> None:
        self.hits, self.misses = hits, misses

    @cached_property
    def cuts(self) -> list[Cut]:
        keys = self.hits.keys

        def cut(span: tuple[int, int]) -> Cut:
            run = keys[slice(*span)]
            is_edge = np.ones(len(run) + 1, bool)
            np.not_equal(run[1:], run[:-1], out=is_edge[1:-1])
            edges = (np.flatnonzero(is_edge) + span[0]).astype(np.uint32)
            values = run if len(edges) > len(run) else keys.take(edges[:-1])
            groups = self.hits.groups_at(slice(*span))
            return Cut(edges, *self.misses.locate(values), None if groups is None else groups[is_edge[:-1]])

        starts = sorted({0, *keys.searchsorted(keys[::CHUNK_ROWS]).tolist()})
        return list(in_parallel(cut, pairwise([*starts, len(keys)])))

    @cached_property
    def stops(self) -> Array:
        """The places among the misses at which any step looks, and their two ends."""
        places = [it for cut in self.cuts for it in (cut.misses_before, cut.misses_through)]
        return np.unique(np.concatenate([[0, len(self.misses.keys)], *places]))


class RankedTally:
    def __init__(
        self, ranking: Ranking, mass: Array | None, sample_mass: Array | None = None, by_row: Array | None = None
    ) -> None:
        """`by_row` is the masses of resamples again, transposed. It pays where the positives are few."""
        self.ranking, self._sample_mass = ranking, sample_mass
        self._hits = Running(ranking.hits, mass)
        self._misses = (
            Running(ranking.misses, mass) if by_row is None else RunningAtStops(ranking.misses, by_row, ranking.stops)
        )
        self.positives, self.negatives = self._hits.totals, self._misses.totals
        self._groups = self.positives.shape[-1]

    @cached_property
    def origin(self) -> "RankedTally":
        return RankedTally(self.ranking, self._sample_mass)

    def total(self, term: Callable[[Steps], Array]) -> Array:
        return added(self._over_cuts(lambda steps, cut: sum_by(cut.group, term(steps), self._groups)))

    def largest(self, term: Callable[[Steps], Array]) -> Array:
        return reduce(np.fmax, self._over_cuts(lambda steps, cut: largest_by(cut.group, term(steps), self._groups)))

    def each(self, term: Callable[[Steps], Array]) -> Array:
        return np.concatenate(list(self._over_cuts(lambda steps, _: term(steps))), axis=-1)

    def _over_cuts(self, work: Callable[[Steps, Cut], Array]) -> Iterator[Array]:
        cuts = self.ranking.cuts
        if len(cuts) == 1:
            return iter([work(self._only_steps, cuts[0])])
        return in_parallel(lambda cut: work(self._steps(cut), cut), cuts)

    @cached_property
    def _only_steps(self) -> Steps:
        return self._steps(self.ranking.cuts[0])

    def _steps(self, cut: Cut) -> Steps:
        group = cut.group
        if group is None:
            running = self._hits.upto(cut.edges, None)
            before, tp = running[..., :-1], running[..., 1:]
        else:
            before, tp = self._hits.upto(cut.edges[:-1], group), self._hits.upto(cut.edges[1:], group)
        fp = self._misses.upto(cut.misses_through, group)
        has_ties = cut.misses_before is not cut.misses_through
        tied = fp - self._misses.upto(cut.misses_before, group) if has_ties else np.zeros(1)
        return Steps(tp - before, tied, tp, fp, spread(self.positives, group), spread(self.negatives, group))

    # The rest serves one group, whose keys are scores.

    def step_thresholds(self) -> Array:
        return np.concatenate([self._thresholds(cut) for cut in self.ranking.cuts])

    def _thresholds(self, cut: Cut) -> Array:
        return -self.ranking.hits.keys.take(cut.edges[:-1])

    def at_cut(self, cut: Cut) -> tuple[Array, ConfusionCounts]:
        return self._thresholds(cut), self._steps(cut).confusion

    def at(self, falling_thresholds: Array) -> ConfusionCounts:
        keys = -falling_thresholds
        tp = self._hits.upto(self.ranking.hits.search(keys), None)
        fp = self._misses.upto(self.ranking.misses.search(keys), None)
        return ConfusionCounts(tp, fp, self.positives - tp, self.negatives - fp)

    @property
    def score_range(self) -> tuple[float, float]:
        ends = [key for side in (self.ranking.hits, self.ranking.misses) for key in (*side.keys[:1], *side.keys[-1:])]
        return -float(max(ends)), -float(min(ends))

    # These need a ranking that knows its rows.

    def others_above(self) -> Array:
        """For each row, the mass of the other class that outranks it. A tie counts half."""
        hits, misses = self.ranking.hits, self.ranking.misses
        above = np.empty((*self.positives.shape[:-1], len(hits.keys) + len(misses.keys)))

        def fill(own: Side, other: Side, running: Running | RunningAtStops, places: slice) -> None:
            assert own.rows is not None
            before, through = other.locate(own.keys[places])
            group = own.groups_at(places)
            mass = running.upto(through, group)
            above[..., own.rows[places]] = mass if before is through else (running.upto(before, group) + mass) / 2

        for own, other, running in ((hits, misses, self._misses), (misses, hits, self._hits)):
            map_chunks(partial(fill, own, other, running), len(own.keys))
        return above

    def for_each_row(self, term: Callable[[Steps], Array]) -> Array:
        """Where all rows are positives: for each, the term of its step."""
        rows, values = self.ranking.hits.rows, self.each(term)
        assert rows is not None
        if values.shape[-1] < len(rows):
            values = np.repeat(values, np.concatenate([np.diff(cut.edges) for cut in self.ranking.cuts]), axis=-1)
        by_row = np.empty_like(values)
        by_row[..., rows] = values
        return by_row
