"""The tally of items: questions with their samples, or queries with their documents. Without any, each row is one."""

from functools import cached_property

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.sums import nested, sum_by


class ItemTally:
    """An item whose rows are in several groups is an item in each. Two models on the same rows have the same items.

    A row's count is of samples if it is part of an item, and otherwise of items."""

    def __init__(self, predictions: Predictions) -> None:
        self._predictions, self.groups = predictions, predictions.groups
        self.of_row: Array | None = None
        self._first: Array | None = None
        self._samples, self.count = None, predictions.array("count")
        if predictions.has("item"):
            self.of_row, self._first = _numbered(predictions)
            self._samples, self.count = self.count, None
        self.group, self.weight, self.cluster = map(self._of_item, ("group", "weight", "cluster"))
        self.length = predictions.size if self._first is None else len(self._first)

    @cached_property
    def first(self) -> Array:
        """Each item's first row."""
        return np.arange(self.length) if self._first is None else self._first

    def _of_item(self, role: str) -> Array | None:
        values = self._predictions.array(role)
        return values if values is None or self.of_row is None else values[self.first]

    def column(self, name: str) -> Array:
        return self._predictions.array(name)

    def total(self, values: Array) -> Array:
        """NaN marks a sample that only another model has."""
        if self.of_row is None:
            return values.astype(float, copy=False)
        values = np.nan_to_num(values * 1.0, copy=False, posinf=np.inf, neginf=-np.inf)
        return sum_by(self.of_row, values if self._samples is None else values * self._samples, self.length)

    @cached_property
    def sizes(self) -> Array:
        return self.total(~np.isnan(self.column("value")))

    @cached_property
    def mass(self) -> Array:
        return self.weighted(np.ones(self.length) if self.count is None else self.count)

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight

    def sums(self, values: Array) -> Array:
        """For each group, the sum over its items, each as often as it counts."""
        return sum_by(self.group, values if self.count is None else values * self.count, self.groups)

    @cached_property
    def totals(self) -> Array:
        """How many items each group has."""
        return self.sums(np.ones(self.length, bool))

    @cached_property
    def total_mass(self) -> Array:
        return self.totals if self.weight is None else self.sums(self.weight)

    @property
    def effective(self) -> Array:
        """Kish's effective number of items."""
        return self.totals if self.weight is None else self.total_mass**2 / self.sums(self.weight**2)

    def mean(self, values: Array) -> Array:
        return self.sums(self.weighted(values)) / self.total_mass


def _numbered(predictions: Predictions) -> tuple[Array, Array]:
    """For each row its item, from 0 without gaps; and the first row of each item."""
    item = predictions.array("item")
    size = int(item.max()) + 1
    if predictions.has("group") or size > len(item):
        item = np.unique(nested(predictions.array("group"), item, size), return_inverse=True)[1]
    else:
        item = (np.cumsum(np.bincount(item) > 0) - 1).take(item)
    rows = np.empty(int(item.max()) + 1, np.intp)
    rows[item[::-1]] = np.arange(len(item))[::-1]
    return item, rows
