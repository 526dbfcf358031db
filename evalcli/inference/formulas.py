"""Intervals that have a closed form. Each takes and gives arrays, with a value for each group."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.rows import sigmoid
from evalcli.metrics.ranking import outranked
from evalcli.metrics.record import Measure
from evalcli.metrics.tallies import ConfusionCounts, Ranked, Steps

Ends = tuple[Array, Array]


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf(0.5 + level / 2)


def share_and_trials(measure: Measure, counts: ConfusionCounts, squared: ConfusionCounts) -> tuple[Array, Array]:
    """`squared` holds the same counts under squared weights, which give Kish's effective size."""
    trials = measure.metric.trials
    assert trials is not None
    return np.clip(measure.formula(counts), 0, 1), trials(counts) ** 2 / trials(squared)


def wilson(share: Array, trials: Array, level: float) -> Ends:
    spread = normal_quantile(level) ** 2 / trials
    middle, half = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return np.where(share == 0, 0, (middle - half) / (1 + spread)), np.where(
        share == 1, 1, (middle + half) / (1 + spread)
    )


def clopper_pearson(share: Array, trials: Array, level: float) -> Ends:
    from scipy.special import betaincinv

    def low(hits: Array) -> Array:
        return np.where(hits > 0, betaincinv(hits, trials - hits + 1, (1 - level) / 2), 0)

    return low(share * trials), 1 - low((1 - share) * trials)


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

    def is_accepted(tried: Array) -> Array:
        shape = (1 - tried) / (2 - tried) + tried / (1 + tried)
        variance = tried * (1 - tried) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)
        return (auc - tried) ** 2 <= normal_quantile(level) ** 2 * variance

    return bisected(is_accepted, auc, np.zeros_like(auc)), bisected(is_accepted, auc, np.ones_like(auc))


def bisected(holds: Callable[[Array], Array], inside: Array, outside: Array, steps: int = 60) -> Array:
    """Where a condition ends, between values where it holds and values where it does not."""
    for _ in range(steps):
        tried = (inside + outside) / 2
        held = holds(tried)
        inside, outside = np.where(held, tried, inside), np.where(held, outside, tried)
    return (inside + outside) / 2


def level_for_a_search(level: float, rows: float, thresholds: int) -> float:
    """The level at each threshold that gives `level` at all of them together: by Miller and Siegmund's chance that a
    running mean ever strays so far, or by Bonferroni's rule if that asks less."""
    tail, normal = (1 - level) / 2, NormalDist()

    def strays_too_often(z: Array) -> Array:
        return np.array(normal.cdf(-float(z)) + normal.pdf(float(z)) * z * np.log(rows) / 2 > tail)

    z = float(bisected(strays_too_often, np.array(normal_quantile(level)), np.array(8.0)))
    return 1 - 2 * max(normal.cdf(-z), tail / thresholds)
