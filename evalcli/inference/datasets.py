"""Tests of models over several data sets, as Demšar (2006) recommends."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from evalcli.arrays import Array
from evalcli.inference.outcome import TestResult


class Ranks(NamedTuple):
    statistic: float
    p: float
    critical_difference: float
    mean_ranks: Array  # 1 is best
    versus_first: list[TestResult]


def wilcoxon(baseline: Array, model: Array) -> TestResult:
    # Subtraction leaves noise in the last bits, which would break real ties between differences.
    scale = max(np.abs(baseline).max(), np.abs(model).max()) or 1.0
    differences = (model - baseline).round(12 - math.ceil(math.log10(scale)))
    diff = float((model - baseline).mean())
    if not differences.any():
        return TestResult("wilcoxon", diff, statistic=0.0, p=1.0)
    result = stats.wilcoxon(differences)
    return TestResult("wilcoxon", diff, statistic=float(result.statistic), p=float(result.pvalue))


def friedman(values: Array, lower_is_better: bool, level: float) -> Ranks:
    """The values have a row for each data set. Nemenyi's p-values already allow for all pairs of models."""
    datasets, models = values.shape
    mean_ranks = stats.rankdata(values if lower_is_better else -values, axis=1).mean(0)
    statistic, p = (0.0, 1.0) if not np.ptp(values, axis=1).any() else stats.friedmanchisquare(*values.T)
    error = math.sqrt(models * (models + 1) / (12 * datasets))
    spread = stats.studentized_range(models, np.inf)
    ranges = np.abs(mean_ranks - mean_ranks[0]) / error
    versus_first = [
        TestResult(
            "nemenyi",
            float((values[:, at] - values[:, 0]).mean()),
            statistic=ranges[at],
            p=float(spread.sf(ranges[at])),
        )
        for at in range(1, models)
    ]
    return Ranks(float(statistic), float(p), float(spread.ppf(level)) * error, mean_ranks, versus_first)
