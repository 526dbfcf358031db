"""What a test of two models gives, and adjusting many of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NAN = math.nan


class TestResult(NamedTuple):
    """NaN stands for what the data cannot give. The interval leaves out 0 exactly when p is under 1 - level."""

    test: str
    diff: float
    low: float = NAN
    high: float = NAN
    statistic: float = NAN
    p: float = NAN
    # Where nearer to an ideal is better, a sure difference in value need not be one in merit. This is the p of that.
    merit_p: float = 0.0


def against_itself(test: str) -> TestResult:
    return TestResult(test, 0.0, 0.0, 0.0, 0.0, 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """A test that gave no p still counts in the family."""
    p = np.array(p_values, float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted.tolist()
