"""Counting true against predicted classes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import CHUNK_ROWS, Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.sums import nested, spread, sum_by
from evalcli.metrics.tallies import ConfusionCounts
from evalcli.parallel import in_parallel


class Cells(NamedTuple):
    """Each group's confusion matrix, as a list of cells. A cell may be left out, or listed more than once."""

    group: Array | None
    label: Array
    pred: Array
    mass: Array


def count_cells(predictions: Predictions) -> Cells:
    """Without predicted classes, every row counts as predicted right, which still gives each class's total."""
    counts = count_by(predictions, "group", "label", "pred")
    label = counts["label"]
    return Cells(counts.get("group"), label, counts.get("pred", label), counts["mass"])


def count_by(predictions: Predictions, *roles: str) -> dict[str, Array]:
    """The mass of each combination of values that occurs, in order."""
    keys, rows = predictions.columns(*roles), predictions.rows
    total = pl.sum("count") if predictions.has("count") else pl.len().cast(pl.Float64)

    def counted(rows: pl.LazyFrame, total: pl.Expr) -> pl.DataFrame:
        return predictions.collect(rows.group_by(keys).agg(mass=total) if keys else rows.select(mass=total))

    if predictions.has("weight"):
        # A sum of fractions differs in its last bit with the number of threads. A running sum does not.
        total, batches = pl.col("mass").cum_sum().last(), predictions.batches([*roles, "mass"], 4 * CHUNK_ROWS)
        rows = pl.concat(in_parallel(lambda batch: counted(batch.lazy(), total), batches)).lazy()
    counts = counted(rows, total)
    return {column.name: column.to_numpy() for column in (counts.sort(keys) if keys else counts)}


class ClassTally(ABC):
    """Each class against the rest. Only the classes that occur in a group take room in it, as its slots."""

    _counts: tuple[Array, Array, Array, Array]

    def __init__(self, slots: Array, classes: int, groups: int, is_grouped: bool) -> None:
        self._classes, self._groups = classes, groups
        self._class, self._group = slots % classes, slots // classes if is_grouped else None

    @property
    def each_class(self) -> ConfusionCounts:
        """Kept on the tally, its methods would make a cycle, and every resample's masses would wait to be freed."""
        return ConfusionCounts(*self._counts, self._add)

    def _add(self, values: Array) -> Array:
        return sum_by(self._group, values, self._groups)

    def of_class(self, index: int) -> ConfusionCounts:
        return self._over(self._class == index, 1)

    def pooled(self) -> ConfusionCounts:
        return self._over(np.ones(len(self._class), bool), self._classes)

    @abstractmethod
    def _over(self, is_chosen: Array, classes: int) -> ConfusionCounts:
        """Summed over some slots, which are those of so many classes."""

    @property
    def class_totals(self) -> Array:
        """The mass of each true class, on a last axis."""
        slots = nested(self._group, self._class, self._classes)
        sums = sum_by(slots, self.each_class.actual, self._groups * self._classes)
        return sums.reshape(*sums.shape[:-1], self._groups, self._classes)


class ConfusionTally(ClassTally):
    def __init__(self, cells: Cells, names: Sequence[str], groups: int) -> None:
        classes = len(names)
        self.cells, self._names = cells, names
        true, predicted = nested(cells.group, cells.label, classes), nested(cells.group, cells.pred, classes)
        if cells.group is None or classes == 2:
            slots = np.arange(groups * classes)
        else:
            slots, places = np.unique(np.append(true, predicted), return_inverse=True)
            true, predicted = np.split(places, 2)
        super().__init__(slots, classes, groups, cells.group is not None)
        is_wrong = cells.label != cells.pred
        tp, fn = self._right_and_wrong(true, is_wrong)
        self._totals = self._add(tp + fn)
        if classes == 2:
            fp, tn = fn[..., slots ^ 1], tp[..., slots ^ 1]
        else:
            fp = self._right_and_wrong(predicted, is_wrong)[1]
            tn = np.maximum(spread(self._totals, self._group) - (tp + fn) - fp, 0)
        self._counts = tp, fp, fn, tn

    @property
    def each_class(self) -> ConfusionCounts:
        return ConfusionCounts(*self._counts, self._add, self._distances if self._classes > 2 else None)

    def _right_and_wrong(self, slot: Array, is_wrong: Array) -> tuple[Array, Array]:
        sums = sum_by(slot.astype(np.intp) * 2 + is_wrong, self.cells.mass, 2 * len(self._class))
        return sums[..., ::2], sums[..., 1::2]

    def _distances(self, power: int) -> tuple[Array, Array]:
        cells, values, totals = self.cells, np.array(self._names, float), spread(self._totals, self._group)
        apart = np.abs(values[cells.label] - values[cells.pred]) ** power
        seen = sum_by(cells.group, cells.mass * apart, self._groups) / self._totals
        true, predicted = (np.nan_to_num(it / totals) for it in (self.each_class.actual, self.each_class.predicted))
        by_chance = self._chance_distance if power == 1 else self._chance_square
        return seen, by_chance(values[self._class], true, predicted)

    def _chance_distance(self, values: Array, true: Array, predicted: Array) -> Array:
        """The gap between two neighbouring classes counts whenever truth and prediction fall on either side of it."""
        gaps = np.diff(values, append=values[-1])
        if self._group is not None:
            gaps *= np.diff(self._group, append=0) == 0
        a, b = (self._running(shares) for shares in (true, predicted))
        return self._add(gaps * (a * (1 - b) + b * (1 - a)))

    def _running(self, shares: Array) -> Array:
        sums = self._add(shares)
        return shares.cumsum(-1) - spread(sums.cumsum(-1) - sums, self._group)

    def _chance_square(self, values: Array, true: Array, predicted: Array) -> Array:
        means = [self._add(shares * values) for shares in (true, predicted)]
        squares = true * (values - spread(means[0], self._group)) ** 2
        squares += predicted * (values - spread(means[1], self._group)) ** 2
        return self._add(squares) + (means[0] - means[1]) ** 2

    def _over(self, is_chosen: Array, classes: int) -> ConfusionCounts:
        tp, fp, fn, tn = (self._add(counts * is_chosen) for counts in self._counts)
        # To a class that a group lacks, all of the group's rows are true negatives.
        return ConfusionCounts(tp, fp, fn, tn + self._totals * (classes - self._add(is_chosen * 1.0)))
