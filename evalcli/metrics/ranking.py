"""Metrics of how scores order the rows."""

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.classes import NO_POSITIVES, SIGNED
from evalcli.metrics.record import Measure, metric
from evalcli.metrics.tallies import ClassPairs, Ranked, Steps

ONE_CLASS = "the truth has one class"
# Values this close, relatively, are equal: in gates, constraints and ties.
TOLERANCE = 1e-12
# A step can be empty in a resample, or under zero weights. It must then add 0, not 0 / 0.
_TINY = np.finfo(float).tiny

# An operating point trades one of the first kind against one of the second.
RISES_WITH_HITS = ("recall", "fnr")
RISES_WITH_ALARMS = ("precision", "specificity", "fpr")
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


@metric("bep", "ranking", "precision where as many rows are predicted positive as are", undefined=NO_POSITIVES)
def bep(r: Ranked) -> Array:
    def hits_within_cut(s: Steps) -> Array:
        here = s.hits + s.tied
        room = s.positives - (s.tp + s.fp - here)
        return s.hits * (np.clip(room, 0, here) / (here + _TINY))

    return r.total(hits_within_cut) / r.positives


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
