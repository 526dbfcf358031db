"""Reductions by group, along the last axis. A `group` of None is one group of everything."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from evalcli.arrays import Array, counts_of


def sum_by(group: Array | None, values: Array | None, groups: int) -> Array:
    """With no values, count the rows."""
    if group is None:
        assert values is not None
        return values.sum(-1, keepdims=True, dtype=float)
    if values is None or values.ndim == 1:
        return counts_of(group, groups, values).astype(float, copy=False)
    shifted = group + groups * np.arange(len(values))[:, None]
    return np.bincount(shifted.ravel(), values.ravel(), groups * len(values)).reshape(-1, groups).astype(float)


def largest_by(group: Array | None, values: Array, groups: int) -> Array:
    """NaN values are passed over, and a group with no other gives NaN."""
    if group is None:
        return np.fmax.reduce(values, -1, keepdims=True, initial=np.nan)
    largest = np.full(groups, np.nan)
    np.fmax.at(largest, group, values)
    return largest


def spread(values: Array, group: Array | None) -> Array:
    return values if group is None else values.take(group)


def added(parts: Iterable[Array]) -> Array:
    return reduce(np.add, parts)


def nested(group: Array | None, inner: Array, size: int) -> Array:
    """One code for a group and a code below `size` within it."""
    return inner if group is None else group.astype(np.intp) * size + inner
