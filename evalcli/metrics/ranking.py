"""Metrics of how scores order the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.classes import NO_POSITIVES, SIGNED
from evalcli.metrics.record import UNBOUNDED, Formula, Measure, metric
from evalcli.metrics.tallies import ClassPairs, Ranked, Steps

ONE_CLASS = "the truth has one class"
# Values this close, relatively, are equal: in gates, constraints and ties.
TOLERANCE = 1e-12
# A step can be empty in a resample, or under zero weights. It must then add 0, not 0 / 0.
_TINY = np.finfo(float).tiny

# An operating point trades one of the first kind against one of the second.
RISES_WITH_HITS = ("recall", "fnr")
RISES_WITH_ALARMS = ("precision", "specificity", "fpr")
# This is undefined without a false positive, so one more of those may be for the best.
NEEDS_AN_ALARM = "lr_pos"
# These only ever rise, or only ever fall, with the threshold.
MONOTONE = ("recall", "fnr", "specificity", "fpr", "tp", "fp", "fn", "tn")


def outranked(s: Steps) -> Array:
    """The negatives that a positive at this step is ranked above. A tie counts half."""
    return s.negatives - s.fp + s.tied / 2


def _pairs_in_order(s: Steps) -> Array:
    return s.hits * outranked(s)


@metric(
    "auc",
    "ranking",
    "area under the ROC curve: how often a positive outranks a negative",
    aliases=("roc_auc",),
    symmetric=True,
    interval="delong",
    undefined=ONE_CLASS,
)
def auc(r: Ranked) -> Array:
    return r.total(_pairs_in_order) / (r.positives * r.negatives)


@metric(
    "ap",
    "ranking",
    "sum of precision times the rise in recall, over thresholds",
    aliases=("average_precision",),
    interval="logit",
    undefined=NO_POSITIVES,
)
def ap(r: Ranked) -> Array:
    return r.total(lambda s: s.hits * (s.tp / (s.tp + s.fp + _TINY))) / r.positives


def _hits_in_top(r: Ranked, rows: Callable[[Steps], Array | float]) -> Array:
    """A tie at the cut is shared in proportion."""

    def within_cut(s: Steps) -> Array:
        here = s.hits + s.tied
        room = rows(s) - (s.tp + s.fp - here)
        return s.hits * (np.clip(room, 0, here) / (here + _TINY))

    return r.total(within_cut)


@metric("bep", "ranking", "precision where as many rows are predicted positive as are", undefined=NO_POSITIVES)
def bep(r: Ranked) -> Array:
    return _hits_in_top(r, lambda s: s.positives) / r.positives


def _top(r: Ranked, k: float | None, percent: float | None) -> tuple[Array, Array]:
    """The positives among the top rows, and the number of those rows."""

    def rows(counts: Ranked | Steps) -> Array:
        total = counts.positives + counts.negatives
        return total * (percent or 0) / 100 if k is None else np.where(total >= k * (1 - TOLERANCE), k, np.nan)

    return _hits_in_top(r, rows) + 0 * rows(r), rows(r)


def _over_the_top(name: str, definition: str, undefined: str, **traits: Any) -> Callable[[Formula], Formula]:
    traits["binary_only"] = True

    def register(formula: Formula) -> Formula:
        def of_top(r: Ranked, k: float | None = None, percent: float | None = None) -> Array:
            return formula(r, *_top(r, k, percent))

        in_rows = f"{name}@(?P<k>[1-9][0-9]{{0,11}})"
        in_percent = rf"{name}@(?P<percent>100|[1-9][0-9]?(?:\.[0-9]{{1,6}})?|0\.[0-9]{{0,5}}[1-9])%"
        too_few = ", or ".join(filter(None, ["there are under k rows", undefined]))
        metric(f"{name}@k", "ranking", definition, pattern=in_rows, undefined=too_few, **traits)(of_top)
        same = "the same, in the top k% of the rows"
        return metric(f"{name}@k%", "ranking", same, pattern=in_percent, undefined=undefined, **traits)(of_top)

    return register


_over_the_top("precision", "share of the k highest-scoring rows that are positive", "")(
    lambda r, hits, rows: hits / rows
)
_over_the_top("recall", "share of the positives that are in the top k rows", NO_POSITIVES)(
    lambda r, hits, rows: hits / r.positives
)
_over_the_top("lift", "precision@k / the share of positives in all rows", NO_POSITIVES, range=UNBOUNDED)(
    lambda r, hits, rows: hits / rows * (r.positives + r.negatives) / r.positives
)


def _gap_after(s: Steps) -> Array:
    return s.tp / s.positives - s.fp / s.negatives


def _gap_before(s: Steps) -> Array:
    return (s.fp - s.tied) / s.negatives - (s.tp - s.hits) / s.positives


def _ks_floor(r: Ranked) -> Array:
    """A band round the whole curve of gaps, as wide as the resample's largest departure from it."""
    departures = [np.abs(r.each(gap) - r.origin.each(gap)).max(-1, keepdims=True) for gap in (_gap_after, _gap_before)]
    return ks(r.origin) - np.maximum(*departures)


@metric("ks", "ranking", "largest |recall - fpr| over thresholds", symmetric=True, floor=_ks_floor, undefined=ONE_CLASS)
def ks(r: Ranked) -> Array:
    return r.largest(lambda s: np.maximum(_gap_after(s), _gap_before(s)))


@metric("gini", "ranking", "2 auc - 1", range=SIGNED, symmetric=True, interval="delong", undefined=ONE_CLASS)
def gini(r: Ranked) -> Array:
    return 2 * auc(r) - 1


@metric("auc_ovo", "pairs", "mean AUC over pairs of classes (Hand and Till)", undefined=ONE_CLASS)
def auc_ovo(pairs: ClassPairs) -> Array:
    return pairs.mean_auc()


def merit_within_bound(measure: Measure, s: Steps) -> Array:
    """For an operating point: how good each step is, or NaN where it breaks the bound."""
    assert measure.at is not None
    held, bound = measure.at
    c = s.confusion
    slack = held.formula(c) - bound if held.direction == "higher" else bound - held.formula(c)
    return np.where(slack >= -TOLERANCE * bound, measure.merit(measure.formula(c)), np.nan)
