"""Metrics of predicted classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import REGISTRY, UNBOUNDED, Formula, Metric, metric
from evalcli.metrics.tallies import ConfusionCounts

Cells = Callable[[ConfusionCounts], Array]

NO_POSITIVES = "no row is truly positive"
NO_NEGATIVES = "no row is truly negative"
NONE_AT_ALL = "no row is positive, in truth or in prediction"
SIGNED = (-1.0, 1.0)


def macro(record: Metric, c: ConfusionCounts, formula: Formula | None = None, weighted: bool = False) -> Array:
    """A one-against-rest metric, averaged over classes."""

    def value(one: ConfusionCounts) -> Array:
        values = (formula or record.formula)(ConfusionCounts(one.tp, one.fp, one.fn, one.tn))
        return np.where(np.isnan(values), record.fill, values)

    def weight(one: ConfusionCounts) -> Array:
        if weighted:
            return one.actual
        return (one.actual if record.over_truth else one.actual + one.fp) > 0

    return c.mean_classes(value, weight)


def proportion(name: str, definition: str, successes: Cells, trials: Cells, **traits: Any) -> Formula:
    return metric(name, "classes", definition, trials=trials, interval="wilson", **traits)(
        lambda c: successes(c) / trials(c)
    )


accuracy = proportion("accuracy", "right / all", lambda c: c.sum_classes(lambda k: k.tp), lambda c: c.total, whole=True)
proportion(
    "error",
    "wrong / all",
    lambda c: c.sum_classes(lambda k: k.fn),
    lambda c: c.total,
    whole=True,
    direction="lower",
    aliases=("error_rate",),
)


@metric("balanced_accuracy", "classes", "mean recall over the classes in the truth", whole=True, averages=True)
def balanced_accuracy(c: ConfusionCounts) -> Array:
    return macro(REGISTRY["recall"], c)


precision = proportion(
    "precision",
    "tp / (tp + fp)",
    lambda c: c.tp,
    lambda c: c.predicted,
    aliases=("ppv",),
    undefined="no row is predicted positive",
    fill=0.0,
)
recall = proportion(
    "recall",
    "tp / (tp + fn)",
    lambda c: c.tp,
    lambda c: c.actual,
    aliases=("sensitivity", "tpr"),
    undefined=NO_POSITIVES,
    over_truth=True,
)
proportion("specificity", "tn / (tn + fp)", lambda c: c.tn, lambda c: c.tn + c.fp, undefined=NO_NEGATIVES)
proportion("npv", "tn / (tn + fn)", lambda c: c.tn, lambda c: c.tn + c.fn, undefined="no row is predicted negative")
fpr = proportion(
    "fpr", "fp / (fp + tn)", lambda c: c.fp, lambda c: c.tn + c.fp, direction="lower", undefined=NO_NEGATIVES
)
proportion(
    "fnr",
    "fn / (fn + tp)",
    lambda c: c.fn,
    lambda c: c.actual,
    direction="lower",
    undefined=NO_POSITIVES,
    over_truth=True,
)


@metric(
    "f<beta>",
    "classes",
    "(1 + b^2) tp / ((1 + b^2) tp + b^2 fn + fp), as in f2 or f0.5",
    pattern=r"f(?P<beta>[0-9]{1,6}(?:\.[0-9]{1,6})?)",
    undefined=NONE_AT_ALL,
)
@metric("f1", "classes", "2 tp / (2 tp + fp + fn)", undefined=NONE_AT_ALL)
def f_score(c: ConfusionCounts, beta: float = 1.0) -> Array:
    hits = (1 + beta**2) * c.tp
    return hits / (hits + beta**2 * c.fn + c.fp)


proportion("jaccard", "tp / (tp + fp + fn)", lambda c: c.tp, lambda c: c.actual + c.fp, undefined=NONE_AT_ALL)


def f_of(mean_precision: Array, mean_recall: Array, beta: float = 1.0) -> Array:
    """The F-score of a precision and a recall that are already averages."""
    divisor = beta**2 * mean_precision + mean_recall
    return (1 + beta**2) * mean_precision * mean_recall / np.where(divisor == 0, 1, divisor)


@metric("f1_macro_pr", "classes", "the F1 of macro precision and macro recall", whole=True, averages=True)
def f1_macro_pr(c: ConfusionCounts) -> Array:
    return f_of(macro(REGISTRY["precision"], c), macro(REGISTRY["recall"], c))


def _covariance(c: ConfusionCounts) -> Array:
    return c.sum_classes(lambda k: k.tp * k.tn - k.fp * k.fn)


@metric(
    "mcc",
    "classes",
    "Matthews' correlation of true and predicted classes",
    range=SIGNED,
    whole=True,
    undefined="the truth or the predictions have one class",
)
def mcc(c: ConfusionCounts) -> Array:
    predicted = c.sum_classes(lambda k: k.predicted * (k.tn + k.fn))
    actual = c.sum_classes(lambda k: k.actual * (k.tn + k.fp))
    return _covariance(c) / np.sqrt(predicted * actual)


@metric(
    "kappa",
    "classes",
    "(accuracy - chance) / (1 - chance)",
    range=SIGNED,
    whole=True,
    undefined="the truth and the predictions are all one class",
)
def kappa(c: ConfusionCounts) -> Array:
    return _covariance(c) / c.sum_classes(lambda k: k.predicted * (k.tn + k.fp))


def _weighted_kappa(c: ConfusionCounts, power: int) -> Array:
    """Between two classes, every distance is the same."""
    if c.distances is None:
        return kappa(c)
    seen, by_chance = c.distances(power)
    return np.where(np.isnan(kappa(c)), np.nan, 1 - seen / by_chance)


_BY_DISTANCE = {"range": SIGNED, "whole": True, "by_distance": True, "undefined": REGISTRY["kappa"].undefined}
metric("kappa_linear", "classes", "kappa, with a mistake weighted by the distance of the classes", **_BY_DISTANCE)(
    lambda c: _weighted_kappa(c, 1)
)
metric("kappa_quadratic", "classes", "the same, by the squared distance", aliases=("qwk",), **_BY_DISTANCE)(
    lambda c: _weighted_kappa(c, 2)
)


@metric(
    "youden",
    "classes",
    "recall + specificity - 1",
    range=SIGNED,
    symmetric=True,
    over_truth=True,
    undefined="the truth has one class",
)
def youden(c: ConfusionCounts) -> Array:
    return recall(c) - fpr(c)


_RATIO = {"range": UNBOUNDED, "binary_only": True}
metric(
    "lr_pos",
    "classes",
    "positive likelihood ratio: recall / fpr",
    undefined="the truth has one class, or there is no false positive",
    **_RATIO,
)(lambda c: np.where(c.fp > 0, recall(c) / fpr(c), np.nan))
metric(
    "lr_neg",
    "classes",
    "negative likelihood ratio: fnr / specificity",
    direction="lower",
    undefined="the truth has one class, or there is no true negative",
    **_RATIO,
)(lambda c: np.where(c.tn > 0, (c.fn / c.actual) / (c.tn / (c.tn + c.fp)), np.nan))
metric("tp", "classes", "positives predicted positive", range=UNBOUNDED, is_count=True)(lambda c: c.tp)
metric("fp", "classes", "negatives predicted positive", range=UNBOUNDED, is_count=True, direction="lower")(
    lambda c: c.fp
)
metric("fn", "classes", "positives predicted negative", range=UNBOUNDED, is_count=True, direction="lower")(
    lambda c: c.fn
)
metric("tn", "classes", "negatives predicted negative", range=UNBOUNDED, is_count=True)(lambda c: c.tn)


@metric(
    "cost",
    "classes",
    "(cost_fp * fp + cost_fn * fn) / all",
    direction="lower",
    range=UNBOUNDED,
    options=("cost_fp", "cost_fn"),
    binary_only=True,
)
def cost(c: ConfusionCounts, cost_fp: float, cost_fn: float) -> Array:
    return (cost_fp * c.fp + cost_fn * c.fn) / (c.tp + c.fp + c.fn + c.tn)
