"""Counting true against predicted classes."""

import numpy as np

from evalcli.arrays import Array, map_chunks
from evalcli.engine.sums import added, nested, sum_by
from evalcli.metrics.tallies import Confusion
from evalcli.reading.sample import Sample


def tally_confusion(sample: Sample, mass: Array | None) -> Confusion:
    assert sample.pred is not None
    tp, fn = _right_and_wrong(sample, sample.label, mass)
    if len(sample.classes) == 2:
        return Confusion(tp, fn[..., ::-1], fn, tp[..., ::-1], per_class=True)
    fp = _right_and_wrong(sample, sample.pred, mass)[1]
    others = (tp + fn).sum(-1, keepdims=True) - (tp + fn)
    return Confusion(tp, fp, fn, np.maximum(others - fp, 0), per_class=True)


def _right_and_wrong(sample: Sample, classes: Array, mass: Array | None) -> tuple[Array, Array]:
    """The mass of rightly and of wrongly predicted rows in each of these classes."""
    size, pred = len(sample.classes), sample.pred
    assert pred is not None

    def count(rows: slice) -> Array:
        cell = nested(None if sample.group is None else sample.group[rows], classes[rows], size).astype(np.intp)
        cell <<= 1
        cell |= sample.label[rows] != pred[rows]
        return sum_by(cell, None if mass is None else mass[..., rows], sample.groups * size * 2)

    sums = added(map_chunks(count, len(sample)))
    sums = sums.reshape(*sums.shape[:-1], sample.groups, size, 2)
    return sums[..., 0], sums[..., 1]


def confusion_cells(sample: Sample, mass: Array | None) -> tuple[Array, Array, Array]:
    """The true class, predicted class and mass of each cell that has rows. It needs no full matrix."""
    size, pred = len(sample.classes), sample.pred
    assert pred is not None

    def occupied(cell: Array, masses: Array | None) -> tuple[Array, Array]:
        if size**2 <= len(cell):
            sums = sum_by(cell, masses, size**2)
            return np.flatnonzero(sums), sums[sums != 0]
        cells, places = np.unique(cell, return_inverse=True)
        return cells, sum_by(places, masses, len(cells))

    def of_chunk(rows: slice) -> tuple[Array, Array]:
        return occupied(nested(sample.label[rows], pred[rows], size), None if mass is None else mass[rows])

    cells, masses = occupied(*map(np.concatenate, zip(*map_chunks(of_chunk, len(sample)), strict=True)))
    return cells // size, cells % size, masses
