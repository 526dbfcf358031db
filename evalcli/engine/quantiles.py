"""Quantiles of a column, in each group and resample."""

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.sides import Running, Side
from evalcli.engine.sorting import sort_order
from evalcli.engine.sums import largest_by, spread, sum_by


class SortedValues:
    def __init__(self, predictions: Predictions) -> None:
        values, group = predictions.array("value"), predictions.array("group")
        present = np.flatnonzero(~np.isnan(values))
        own_group = None if group is None else group[present]
        order, self.values = sort_order(values[present], own_group)
        sizes = [len(present)] if own_group is None else np.bincount(own_group, minlength=predictions.groups)
        self.side = Side(self.values, present[order], np.append(0, np.cumsum(sizes)))


class QuantileTally:
    def __init__(self, predictions: Predictions, layout: SortedValues, mass: Array | None) -> None:
        self.values, self.rows, self.group = layout.values, layout.side.rows, layout.side.groups
        self.groups = predictions.groups
        running, places = Running(layout.side, mass), np.arange(len(self.values))
        self._totals = running.totals
        self._before, self._through = running.upto(places, self.group), running.upto(places + 1, self.group)
        self.mass = self._through - self._before
        self.size = self._totals
        if predictions.has("weight"):
            squares = sum_by(self.group, self.mass * predictions.array("weight")[self.rows], self.groups)
            self.size = self._totals**2 / squares

    def quantile(self, share: float) -> Array:
        """numpy's linear interpolation is the mean of the sorted values over a window one row wide. Under weights,
        Akinshin takes a row to be 1 / Kish's effective size."""
        scale, start = spread(self.size / self._totals, self.group), spread((self.size - 1) * share, self.group)
        inside = np.clip(self._through * scale - start, 0, 1) - np.clip(self._before * scale - start, 0, 1)
        return sum_by(self.group, inside * self.values, self.groups) / sum_by(self.group, inside, self.groups)

    def first_reaching(self, shares: Array) -> Array:
        """In each group, the least value with this share of the mass at or below it."""
        reaches = self._through >= spread(shares * self._totals * (1 - 1e-12), self.group)
        return -largest_by(self.group, np.where(reaches & (self.mass > 0), -self.values, np.nan), self.groups)
