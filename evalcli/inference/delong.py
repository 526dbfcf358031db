"""DeLong's test of two AUCs on the same rows, in every group at once."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evalcli.arrays import Array, filled
from evalcli.engine.subsets import is_same_model
from evalcli.engine.sums import nested, sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.formulas import normal_quantile
from evalcli.inference.outcome import TestResult, against_itself
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure

_ROWS_FOR_NORMAL = 30


def delong(models: Sequence[Tallies], measure: Measure, level: float) -> list[list[TestResult]]:
    """For each model but the first, a result for each group."""
    first, index = models[0], models[0].class_of(measure)
    is_positive = first.is_class(index).view(np.uint8)
    side = nested(first.predictions.array("group"), is_positive, 2)

    sizes = sum_by(side, first.mass, first.predictions.groups * 2).reshape(-1, 2)

    def sums(term: Callable[[slice], Array]) -> Array:
        """A row for each group, and a column for each class."""
        values = filled(len(side), float, lambda own: term(own) if first.mass is None else term(own) * first.mass[own])
        return sum_by(side, values, sizes.size).reshape(-1, 2)

    def placements(model: Tallies) -> Array:
        """A row's is the share of the other class above it. Turning it for positives would change no variance."""
        return model.ranked(index, with_rows=True).others_above()

    def variances(shift: Array) -> Array:
        means = sums(lambda own: shift[own]) / sizes
        squares = sums(lambda own: np.square(shift[own] - means.take(side[own])))
        return squares / sizes[:, ::-1] ** 2 / (sizes * (sizes - 1))

    before = placements(first)
    return [_tested(first, it, measure, variances(placements(it) - before), sizes, level) for it in models[1:]]


def _tested(
    baseline: Tallies, model: Tallies, measure: Measure, variances: Array, sizes: Array, level: float
) -> list[TestResult]:
    diff, variance = model.value(measure) - baseline.value(measure), variances.sum(1)
    has_spread = variance > TOLERANCE**2
    # With no spread to measure, Birnbaum and Klose's bound on the variance of an AUC stands in.
    error = np.sqrt(np.where(has_spread, variance, 1 / sizes.min(1))) * np.ptp(measure.metric.range)
    z, reach = diff / error, normal_quantile(level)
    if baseline.predictions.has("group") or sizes.min() < _ROWS_FOR_NORMAL:
        from scipy.special import stdtr, stdtrit

        # Few rows need Satterthwaite's degrees of freedom, and so do slices, which are judged far out in the tails.
        freedom = np.where(has_spread, variance**2 / (variances**2 / (sizes - 1)).sum(1), np.inf)
        p, reach = 2 * stdtr(freedom, -np.abs(z)), stdtrit(freedom, 0.5 + level / 2)
    else:
        p = np.array([math.erfc(abs(z[0]) / math.sqrt(2))])
    tested = np.where(sizes.min(1) >= 2, [diff - reach * error, diff + reach * error, z, p], np.nan)
    found = [TestResult("delong", *values) for values in zip(diff.tolist(), *tested.tolist(), strict=True)]
    if has_spread.any() or not is_same_model(baseline.predictions, model.predictions, measure.family):
        return found
    return [it if math.isnan(it.p) else against_itself("delong") for it in found]
