"""Counting true against predicted classes."""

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


class ConfusionTally:
    """Each class against the rest. Only the classes that occur in a group take room in it."""

    def __init__(self, cells: Cells, classes: int, groups: int) -> None:
        self.cells, self._classes, self._groups = cells, classes, groups
        true, predicted = nested(cells.group, cells.label, classes), nested(cells.group, cells.pred, classes)
        if cells.group is None or classes == 2:
            slots = np.arange(groups * classes)
        else:
            slots, places = np.unique(np.append(true, predicted), return_inverse=True)
            true, predicted = np.split(places, 2)
        self._class, self._group = slots % classes, None if cells.group is None else slots // classes
        is_wrong = cells.label != cells.pred
        tp, fn = self._right_and_wrong(true, is_wrong)
        self._totals = self._add(tp + fn)
        if classes == 2:
            fp, tn = fn[..., slots ^ 1], tp[..., slots ^ 1]
        else:
            fp = self._right_and_wrong(predicted, is_wrong)[1]
            tn = np.maximum(spread(self._totals, self._group) - (tp + fn) - fp, 0)
        self.each_class = ConfusionCounts(tp, fp, fn, tn, self._add)

    def _right_and_wrong(self, slot: Array, is_wrong: Array) -> tuple[Array, Array]:
        sums = sum_by(slot.astype(np.intp) * 2 + is_wrong, self.cells.mass, 2 * len(self._class))
        return sums[..., ::2], sums[..., 1::2]

    def _add(self, values: Array) -> Array:
        return sum_by(self._group, values, self._groups)

    def of_class(self, index: int) -> ConfusionCounts:
        return self._over(self._class == index, 1)

    def pooled(self) -> ConfusionCounts:
        return self._over(np.ones(len(self._class), bool), self._classes)

    def _over(self, is_chosen: Array, classes: int) -> ConfusionCounts:
        tp, fp, fn, tn = (self._add(counts * is_chosen) for counts in self.each_class[:4])
        # To a class that a group lacks, all of the group's rows are true negatives.
        return ConfusionCounts(tp, fp, fn, tn + self._totals * (classes - self._add(is_chosen * 1.0)))

    @property
    def class_totals(self) -> Array:
        """The mass of each true class, on a last axis."""
        sums = sum_by(
            nested(self._group, self._class, self._classes), self.each_class.actual, self._groups * self._classes
        )
        return sums.reshape(*sums.shape[:-1], self._groups, self._classes)
