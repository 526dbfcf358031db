"""Tests of models against the first, on one test set or in each of its groups."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import differing_units, each_group, is_same_model
from evalcli.engine.tallies import Tallies
from evalcli.inference.bootstrap import Resampled, resample
from evalcli.inference.clusters import has_too_few_clusters
from evalcli.inference.delong import delong
from evalcli.inference.item_means import as_mean, as_rows, mean_tests
from evalcli.inference.order_statistics import quantile_ends
from evalcli.inference.outcome import NAN, TestResult, against_itself
from evalcli.inference.percentiles import Percentiles
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference

_BOOTSTRAP = "bootstrap"


def paired_tests(
    models: Sequence[Tallies], measures: Sequence[Measure], options: Inference
) -> dict[Measure, list[list[TestResult]]]:
    """For each measure and each model but the first, a result for each group."""
    is_plain = not models[0].predictions.has("weight", "cluster") and options.ci_method != "bootstrap"
    results: dict[Measure, list[list[TestResult]]] = {}
    for measure in measures:
        if measure.family.is_item_mean:
            results[measure] = _of_item_means(models, measure, options)
        elif measure.metric.interval == "order":
            results[measure] = [_of_quantiles(models[0], other, measure, options) for other in models[1:]]
        elif not (is_plain and measure.is_single):
            continue
        elif measure.metric.interval == "delong":
            results[measure] = delong(models, measure, options.level)
        elif measure.metric.whole and measure.metric.trials and not measure.of_class:
            from evalcli.inference.mcnemar import mcnemar

            results[measure] = [mcnemar(models[0], other, measure, options.level) for other in models[1:]]
    if rest := [measure for measure in measures if measure not in results]:
        by_model = [_in_each_group(models[0], other, rest, options) for other in models[1:]]
        results |= {measure: [[it[measure] for it in groups] for groups in by_model] for measure in rest}
    return results


def _of_item_means(models: Sequence[Tallies], measure: Measure, options: Inference) -> list[list[TestResult]]:
    if options.ci_method != "bootstrap":
        return [mean_tests(models[0], other, measure, options.level) for other in models[1:]]
    (found,) = paired_tests([Tallies(as_rows(it, measure)) for it in models], [as_mean(measure)], options).values()
    return found


def _of_quantiles(baseline: Tallies, model: Tallies, measure: Measure, options: Inference) -> list[TestResult]:
    """Resampling never reaches past the values seen, so there is no test of a quantile that they do not bound."""
    is_bounded = ~np.isnan(np.sum([quantile_ends(it, measure, options.level) for it in (baseline, model)], (0, 1)))
    if baseline.predictions.has("item") and not baseline.predictions.has("cluster"):
        baseline, model = (Tallies(it.predictions.with_columns(cluster=pl.col("item"))) for it in (baseline, model))
    found = [it[measure] for it in _in_each_group(baseline, model, [measure], options)]
    return [it if bounded else TestResult(_BOOTSTRAP, it.diff) for it, bounded in zip(found, is_bounded, strict=True)]


def _in_each_group(
    baseline: Tallies, model: Tallies, measures: list[Measure], options: Inference
) -> list[dict[Measure, TestResult]]:
    diffs = {measure: (model.value(measure) - baseline.value(measure)).tolist() for measure in measures}
    pairs = zip(each_group(baseline.predictions, "Resampling"), each_group(model.predictions), strict=True)
    return [
        _bootstrap(pair, {measure: own[group] for measure, own in diffs.items()}, options)
        for group, pair in enumerate(pairs)
    ]


def _bootstrap(
    pair: tuple[Predictions, Predictions], diffs: dict[Measure, float], options: Inference
) -> dict[Measure, TestResult]:
    outcomes = {measure: TestResult(_BOOTSTRAP, diff) for measure, diff in diffs.items()}
    if has_too_few_clusters(pair[0]):
        return outcomes
    testable = []
    for measure, diff in diffs.items():
        # Two models' classes may agree on a sample by chance, but not their scores or values.
        if diff == 0 and measure.family.tally != "confusion" and is_same_model(*pair, measure.family):
            outcomes[measure] = against_itself(_BOOTSTRAP)
        elif not math.isnan(diff) and measure.metric.interval != "none":
            testable.append(measure)
    families = {measure.family for measure in testable}
    differing = {it: math.inf if it.tally == "confusion" else differing_units(*pair, it) for it in families}
    for measure, values in resample(pair, testable, options).items():
        outcomes[measure] = _tested(measure, diffs[measure], values, differing[measure.family], options.level)
    return outcomes


def _tested(measure: Measure, diff: float, values: Resampled, differing: float, level: float) -> TestResult:
    """Rows on which the models agree add no degrees of freedom."""
    lower, upper = values.lower[1] - values.lower[0], values.upper[1] - values.upper[0]
    for differences in (lower, upper):
        differences[np.abs(differences) <= TOLERANCE * np.fmax.reduce(np.abs(values.upper), None)] = 0
    percentiles = Percentiles(lower, upper, min(values.units, differing))
    if not percentiles.is_usable:
        return TestResult(_BOOTSTRAP, diff)
    low, high = percentiles.ends(level)
    if high - low <= TOLERANCE * abs(diff):
        # With the same difference in every resample, only the sign test is left.
        return TestResult(_BOOTSTRAP, diff, p=1.0 if abs(diff) <= TOLERANCE else 2.0 ** (1 - min(differing, 1000)))
    merit_p = 0.0
    if measure.metric.ideal is not None:
        gains = measure.merit(values.upper[1]) - measure.merit(values.upper[0])
        merit_p = Percentiles(gains, gains, percentiles.units).p()
    widest = float(np.ptp(measure.metric.range))
    return TestResult(_BOOTSTRAP, diff, max(low, -widest), min(high, widest), NAN, percentiles.p(), merit_p)
