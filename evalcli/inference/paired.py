"""Tests of two models on one test set."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.subsets import beside_each_other
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.bootstrap import percentile_ends, percentile_p, resample, usable
from evalcli.inference.formulas import normal_quantile
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.parallel import in_parallel

NAN = math.nan


class TestResult(NamedTuple):
    """NaN stands for what the data cannot give."""

    test: str
    diff: float
    low: float = NAN
    high: float = NAN
    statistic: float = NAN
    p: float = NAN
    # What decisions rest on, where the test's own p is known to be too bold.
    cautious_p: float = 0.0


def paired_tests(
    models: Sequence[Tallies], measures: Sequence[Measure], options: Inference
) -> dict[Measure, list[TestResult]]:
    """For each measure, every model but the first against the first."""
    is_plain = not models[0].predictions.has("weight", "cluster") and options.ci_method != "bootstrap"
    results: dict[Measure, list[TestResult]] = {}
    for measure in measures:
        if not (is_plain and measure.is_single):
            continue
        if measure.metric.interval == "delong":
            results[measure] = _delong(models, measure, options.level)
        elif measure.metric.whole and measure.metric.trials and not measure.of_class:
            results[measure] = [_mcnemar(models[0], other, measure, options.level) for other in models[1:]]
    rest = [measure for measure in measures if measure not in results]
    by_model = [_bootstrap(models[0], other, rest, options) for other in models[1:]]
    return results | {measure: [outcomes[measure] for outcomes in by_model] for measure in rest}


def _diff(baseline: Tallies, model: Tallies, measure: Measure) -> float:
    return float(model.value(measure)[0] - baseline.value(measure)[0])


def _delong(models: Sequence[Tallies], measure: Measure, level: float) -> list[TestResult]:
    index, count = models[0].class_of(measure), models[0].mass
    is_positive = (models[0].predictions.array("label") == index).view(np.uint8)
    sizes = sum_by(is_positive, count, 2)
    # A row's placement is the share of the other class above it. Turning it for positives would change no variance.
    above = list(in_parallel(lambda model: model.ranked(index, with_rows=True).others_above(), models))
    outcomes = []
    for model, own in zip(models[1:], above[1:], strict=True):
        diff, shift = _diff(models[0], model, measure), own - above[0]
        if sizes.min() < 2:
            outcomes.append(TestResult("delong", diff))
            continue
        shift -= (sum_by(is_positive, _times(shift, count), 2) / sizes).take(is_positive)
        squares = sum_by(is_positive, _times(shift**2, count), 2) / sizes[::-1] ** 2
        error = math.sqrt((squares / (sizes * (sizes - 1))).sum()) * float(np.ptp(measure.metric.range))
        if error > TOLERANCE:
            half, z = normal_quantile(level) * error, diff / error
            outcomes.append(TestResult("delong", diff, diff - half, diff + half, z, math.erfc(abs(z) / math.sqrt(2))))
        else:
            outcomes.append(without_spread("delong", diff, not _differing_units(models[0], model, measure)))
    return outcomes


def _times(values: Array, count: Array | None) -> Array:
    return values if count is None else values * count


def without_spread(test: str, diff: float, is_same_model: bool) -> TestResult:
    """With no spread to measure, an interval is a point only for a model against itself."""
    if is_same_model:
        return TestResult(test, diff, 0.0, 0.0, 0.0, 1.0)
    return TestResult(test, diff, statistic=0.0, p=1.0) if abs(diff) <= TOLERANCE else TestResult(test, diff)


def _mcnemar(baseline: Tallies, model: Tallies, measure: Measure, level: float) -> TestResult:
    from scipy.special import betainc

    rows, (before, after) = beside_each_other([baseline.predictions, model.predictions], measure.family)
    was_right, is_right = (pl.col("label") == pl.col(names["pred"]) for names in (before, after))
    gained, lost = _count(rows, is_right & ~was_right, baseline), _count(rows, was_right & ~is_right, baseline)
    total = float(baseline.totals[0])
    fewer, more = sorted((gained, lost))
    p = 1.0 if more - fewer <= 1 else min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
    # Bonett and Price's interval adds one row of each kind, so that it holds where few rows differ.
    middle = (gained - lost) / (total + 2)
    half = normal_quantile(level) * math.sqrt(((gained + lost + 2) / (total + 2) - middle**2) / (total + 2))
    middle = measure.merit(middle)
    return TestResult(
        "mcnemar", _diff(baseline, model, measure), max(middle - half, -1), min(middle + half, 1), fewer, p
    )


def _bootstrap(
    baseline: Tallies, model: Tallies, measures: list[Measure], options: Inference
) -> dict[Measure, TestResult]:
    outcomes = {}
    for measure, (values, units) in resample([baseline.predictions, model.predictions], measures, options).items():
        diff, differences = _diff(baseline, model, measure), usable(values[1] - values[0])
        if differences is None or math.isnan(diff) or measure.metric.interval == "none":
            is_same = not math.isnan(diff) and not _differing_units(baseline, model, measure)
            outcomes[measure] = without_spread("bootstrap", diff, True) if is_same else TestResult("bootstrap", diff)
            continue
        differences[np.abs(differences) <= TOLERANCE * np.nanmax(np.abs(values))] = 0
        differing = _differing_units(baseline, model, measure)
        low, high = percentile_ends(differences, options.level, units)
        # No test can show more than a sign test on the rows where the models differ.
        p = min(1.0, max(percentile_p(differences, units), 2.0 ** (1 - min(differing, 1000))))
        if high > low:
            outcomes[measure] = TestResult("bootstrap", diff, low, high, NAN, p, _merit_p(values, units, measure))
        else:
            outcomes[measure] = without_spread("bootstrap", diff, not differing)._replace(statistic=NAN, p=p)
    return outcomes


def _merit_p(values: Array, units: float, measure: Measure) -> float:
    """Where nearer to 0 is better, a sure difference in the values need not be one in merit."""
    if measure.metric.direction != "zero":
        return 0
    gains = usable(measure.merit(values[1]) - measure.merit(values[0]))
    return 0 if gains is None else percentile_p(gains, units)


def _count(rows: pl.LazyFrame, condition: pl.Expr, tallies: Tallies) -> float:
    count = pl.col("count").sum() if tallies.predictions.has("count") else pl.len()
    return float(tallies.predictions.collect(rows.filter(condition).select(count)).item())


def _differing_units(one: Tallies, other: Tallies, measure: Measure) -> float:
    rows, (own, others) = beside_each_other([one.predictions, other.predictions], measure.family)
    differs = pl.any_horizontal(pl.col(own[name]) != pl.col(others[name]) for name in own if name in others)
    if one.predictions.has("cluster"):
        return one.predictions.collect(rows.filter(differs).select(pl.col("cluster").n_unique())).item()
    return _count(rows, differs, one)


def holm(p_values: Sequence[float]) -> list[float]:
    """A test that gave no p still counts in the family."""
    p = np.array(p_values, float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted.tolist()
