"""Scores parted by class and sorted: the layout that every ranking reads, under any weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import CHUNK_ROWS, Array, each_chunk, map_chunks
from evalcli.engine.sorting import sort_order
from evalcli.parallel import in_parallel

_PROBE = 1 << 14


class Side(NamedTuple):
    """The rows of one class, group by group, from the highest score down."""

    keys: Array  # rising, and equal where scores tie: minus the score if there is one group
    rows: Array | None  # which row each is; only weights and per-row results need that
    bounds: Array  # where each group starts, and the last one ends
    counts: Array | None = None  # how many rows each key stands for, if not one

    @property
    def groups(self) -> Array | None:
        return None if len(self.bounds) == 2 else np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def locate(self, keys: Array) -> tuple[Array, Array]:
        """For rising keys: how many of this side's come before each, and how many come before it or tie."""
        through = self.through(keys)
        if not len(self.keys) or not (self.keys.take(through - 1, mode="clip") == keys).any():
            return through, through
        return self._search(keys, "left"), through

    def through(self, keys: Array) -> Array:
        return self._search(keys, "right")

    def _search(self, keys: Array, side: str) -> Array:
        # Narrow windows keep each binary search short and in the cache.
        found = np.empty(len(keys), np.intp)
        for start in range(0, len(keys), 4096):
            run = keys[start : start + 4096]
            low, high = self.keys.searchsorted(run[0], "left"), self.keys.searchsorted(run[-1], "right")
            np.add(self.keys[low:high].searchsorted(run, side), low, out=found[start : start + 4096])  # type: ignore[call-overload]
        return found


def part_values(score: Array, label: Array, positive: int) -> tuple[Side, Side]:
    """Sorting values is several times as fast as sorting rows, and is all that unweighted metrics need."""
    if len(label) > CHUNK_ROWS and len(np.unique(score[:: len(label) // _PROBE])) < _PROBE // 3:
        return _count_values(score, label, positive)
    counts = list(map_chunks(lambda rows: np.count_nonzero(label[rows] == positive), len(label)))
    before = np.cumsum([0, *counts])
    hits, misses = np.empty(before[-1]), np.empty(len(label) - before[-1])

    def fill(rows: slice) -> None:
        is_hit, start = label[rows] == positive, before[rows.start // CHUNK_ROWS]
        for keys, at, chosen in ((hits, start, is_hit), (misses, rows.start - start, ~is_hit)):
            values = score[rows].compress(chosen)
            np.negative(values, out=keys[at : at + len(values)])

    each_chunk(fill, len(label))
    _sort_in_place(misses, hits)
    return Side(hits, None, np.array([0, len(hits)])), Side(misses, None, np.array([0, len(misses)]))


def _sort_in_place(one: Array, other: Array) -> None:
    """One class is often far larger. Parting it at its median first is cheap, and keeps two threads busy."""
    larger, smaller = sorted((one, other), key=len, reverse=True)
    if (middle := len(larger) // 2) < CHUNK_ROWS // 2:
        larger.sort()
        smaller.sort()
        return
    larger.partition(middle)
    for _ in in_parallel(np.ndarray.sort, (larger[:middle], larger[middle:], smaller)):
        pass


def _count_values(score: Array, label: Array, positive: int) -> tuple[Side, Side]:
    """With few distinct scores, counting them needs next to no memory."""

    def count(rows: slice) -> list[tuple[Array, Array]]:
        is_hit = label[rows] == positive
        return [np.unique(score[rows].compress(chosen), return_counts=True) for chosen in (is_hit, ~is_hit)]

    def merged(parts: Sequence[tuple[Array, Array]]) -> Side:
        values, counts = map(np.concatenate, zip(*parts, strict=True))
        keys, places = np.unique(-values, return_inverse=True)
        return Side(keys, None, np.array([0, len(keys)]), np.bincount(places, counts))

    hits, misses = zip(*map_chunks(count, len(label)), strict=True)
    return merged(hits), merged(misses)


def part_rows(score: Array, is_positive: Array, group: Array | None, groups: int) -> tuple[Side, Side]:
    if group is None:

        def side_of(chosen: Array) -> Side:
            rows = np.flatnonzero(chosen)
            order, keys = sort_order(-score.take(rows))
            return Side(keys, rows.take(order), np.array([0, len(rows)]))

        hits, misses = in_parallel(side_of, (is_positive, ~is_positive), None if len(score) > CHUNK_ROWS else 1)
        return hits, misses
    order, scores = sort_order(-score, group)
    starts = np.append(0, np.bincount(group, minlength=groups).cumsum())
    is_new = np.ones(len(order) + 1, bool)
    np.not_equal(scores[1:], scores[:-1], out=is_new[1:-1])
    is_new[starts] = True
    runs, is_hit = is_new[:-1].cumsum(dtype=np.uint32), is_positive.take(order)

    def grouped_side(chosen: Array) -> Side:
        places = np.flatnonzero(chosen)
        return Side(runs.take(places), order.take(places), places.searchsorted(starts))

    return grouped_side(is_hit), grouped_side(~is_hit)


class Running:
    """The mass of a side's first rows within a group."""

    def __init__(self, side: Side, mass: Array | None) -> None:
        self._bounds = side.bounds
        self._sums = None if side.counts is None else np.append(0.0, side.counts.cumsum())
        if mass is not None:
            self._sums = _running_sums(side, mass)
        groups = None if len(side.bounds) == 2 else np.arange(len(side.bounds) - 1)
        self.totals = self.upto(side.bounds[1:], groups)

    def upto(self, place: Array, group: Array | None) -> Array:
        if self._sums is None:
            return (place if group is None else place - self._bounds.take(group)).astype(float)
        return self._sums.take(place if group is None else place + group, axis=-1)


def _running_sums(side: Side, mass: Array) -> Array:
    """Each group starts from a zero of its own: one sum across groups would lose a light group's digits."""
    assert side.rows is not None
    ordered = mass.take(side.rows, axis=-1)
    if len(side.bounds) == 2:
        sums = np.zeros((*ordered.shape[:-1], ordered.shape[-1] + 1))
        np.cumsum(ordered, axis=-1, out=sums[..., 1:])
        return sums
    group = np.repeat(np.arange(len(side.bounds) - 1), np.diff(side.bounds) + 1)
    frame = pl.DataFrame({"mass": np.insert(ordered, side.bounds[:-1], 0.0), "group": group})
    return frame.select(pl.col("mass").cum_sum().over("group")).to_series().to_numpy()
