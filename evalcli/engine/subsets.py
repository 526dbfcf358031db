"""Smaller samples made from a sample: one group's rows, or each distinct row once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import Family
from evalcli.reading.sample import Sample


def each_group(sample: Sample) -> Iterator[Sample]:
    if sample.group is None:
        yield sample
        return
    ends = np.bincount(sample.group, minlength=sample.groups).cumsum()
    yield from map(sample.pooled().take, np.split(sample.group.argsort(kind="stable"), ends[:-1]))


def distinct_rows(samples: Sequence[Sample], family: Family) -> list[Sample]:
    """Each distinct row once, with a count, in an order of its own. Only what the family of metrics reads tells
    rows apart, so neither row order, nor repeats against counts, nor other columns can change a resample."""
    uses_pred = family in ("classes", "regression")
    slim = [replace(it, score=None, proba=None) if uses_pred else replace(it, pred=None) for it in samples]
    first = slim[0]
    outputs = [column for it in slim for column in (it.pred, it.score, *(() if it.proba is None else it.proba.T))]
    keys = [key for key in (first.weight, first.cluster, *outputs[::-1], first.label) if key is not None]
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.append(True, _changes(keys, order)))
    count = np.diff(starts, append=len(order)) if first.count is None else np.add.reduceat(first.count[order], starts)
    return [replace(it.take(order[starts]), count=count.astype(float)) for it in slim]


def _changes(keys: list[Array], order: Array) -> Array:
    changes = np.zeros(len(order) - 1, bool)
    for key in keys:
        ordered = key[order]
        changes |= ordered[1:] != ordered[:-1]
    return changes
