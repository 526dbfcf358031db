"""Scores parted by class and sorted: the layout that every ranking reads, under any weights."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array, counts_of, map_chunks, sort_in_place, taken
from evalcli.engine.sorting import sort_order


class Side(NamedTuple):
    """The rows of one class, group by group, from the highest score down."""

    keys: Array  # rising, and equal where scores tie: minus the score if there is one group
    rows: Array | None  # which row each is; only weights and per-row results need that
    bounds: Array  # where each group starts, and the last one ends

    def groups_at(self, places: slice) -> Array | None:
        if len(self.bounds) == 2:
            return None
        first, last = self.bounds.searchsorted(places.start, "right") - 1, self.bounds.searchsorted(places.stop)
        sizes = np.diff(self.bounds[first : last + 1].clip(places.start, places.stop))
        return np.repeat(np.arange(first, first + len(sizes)), sizes)

    def search(self, keys: Array, side: Literal["left", "right"] = "right") -> Array:
        """For each key, how many of this side's come before it. From the right, ties count too."""
        if not len(keys):
            return np.empty(0, np.uint32)
        start, stop = int(self.keys.searchsorted(keys.min())), int(self.keys.searchsorted(keys.max(), "right"))
        query = pl.lit(pl.Series(self.keys[start:stop])).search_sorted(pl.col("key"), side)
        return pl.LazyFrame({"key": keys}).select(query).collect(engine="in-memory").to_series().to_numpy() + start

    def locate(self, keys: Array) -> tuple[Array, Array]:
        """The search from the left and from the right: one array twice, if nothing ties."""
        through = self.search(keys)
        has_ties = len(self.keys) and (self.keys.take(through.astype(np.intp) - 1) == keys).any()
        return self.search(keys, "left") if has_ties else through, through


def keys_of(batches: Iterable[Array], most_rows: int, sign: int) -> Array:
    # Untouched pages take no memory.
    keys, size = np.empty(most_rows), 0
    for scores in batches:
        np.multiply(scores, -sign, out=keys[size : size + len(scores)])
        size += len(scores)
    return keys[:size]


def sorted_side(keys: Array) -> Side:
    """Sorting values is several times as fast as sorting rows, and is all that unweighted metrics need."""
    sort_in_place(keys)
    return Side(keys, None, np.array([0, len(keys)]))


def part_rows(score: Array, is_positive: Array, group: Array | None, groups: int, sign: int = 1) -> tuple[Side, Side]:
    """With a `sign` of -1, the lowest score comes first."""
    if group is None:
        order, keys = sort_order(score, ~is_positive, -sign)
        parts = (np.split(it, [np.count_nonzero(is_positive)]) for it in (keys, order))
        hits, misses = (Side(own, rows, np.array([0, len(rows)])) for own, rows in zip(*parts, strict=True))
        return hits, misses
    order, scores = sort_order(score, group, -sign)
    starts = np.append(0, counts_of(group, groups).cumsum())
    is_new = np.ones(len(order) + 1, bool)
    np.not_equal(scores[1:], scores[:-1], out=is_new[1:-1])
    is_new[starts] = True
    runs, is_hit = is_new[:-1].cumsum(dtype=np.uint32), taken(is_positive, order)

    def grouped_side(chosen: Array) -> Side:
        places = np.flatnonzero(chosen)
        return Side(taken(runs, places), taken(order, places), places.searchsorted(starts))

    return grouped_side(is_hit), grouped_side(~is_hit)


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


class RunningAtStops:
    """The same for one group, at a few places only. One sparse product adds up the rows between them."""

    def __init__(self, side: Side, by_row: Array, stops: Array) -> None:
        from scipy.sparse import csr_array

        between = csr_array((np.ones(len(side.keys)), side.rows, stops), shape=(len(stops) - 1, len(by_row)))
        self._stops, self._sums = stops, np.zeros((by_row.shape[1], len(stops)))
        np.cumsum((between @ by_row).T, axis=-1, out=self._sums[:, 1:])
        self.totals = self._sums[:, -1:]

    def upto(self, place: Array, group: Array | None) -> Array:
        stop = self._stops.searchsorted(place)
        assert group is None and (self._stops[stop] == place).all()
        return self._sums.take(stop, axis=-1)


def _running_sums(side: Side, mass: Array) -> Array:
    """Each group starts from a zero of its own: one sum across groups would lose a light group's digits."""
    assert side.rows is not None
    rows = side.rows
    if len(side.bounds) == 2:
        sums = np.zeros((*mass.shape[:-1], len(rows) + 1))
        map_chunks(lambda own: np.copyto(sums[..., 1:][..., own], mass.take(rows[own], axis=-1)), len(rows))
        return np.cumsum(sums, axis=-1, out=sums)
    group = np.repeat(np.arange(len(side.bounds) - 1), np.diff(side.bounds) + 1)
    frame = pl.DataFrame({"mass": np.insert(taken(mass, rows), side.bounds[:-1], 0.0), "group": group})
    return frame.select(pl.col("mass").cum_sum().over("group")).to_series().to_numpy()
