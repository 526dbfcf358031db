"""Intervals and paired tests for a mean over items: Wilson and McNemar for values of 0 or 1, and otherwise t."""

from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.items import ItemTally
from evalcli.engine.predictions import Predictions, frame_of
from evalcli.engine.sums import largest_by, nested, spread, sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference import formulas
from evalcli.inference.clusters import FEWEST_CLUSTERS
from evalcli.inference.outcome import NAN, TestResult, against_itself
from evalcli.metrics.families import REGRESSION
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure, Metric
from evalcli.metrics.regression import bias

_PAIRED_T = "paired_t"
_FEW_DIFFERING = 10


class MeanError(NamedTuple):
    """For each group."""

    error: Array  # NaN with too few clusters
    freedom: Array


def mean_error(items: ItemTally, values: Array) -> MeanError:
    """The sandwich estimate, with G / (G - 1) for G clusters. For plain items it is s / sqrt(n)."""
    residuals = items.weighted(values - spread(items.mean(values), items.group))
    if items.cluster is None:
        units = items.totals if items.weight is None else items.sums(items.weight > 0)
        squares = items.sums(np.square(residuals, out=residuals))
        return MeanError(np.sqrt(squares * units / (units - 1)) / items.total_mass, items.effective - 1)
    residuals = residuals if items.count is None else residuals * items.count
    return clustered_error(items.group, items.groups, items.cluster, items.mass, residuals)


def clustered_error(group: Array | None, groups: int, cluster: Array, mass: Array, residuals: Array) -> MeanError:
    size = int(cluster.max()) + 1
    cells, cell = np.unique(nested(group, cluster, size), return_inverse=True)
    own_group, masses = None if group is None else cells // size, np.bincount(cell, mass)
    units, total = sum_by(own_group, (masses > 0) * 1.0, groups), sum_by(own_group, masses, groups)
    squares = sum_by(own_group, np.bincount(cell, residuals) ** 2, groups)
    is_enough = total**2 / sum_by(own_group, masses**2, groups) > FEWEST_CLUSTERS - 0.5
    return MeanError(np.where(is_enough, np.sqrt(squares * units / (units - 1)) / total, np.nan), units - 1)


def _t_reach(error: MeanError, level: float) -> Array:
    from scipy.special import stdtrit

    return stdtrit(error.freedom, 0.5 + level / 2) * error.error


def are_0_or_1(items: ItemTally, values: Array) -> Array:
    return items.sums((values != 0) & (values != 1)) == 0


def mean_ends(tallies: Tallies, measure: Measure, level: float) -> tuple[Array, Array, list[str]]:
    """The ends for each group, and its method."""
    items, values, mean = tallies.items, tallies.per_item(measure), tallies.value(measure)
    is_share = are_0_or_1(items, values) & (items.cluster is None)
    low, high = formulas.wilson(mean, items.effective, level)
    if not is_share.all():
        reach, bounds = _t_reach(mean_error(items, values), level), _bounds(tallies, measure)
        low, high = np.where(is_share, [low, high], np.clip([mean - reach, mean + reach], *bounds))
    return low, high, ["wilson" if it else "t" for it in is_share]


def _bounds(tallies: Tallies, measure: Measure) -> tuple[float, float]:
    samples = tallies.predictions.array("value")
    are_outcomes = samples is not None and ((samples == 0) | (samples == 1) | np.isnan(samples)).all()
    return (0.0, 1.0) if are_outcomes else measure.metric.range


def mean_tests(baseline: Tallies, model: Tallies, measure: Measure, level: float) -> list[TestResult]:
    """A result for each group."""
    items, before, after = baseline.items, baseline.per_item(measure), model.per_item(measure)
    diff = model.value(measure) - baseline.value(measure)
    is_share = are_0_or_1(items, before) & are_0_or_1(items, after) & (items.cluster is None and items.weight is None)
    found = [] if is_share.all() else _paired_t(items, before, after, diff, level)
    if not is_share.any():
        return found
    from evalcli.inference.mcnemar import from_changes

    exact = from_changes(items.sums(after > before), items.sums(after < before), items.totals, diff, level)
    return [own if is_share[group] else found[group] for group, own in enumerate(exact)]


def _paired_t(items: ItemTally, before: Array, after: Array, diff: Array, level: float) -> list[TestResult]:
    from scipy.special import stdtr

    error, size = mean_error(items, after - before), largest_by(items.group, np.abs(before), items.groups)
    unseen = _unseen_difference(items, before, after)
    (lower, low_error), (upper, high_error) = (_with_one_more(diff, error, it) for it in (-unseen, unseen))
    t = np.maximum(lower / low_error.error, 0) + np.minimum(upper / high_error.error, 0)
    ends = lower - _t_reach(low_error, level), upper + _t_reach(high_error, level)
    tested = np.array([diff, *ends, t, 2 * stdtr(error.freedom, -np.abs(t))])
    found = [TestResult(_PAIRED_T, *values) for values in zip(*tested.tolist(), strict=True)]
    for group in np.flatnonzero(low_error.error <= TOLERANCE * size):
        found[group] = _without_spread(float(diff[group]), float(size[group]), error.freedom[group] + 1)
    return [against_itself(_PAIRED_T) if it.diff == 0 else it for it in found] if _is_same(before, after) else found


def _unseen_difference(items: ItemTally, before: Array, after: Array) -> Array:
    """Where the models nearly always agree, the sample may well lack an item on which they differ as far as the values
    go. Without it, t would certify a margin that a worse model does not keep. 0 elsewhere."""
    differing = items.sums(before != after)
    top, bottom = (
        largest_by(items.group, it, items.groups) for it in (np.maximum(before, after), -np.minimum(before, after))
    )
    return np.where((differing < _FEW_DIFFERING) & (4 * differing < items.totals), top + bottom, 0)


def _with_one_more(mean: Array, error: MeanError, value: Array) -> tuple[Array, MeanError]:
    share = np.where(value == 0, 0, 1 / (error.freedom + 2))
    shift = share * (value - mean)
    return mean + shift, error._replace(error=np.hypot(error.error * (1 - share), shift))


def _without_spread(diff: float, size: float, units: float) -> TestResult:
    """With the same difference in every item, only the sign test is left."""
    return TestResult(
        _PAIRED_T, diff, NAN, NAN, NAN, 1.0 if abs(diff) <= TOLERANCE * size else 2.0 ** (1 - min(units, 1000))
    )


def _is_same(before: Array, after: Array) -> bool:
    """Two models' few ratings can agree by chance, but not values that mostly differ from each other."""
    return np.array_equal(before, after) and len(np.unique(before)) > max(len(before) // 2, 10)


def as_rows(tallies: Tallies, measure: Measure) -> Predictions:
    """A row for each item with its own value, whose mean the bootstrap can resample."""
    items = tallies.items
    columns = {"group": items.group, "weight": items.weight, "count": items.count, "cluster": items.cluster}
    frame = frame_of(columns | {"pred": tallies.per_item(measure)}).with_columns(label=pl.lit(0.0))
    return Predictions(frame.lazy(), len(frame), groups=items.groups)


def as_mean(measure: Measure) -> Measure:
    """The measure over those rows."""
    own = measure.metric
    return Measure(
        measure.text, Metric(own.name, REGRESSION, bias, own.definition, own.direction, own.range, own.undefined)
    )
