"""Metrics of predicted probabilities."""

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import UNBOUNDED, metric
from evalcli.metrics.tallies import Chunk, Rows

CALIBRATION_BINS = 10


@metric(
    "log_loss",
    "probability",
    "mean of -ln(probability of the true class)",
    direction="lower",
    range=UNBOUNDED,
    options=("clip",),
    mean_power=1,
    undefined="a true class was given probability 0, so the loss is infinite (--clip bounds it)",
)
def log_loss(rows: Rows, clip: float | None) -> Array:
    if clip is None:
        return rows.mean(lambda c: -c.log_likelihood)
    return rows.mean(lambda c: -np.clip(c.log_likelihood, np.log(clip), np.log1p(-clip)))


@metric(
    "brier",
    "probability",
    "mean squared error of the probability; summed over classes if there are over two",
    direction="lower",
    range=(0.0, 2.0),
    mean_power=1,
)
def brier(rows: Rows) -> Array:
    def squared_error(c: Chunk) -> Array:
        if c.is_binary:
            probability, happened = c.forecast
            return (probability - happened) ** 2
        return ((c.proba - (c.label[:, None] == np.arange(c.proba.shape[1]))) ** 2).sum(1)

    return rows.mean(squared_error)


def calibration_bin(c: Chunk) -> Array:
    """Bins are closed on the right, as in scikit-learn: 0.1 is in the first."""
    probability = c.forecast[0]
    bins = np.zeros(len(probability), np.uint8)
    for edge in range(1, CALIBRATION_BINS):
        bins += probability > edge / CALIBRATION_BINS
    return bins


@metric(
    "ece",
    "probability",
    "mean |probability - frequency| over 10 equal bins, weighted by their rows",
    direction="lower",
    interval="none",
)
def ece(rows: Rows) -> Array:
    return np.abs(rows.binned(lambda c: np.subtract(*c.forecast), calibration_bin, CALIBRATION_BINS)).sum(-1)


@metric(
    "top<k>_accuracy",
    "probability",
    "share of rows whose true class is among the k likeliest; ties are shared",
    pattern=r"top_?(?P<k>[1-9][0-9]{0,5})_accuracy",
    interval="wilson",
)
def top_k_accuracy(rows: Rows, k: float) -> Array:
    def credit(c: Chunk) -> Array:
        own = np.take_along_axis(c.proba, c.label[:, None], 1)
        return np.clip((k - (c.proba > own).sum(1)) / (c.proba == own).sum(1), 0, 1)

    return rows.mean(credit)
