"""The test of two models over the rounds of a resampling scheme, whose training sets overlap."""

import math

import numpy as np

from evalcli.arrays import Array
from evalcli.inference.outcome import TestResult, against_itself
from evalcli.metrics.ranking import TOLERANCE

_NAME = "corrected_t"


def fold_test(baseline: Array, model: Array, test_to_train: float, level: float) -> TestResult:
    """The values are those of each round."""
    from scipy.special import stdtr, stdtrit

    differences = model - baseline
    diff, rounds = float(differences.mean()), differences.size
    if math.isnan(diff):
        return TestResult(_NAME, diff)
    if not differences.any():
        return against_itself(_NAME)
    # Nadeau and Bengio's correction adds the ratio of test to training rows to the usual 1 / n.
    error = math.sqrt(differences.var(ddof=1) * (1 / rounds + test_to_train))
    if error <= TOLERANCE * np.abs(model).max():
        return TestResult(_NAME, diff, p=1.0 if abs(diff) <= TOLERANCE else math.nan)
    half = -float(stdtrit(rounds - 1, (1 - level) / 2)) * error
    p = float(2 * stdtr(rounds - 1, -abs(diff / error)))
    return TestResult(_NAME, diff, diff - half, diff + half, diff / error, p)
