"""Counting true against predicted tags. Only the tags that a row has, or is given, take room."""

from collections.abc import Callable

import numpy as np
import polars as pl

from evalcli.arrays import Array, code_type, filled, map_chunks
from evalcli.engine.confusion import ClassTally
from evalcli.engine.predictions import Predictions
from evalcli.engine.sums import nested, spread, sum_by
from evalcli.metrics.tallies import ConfusionCounts

_MISSED, _WRONG, _RIGHT = range(3)


class TagCells:
    """Each pair of a row and one of its tags, true or predicted, once."""

    def __init__(self, predictions: Predictions) -> None:
        self._predictions, self.tags = predictions, len(predictions.classes)
        lists = predictions.collect(predictions.rows.select(predictions.columns("label", "pred")))
        parts = map_chunks(lambda own: _cells(lists[own], own.start, self.tags), len(lists))
        self.row, self.tag, self.outcome = map(np.concatenate, zip(*parts, strict=True))

    def for_each_row(self, formula: Callable[[ConfusionCounts], Array]) -> Array:
        def of_chunk(own: slice) -> Array:
            cells = slice(*self.row.searchsorted(np.array([own.start, own.stop], self.row.dtype)))
            counts = sum_by((self.row[cells] - own.start) * 3 + self.outcome[cells], None, 3 * (own.stop - own.start))
            tp, fp, fn = (counts[it::3] for it in (_RIGHT, _WRONG, _MISSED))
            return formula(ConfusionCounts(tp, fp, fn, self.tags - tp - fp - fn))

        return filled(self._predictions.size, float, of_chunk)

    def truth(self, tag: int | None = None) -> Array:
        """Whether each row has this tag; or, on a last axis, each tag."""
        is_true = self.outcome != _WRONG
        if tag is None:
            matrix = np.zeros((self._predictions.size, self.tags), bool)
            matrix[self.row[is_true], self.tag[is_true]] = True
            return matrix
        return np.bincount(self.row[is_true & (self.tag == tag)], minlength=self._predictions.size) > 0


def _cells(lists: pl.DataFrame, first_row: int, tags: int) -> tuple[Array, Array, Array]:
    """The rows, tags and outcomes."""
    bits = tags.bit_length()
    keys = np.concatenate([_keys(column, bits) << 1 | side for side, column in enumerate(lists)])
    keys.sort()
    pairs, sides = keys >> 1, (keys & 1).astype(np.uint8)
    is_edge = np.append(np.append(True, pairs[1:] != pairs[:-1]), True)[: len(pairs) + 1]
    starts, ends = np.flatnonzero(is_edge[:-1]), np.flatnonzero(is_edge[1:])
    first, last, pairs = sides.take(starts), sides.take(ends), pairs.take(starts)
    row, tag = (pairs >> bits).astype(np.uint32) + first_row, (pairs & ((1 << bits) - 1)).astype(code_type(3 * tags))
    return row, tag, np.where(first == last, first, np.uint8(_RIGHT))


def _keys(lists: pl.Series, bits: int) -> Array:
    """Each tag with its row in the higher bits."""
    rows: Array = np.arange(len(lists), dtype=np.int32 if len(lists) << bits < 1 << 30 else np.int64)
    tags = lists.explode(empty_as_null=False).to_numpy().astype(rows.dtype)
    return np.repeat(rows << bits, lists.list.len().to_numpy()) | tags


class TagTally(ClassTally):
    """Each tag against its absence."""

    def __init__(self, cells: TagCells, predictions: Predictions, mass: Array | None) -> None:
        group, slots, slot = predictions.array("group"), np.arange(cells.tags), cells.tag
        if group is not None:
            slots, slot = np.unique(nested(group[cells.row], cells.tag, cells.tags), return_inverse=True)
        super().__init__(slots, cells.tags, predictions.groups, group is not None)
        sums = sum_by(slot * 3 + cells.outcome, None if mass is None else mass.take(cells.row, -1), 3 * len(slots))
        tp, fp, fn = (sums[..., it::3] for it in (_RIGHT, _WRONG, _MISSED))
        self._totals = sum_by(group, np.ones(predictions.size) if mass is None else mass, self._groups)
        self._counts = tp, fp, fn, spread(self._totals, self._group) - tp - fp - fn

    def _over(self, is_chosen: Array, classes: int) -> ConfusionCounts:
        tp, fp, fn = (self._add(counts * is_chosen) for counts in self._counts[:3])
        return ConfusionCounts(tp, fp, fn, self._totals * classes - tp - fp - fn)
