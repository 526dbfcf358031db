"""Tests of two models over the rounds of a resampling scheme, whose training sets overlap."""

import math

import numpy as np

from evalcli.arrays import Array
from evalcli.inference.paired import TestResult, without_spread
from evalcli.metrics.ranking import TOLERANCE


def fold_test(baseline: Array, model: Array, test_to_train: float, level: float) -> TestResult:
    """The values have a row for each repeat and a column for each fold."""
    from scipy.special import fdtrc, stdtr, stdtrit

    differences = model - baseline
    name = "5x2cv_f" if differences.shape == (5, 2) else "corrected_t"
    diff, rounds = float(differences.mean()), differences.size
    if math.isnan(diff):
        return TestResult(name, diff)
    # Nadeau and Bengio's correction adds the ratio of test to training rows to the usual 1 / n.
    error = math.sqrt(differences.var(ddof=1) * (1 / rounds + test_to_train))
    if error <= TOLERANCE * np.abs(model).max():
        return without_spread(name, diff, not differences.any())
    half = -float(stdtrit(rounds - 1, (1 - level) / 2)) * error
    p = float(2 * stdtr(rounds - 1, -abs(diff / error)))
    if name == "corrected_t":
        return TestResult(name, diff, diff - half, diff + half, diff / error, p)
    # The F-test takes its five repeats for independent, though all use the same rows. For a stable learner it
    # then rejects a true null far too often, so a difference must convince the corrected t-test too.
    within_repeats = differences.var(axis=1, ddof=1).sum()
    statistic = float(np.square(differences).sum() / (2 * within_repeats)) if within_repeats else math.nan
    return TestResult(name, diff, diff - half, diff + half, statistic, float(fdtrc(10, 5, statistic)), cautious_p=p)
