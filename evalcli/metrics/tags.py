"""Metrics of sets of tags. Most are those of classes, with each tag against its absence."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.classes import f_score  # noqa: F401  (the registry has the metrics of classes first)
from evalcli.metrics.families import SETS, TAGS
from evalcli.metrics.record import REGISTRY, Metric, metric
from evalcli.metrics.tallies import ConfusionCounts

OF_EACH_TAG = ("precision", "recall", "f1", "f<beta>", "jaccard")


@metric("accuracy", "sets", "share of rows whose whole set of tags is right", whole=True)
def whole_set(row: ConfusionCounts) -> Array:
    return (row.fp + row.fn == 0) * 1.0


@metric("hamming", "sets", "wrong or missed tags / (rows * tags)", direction="lower", aliases=("hamming_loss",))
def hamming(row: ConfusionCounts) -> Array:
    return (row.fp + row.fn) / (row.tp + row.fp + row.fn + row.tn)


@cache
def over_tags(name: str) -> Metric:
    """In an average, a tag that is only predicted has a recall of 0, as one that is only true has a precision of 0."""
    return replace(REGISTRY[name], family=TAGS, over_truth=False, fill=0.0)


@cache
def over_samples(name: str) -> Metric:
    return replace(REGISTRY[name], family=SETS, formula=_in_each_row(REGISTRY[name].formula), trials=None)


def _in_each_row(formula: Callable[..., Array]) -> Callable[..., Array]:
    def value(row: ConfusionCounts, **arguments: float) -> Array:
        return np.where(row.fp + row.fn == 0, 1, np.nan_to_num(formula(row, **arguments)))

    return value
