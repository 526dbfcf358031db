"""Metrics of predicted values."""

import math
from functools import partial

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.classes import SIGNED
from evalcli.metrics.record import UNBOUNDED, metric
from evalcli.metrics.tallies import Chunk, Rows, Term

loss = partial(metric, direction="lower", range=UNBOUNDED, mean_power=1)
CONSTANT = "the labels or the predictions are constant"


def _squared_error(c: Chunk) -> Array:
    return np.square(c.pred - c.label)


def _absolute_error(c: Chunk) -> Array:
    return np.abs(c.pred - c.label)


def _size(c: Chunk) -> Array:
    return np.abs(c.label)


def _centred(rows: Rows, values: Term) -> Term:
    """Deviations from the mean. Shifting by a real value first makes them exactly 0 for a constant."""
    origin = rows.largest(values)
    offset = rows.mean(lambda c: values(c) - c.spread(origin))
    return lambda c: values(c) - c.spread(origin) - c.spread(offset)


@loss("mse", "regression", "mean of (pred - label)^2")
def mse(rows: Rows) -> Array:
    return rows.mean(_squared_error)


@loss("rmse", "regression", "square root of mse", mean_power=2)
def rmse(rows: Rows) -> Array:
    return np.sqrt(mse(rows))


@loss("mae", "regression", "mean of |pred - label|")
def mae(rows: Rows) -> Array:
    return rows.mean(_absolute_error)


@loss("median_ae", "regression", "median of |pred - label|", mean_power=0)
def median_ae(rows: Rows) -> Array:
    return rows.median(_absolute_error)


@loss("max_error", "regression", "largest |pred - label|", interval="none", mean_power=0)
def max_error(rows: Rows) -> Array:
    return rows.largest(_absolute_error)


def _error_and_variance(rows: Rows) -> tuple[Term, Term]:
    label = _centred(rows, lambda c: c.label)
    return _squared_error, lambda c: np.square(label(c))


@metric(
    "r2",
    "regression",
    "1 - mse / variance of labels",
    range=(-math.inf, 1.0),
    undefined="the labels are constant, or too large to square",
    ratio=_error_and_variance,
)
def r2(rows: Rows) -> Array:
    error, variance = map(rows.mean, _error_and_variance(rows))
    return 1 - error / variance


@loss("mape", "regression", "mean of |pred - label| / |label|, as a fraction", undefined="a label is 0")
def mape(rows: Rows) -> Array:
    return rows.mean(lambda c: _absolute_error(c) / np.abs(c.label))


@loss(
    "wape",
    "regression",
    "sum of |pred - label| / sum of |label|",
    undefined="every label is 0",
    mean_power=0,
    ratio=lambda rows: (_absolute_error, _size),
)
def wape(rows: Rows) -> Array:
    return mae(rows) / rows.mean(_size)


@loss(
    "pinball<q>",
    "regression",
    "mean of q (label - pred) where that is positive, else (1 - q) (pred - label)",
    pattern=r"pinball_?(?P<q>0?\.[0-9]*[1-9][0-9]*)",
)
def pinball(rows: Rows, q: float) -> Array:
    return rows.mean(lambda c: np.maximum(q * (c.label - c.pred), (1 - q) * (c.pred - c.label)))


@metric("bias", "regression", "mean of pred - label", direction="zero", range=(-math.inf, math.inf))
def bias(rows: Rows) -> Array:
    return rows.mean(lambda c: c.pred - c.label)


@metric("pearson", "regression", "correlation of labels and predictions", range=SIGNED, undefined=CONSTANT)
def pearson(rows: Rows) -> Array:
    label, pred = _centred(rows, lambda c: c.label), _centred(rows, lambda c: c.pred)
    spread = np.sqrt(rows.mean(lambda c: np.square(label(c)))) * np.sqrt(rows.mean(lambda c: np.square(pred(c))))
    return rows.mean(lambda c: label(c) * pred(c)) / np.where(np.isfinite(spread), spread, np.nan)


@metric("spearman", "regression", "correlation of their ranks", range=SIGNED, undefined=CONSTANT)
def spearman(rows: Rows) -> Array:
    return pearson(rows.ranks())
