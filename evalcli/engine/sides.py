"""Scores parted by class and sorted: the layout that every ranking reads, under any weights."""

from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import CHUNK_ROWS, Array, map_chunks
from evalcli.parallel import in_parallel


class Side(NamedTuple):
    """The rows of one class, group by group, from the highest score down."""

    keys: Array  # rising, and equal where scores tie: minus the score if there is one group
    rows: Array | None  # which row each is; only weights and per-row results need that
    bounds: Array  # where each group starts, and the last one ends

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
    counts = list(map_chunks(lambda rows: np.count_nonzero(label[rows] == positive), len(label)))
    before = np.cumsum([0, *counts])
    hits, misses = np.empty(before[-1]), np.empty(len(label) - before[-1])

    def fill(rows: slice) -> None:
        is_hit, start = label[rows] == positive, before[rows.start // CHUNK_ROWS]
        for keys, at, chosen in ((hits, start, is_hit), (misses, rows.start - start, ~is_hit)):
            values = score[rows].compress(chosen)
            np.negative(values, out=keys[at : at + len(values)])

    for _ in map_chunks(fill, len(label)):
        pass
    for _ in in_parallel(np.ndarray.sort, (misses, hits), threads=None if len(label) > CHUNK_ROWS else 1):
        pass
    return Side(hits, None, np.array([0, len(hits)])), Side(misses, None, np.array([0, len(misses)]))


def part_rows(score: Array, is_positive: Array, group: Array | None, groups: int) -> tuple[Side, Side]:
    if group is None:

        def side_of(chosen: Array) -> Side:
            rows = np.flatnonzero(chosen)
            keys = -score.take(rows)
            order = sort_order(keys)
            return Side(keys.take(order), rows.take(order), np.array([0, len(rows)]))

        hits, misses = in_parallel(side_of, (is_positive, ~is_positive), None if len(score) > CHUNK_ROWS else 1)
        return hits, misses
    order = sort_order(-score)
    order = order.take(group.take(order).argsort(kind="stable"))
    scores, in_group = score.take(order), group.take(order)
    runs = np.zeros(len(order), np.intp)
    np.cumsum((scores[1:] != scores[:-1]) | (in_group[1:] != in_group[:-1]), out=runs[1:])

    def grouped_side(chosen: Array) -> Side:
        bounds = in_group.compress(chosen).searchsorted(np.arange(groups + 1))
        return Side(runs.compress(chosen), order.compress(chosen), bounds)

    is_hit = is_positive.take(order)
    return grouped_side(is_hit), grouped_side(~is_hit)


def sort_order(values: Array) -> Array:
    """Like argsort, but about three times as fast on long arrays: it sorts values that carry their row.

    The row takes the place of a value's last bits. The few values that differ only there are then put right.
    """
    if len(values) <= CHUNK_ROWS // 8:
        return values.argsort(kind="stable")
    row_bits = len(values).bit_length()
    packed = (values + 0.0).view(np.int64)
    packed ^= (packed >> 63) & np.int64(2**63 - 1)
    packed &= np.int64(-1) << row_bits
    packed |= np.arange(len(values))
    packed.sort()
    order = packed & (2**row_bits - 1)
    ordered = values.take(order)
    if len(falls := np.flatnonzero(ordered[1:] < ordered[:-1])):
        packed >>= row_bits
        blurred = np.unique(packed[falls])
        starts, ends = packed.searchsorted(blurred, "left"), packed.searchsorted(blurred, "right")
        places = np.repeat(ends - np.cumsum(ends - starts), ends - starts) + np.arange((ends - starts).sum())
        order[places] = order[places][ordered[places].argsort(kind="stable")]
    return order


class Running:
    """The mass of a side's first rows within a group."""

    def __init__(self, side: Side, mass: Array | None) -> None:
        self._bounds = side.bounds
        self._sums = None if mass is None else _running_sums(side, mass)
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
