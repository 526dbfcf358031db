"""Intervals that have a closed form. Each takes and gives arrays, with a value for each group."""

from statistics import NormalDist

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.rows import sigmoid
from evalcli.metrics.ranking import outranked
from evalcli.metrics.tallies import Ranked, Steps

Ends = tuple[Array, Array]


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf(0.5 + level / 2)


def wilson(share: Array, trials: Array, level: float) -> Ends:
    spread = normal_quantile(level) ** 2 / trials
    middle, half = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return np.where(share == 0, 0, (middle - half) / (1 + spread)), np.where(
        share == 1, 1, (middle + half) / (1 + spread)
    )


def on_logit_scale(value: Array, variance: Array, level: float) -> Ends:
    logit, half = np.log(value / (1 - value)), normal_quantile(level) * np.sqrt(variance) / (value * (1 - value))
    return sigmoid(logit - half), sigmoid(logit + half)


def wald(value: Array, variance: Array, level: float) -> Ends:
    half = normal_quantile(level) * np.sqrt(variance)
    return np.maximum(value - half, 0), np.minimum(value + half, 1)


def delong_variance(ranked: Ranked, auc: Array) -> Array:
    """From the mean squares of each class's placements among the other class."""
    positives, negatives = ranked.positives, ranked.negatives

    def negative_squares(s: Steps) -> Array:
        # A step lifts the placement of every negative below it, and half as much of those tied with it.
        before = s.tp - s.hits
        return (s.negatives - s.fp) * s.hits * (s.tp + before) + s.tied * s.hits * (before + s.hits / 4)

    of_positives = ranked.total(lambda s: s.hits * outranked(s) ** 2) / (positives * negatives**2) - auc**2
    of_negatives = ranked.total(negative_squares) / (negatives * positives**2) - auc**2
    return np.maximum(of_positives, 0) / (positives - 1) + np.maximum(of_negatives, 0) / (negatives - 1)


def auc_score_interval(auc: Array, positives: Array, negatives: Array, level: float) -> Ends:
    """Newcombe's score interval. Its variance comes from the AUC under test, so it holds for a perfect sample."""

    def end(limit: float) -> Array:
        inside, outside = auc.copy(), np.full_like(auc, limit)
        for _ in range(60):
            tried = (inside + outside) / 2
            shape = (1 - tried) / (2 - tried) + tried / (1 + tried)
            variance = tried * (1 - tried) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)
            accepted = (auc - tried) ** 2 <= normal_quantile(level) ** 2 * variance
            inside, outside = np.where(accepted, tried, inside), np.where(accepted, outside, tried)
        return inside

    return end(0.0), end(1.0)
