"""Quantiles of a column, in each group and resample."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from evalcli.arrays import Array, counts_of, ranges, taken
from evalcli.engine.predictions import Predictions
from evalcli.engine.sides import Running, Side, sorted_side
from evalcli.engine.sorting import sort_order
from evalcli.engine.sums import spread, sum_by


def sorted_values(predictions: Predictions) -> Side:
    values, group = predictions.array("value"), predictions.array("group")
    is_there = ~np.isnan(values)
    if not predictions.has("group", "weight", "count", "cluster", "item"):
        return sorted_side(values[is_there])
    present = np.flatnonzero(is_there)
    own_group = None if group is None else taken(group, present)
    order, ordered = sort_order(taken(values, present), own_group)
    sizes = [len(present)] if own_group is None else counts_of(own_group, predictions.groups)
    return Side(ordered, taken(present, order), np.append(0, np.cumsum(sizes)))


class QuantileTally:
    def __init__(self, predictions: Predictions, side: Side, mass: Array | None) -> None:
        self.values, self.rows, self.groups = side.keys, side.rows, predictions.groups
        self._side, self._running, self._mass = side, Running(side, mass), mass
        self._each_group = None if self.groups == 1 else np.arange(self.groups)
        self.size = self._totals = self._running.totals
        if predictions.has("weight"):
            squares = sum_by(self.group, self.mass * predictions.array("weight")[self.rows], self.groups)
            self.size = self._totals**2 / squares

    @cached_property
    def group(self) -> Array | None:
        return self._side.groups_at(slice(0, len(self.values)))

    @cached_property
    def mass(self) -> Array:
        return np.ones(len(self.values)) if self._mass is None else self._mass[..., self.rows]

    def quantile(self, share: float) -> Array:
        """numpy's linear interpolation is the mean of the sorted values over a window one row wide. Under weights,
        Akinshin takes a row to be 1 / Kish's effective size."""
        scale, start = self.size / self._totals, (self.size - 1) * share
        first = self._first_where(lambda through: np.atleast_2d(through * scale > start).any(0))
        last = self._first_where(lambda through: np.atleast_2d(through * scale - start >= 1).all(0))
        lengths = np.minimum(last + 1, self._side.bounds[1:]) - first
        group = None if self._each_group is None else np.repeat(self._each_group, lengths)
        places = ranges(first, lengths)
        before, through = (
            np.clip(self._running.upto(it, group) * spread(scale, group) - spread(start, group), 0, 1)
            for it in (places, places + 1)
        )
        inside = through - before
        return sum_by(group, inside * self.values[places], self.groups) / sum_by(group, inside, self.groups)

    def first_reaching(self, shares: Array) -> Array:
        """In each group, the least value with this share of the mass at or below it."""
        places = self._first_where(lambda through: (through >= shares * self._totals * (1 - 1e-12)) & (through > 0))
        return np.where(places < self._side.bounds[1:], self.values.take(places, mode="clip"), np.nan)

    def _first_where(self, holds: Callable[[Array], Any]) -> Array:
        """In each group, the first place from which on this holds of the mass up to it and with it; or else its end."""
        low, high = self._side.bounds[:-1], self._side.bounds[1:]
        while (is_open := low < high).any():
            middle = (low + high) // 2
            is_met = holds(self._running.upto(middle + is_open, self._each_group))
            low, high = np.where(is_open & ~is_met, middle + 1, low), np.where(is_met, middle, high)
        return low
