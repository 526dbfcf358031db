"""The search for slices whose loss is surely above that of the rest, allowing for how many were tried.

Bonferroni's rule gives half of the risk to slices of one column, and half to those of two. So a second condition must
add evidence to be named.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.cuts import Cuts
from evalcli.inference.slice_tests import SliceTest, tamed
from evalcli.options.conditions import Condition
from evalcli.parallel import in_parallel
from evalcli.progress import tracked

MOST_SLICES = 5
_KEPT_OF_A_TABLE, _KEPT_IN_ALL, _MOST_CHECKED = 4, 4000, 300
# The rough evidence may fall short of the true by about this factor.
_LENIENCE = 0.5

Columns = tuple[int, ...]


class WeakSlice(NamedTuple):
    conditions: list[Condition]
    has: Array
    p_adjusted: float


class _Candidate(NamedTuple):
    rough: float
    columns: Columns
    spans: tuple[int, ...]
    size: float
    total: float


class SliceSearch:
    def __init__(
        self, cuts: Sequence[Cuts], loss: Array, counts: Array | None, clusters: Array | None, level: float
    ) -> None:
        self._cuts, self._counts, self._clusters = cuts, counts, clusters
        self._levels, self._codes = tamed(loss, counts)
        self._loss, self._needed = loss, -math.log(1 - level)
        paired = np.array([it.paired for it in cuts], float)
        tried = sum(len(it.spans) for it in cuts), (paired.sum() ** 2 - np.square(paired).sum()) / 2
        self.tried = int(sum(tried))
        self._price = {order + 1: math.log(max(it, 1) * np.count_nonzero(tried) or 1) for order, it in enumerate(tried)}

    def slices(self) -> list[WeakSlice]:
        """Each must be sure among all rows, and stay so without the rows of those before it."""
        places = range(len(self._cuts))
        tables: list[Columns] = [*((it,) for it in places), *combinations(places, 2)]
        rows, found, shapes = np.arange(len(self._loss)), list[WeakSlice](), set()
        whole = self._test(slice(None))
        for _ in range(2 * MOST_SLICES):
            test = self._test(rows) if found else whole
            candidates = self._candidates(tables, test, rows if found else slice(None)) if test.has_spread else []
            tables = tables if found else list(dict.fromkeys(it.columns for it in candidates))
            if (best := self._best(candidates, test, whole, rows)) is None:
                break
            rows = rows[~best.has[rows]]
            # A cut that was a little off leaves some of its weakness behind.
            if (shape := frozenset(it[:2] if it.is_ordering else it for it in best.conditions)) not in shapes:
                found.append(best._replace(p_adjusted=max(it.p_adjusted for it in [best, *found])))
            shapes.add(shape)
            if len(found) == MOST_SLICES:
                break
        return found

    def _test(self, rows: Array | slice) -> SliceTest:
        counts, clusters = (None if it is None else it[rows] for it in (self._counts, self._clusters))
        return SliceTest(self._levels, self._codes[rows], counts, clusters)

    def _candidates(self, tables: list[Columns], test: SliceTest, rows: Array | slice) -> list[_Candidate]:
        paired = {at: self._cuts[at].paired_codes[rows] for at in {at for it in tables for at in it}}

        def of_table(columns: Columns) -> list[_Candidate]:
            cuts = [self._cuts[at] for at in columns]
            if len(columns) == 1:
                sizes, sums = _of_one(cuts[0], cuts[0].codes[rows], test)
            else:
                sizes, sums = _of_two(cuts, [paired[at] for at in columns], test)
            rough, price = test.rough(sizes, sums), self._price[len(columns)]
            promising = np.flatnonzero(rough > _LENIENCE * (price + self._needed))
            best = promising[np.argsort(-rough.flat[promising], kind="stable")[:_KEPT_OF_A_TABLE]].tolist()
            return [
                _Candidate(
                    rough.flat[at] - price,
                    columns,
                    tuple(map(int, np.unravel_index(at, rough.shape))),
                    sizes.flat[at],
                    sums.flat[at],
                )
                for at in best
            ]

        threads = None if len(test.loss) > 100_000 else 1
        return [it for own in tracked(in_parallel(of_table, tables, threads), "Searching", len(tables)) for it in own]

    def _best(self, candidates: list[_Candidate], test: SliceTest, whole: SliceTest, rows: Array) -> WeakSlice | None:
        candidates = sorted(candidates, key=lambda it: -it.rough)[:_KEPT_IN_ALL]
        if not candidates:
            return None
        prices = np.array([self._price[len(it.columns)] for it in candidates])
        # No further allowance can raise this, so the first few settle which is best.
        most = test.of_rows(*np.array([(it.size, it.total) for it in candidates]).T) - prices
        best, strongest = None, self._needed
        for at in np.argsort(-most.round(6), kind="stable")[:_MOST_CHECKED].tolist():
            if most[at] <= strongest + 1e-6:
                break
            spans = [(self._cuts[column], span) for column, span in zip(*candidates[at][1:3], strict=True)]
            has = np.logical_and.reduce([cuts.has(span) for cuts, span in spans])
            evidence = test.of_slice(has[rows]) - prices[at]
            if evidence > strongest and test is not whole:
                evidence = min(evidence, whole.of_slice(has) - prices[at])
            if evidence > strongest and self._is_higher(has):
                conditions = [it for cuts, span in spans for it in cuts.spans[span].conditions]
                best, strongest = WeakSlice(conditions, has, math.exp(-evidence)), evidence
        return best

    def _is_higher(self, has: Array) -> bool:
        """In the mean of the losses as they are, outliers and all."""
        inside, outside = (
            np.average(self._loss[it], weights=None if self._counts is None else self._counts[it]) for it in (has, ~has)
        )
        return bool(inside > outside)


def _of_one(cuts: Cuts, codes: Array, test: SliceTest) -> list[Array]:
    tables = (np.bincount(codes, weights, cuts.bins) for weights in (test.counts, test.weighted))
    return [_over_spans(table, cuts, len(cuts.spans)) for table in tables]


def _of_two(cuts: list[Cuts], codes: list[Array], test: SliceTest) -> list[Array]:
    one, other = cuts
    cells = (codes[0] * np.uint16(other.paired_bins) + codes[1]).astype(np.intp)
    tables = (
        np.bincount(cells, weights, one.paired_bins * other.paired_bins) for weights in (test.counts, test.weighted)
    )
    by_first = (_over_spans(table.reshape(one.paired_bins, -1), one, one.paired) for table in tables)
    return [_over_spans(table.T, other, other.paired).T for table in by_first]


def _over_spans(table: Array, cuts: Cuts, spans: int) -> Array:
    """From bins to spans of them, along the first axis."""
    running = np.zeros((len(table) + 1, *table.shape[1:]))
    np.cumsum(table, axis=0, out=running[1:])
    return running[cuts.stops[:spans]] - running[cuts.starts[:spans]]
