"""Choosing and computing each metric's confidence interval, for every group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.subsets import each_group
from evalcli.engine.tallies import Tallies
from evalcli.inference import formulas
from evalcli.inference.bootstrap import MOST_UNDEFINED, percentile_ends, resample, usable
from evalcli.metrics.families import CLASSES
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import REGISTRY, Measure
from evalcli.metrics.tallies import ConfusionCounts
from evalcli.options.shared import Inference
from evalcli.progress import tracked
from evalcli.results import Interval

_COLLAPSED = "every resample gives the same value, which says nothing about other rows"
_UNSTABLE = f"the metric is undefined in over {MOST_UNDEFINED:.0%} of resamples"
_TOO_FEW = "a class has under two rows"


class Bounds(NamedTuple):
    low: Array
    high: Array
    method: str


def intervals(tallies: Tallies, measures: Sequence[Measure], options: Inference) -> dict[Measure, list[Interval]]:
    """For each measure, an interval for each group."""
    methods = {measure: _method(tallies, measure, options) for measure in measures}
    resampled = _bootstrap(tallies, [it for it, method in methods.items() if method == "bootstrap"], options)
    results: dict[Measure, list[Interval]] = {}
    for measure, method in methods.items():
        if method == "none":
            reason = f"{measure.metric.name} is biased by resampling, and has no sound formula"
            results[measure] = [Interval(None, None, method, reason)] * tallies.predictions.groups
            continue
        found = resampled.get(measure) or _listed(_closed_form(tallies, measure, method, options))
        results[measure] = _mended(found, tallies, measure, options.level)
    return results


def _method(tallies: Tallies, measure: Measure, options: Inference) -> str:
    predictions, own = tallies.predictions, measure.metric.interval
    if own == "none":
        return own
    if options.ci_method == "bootstrap" or predictions.has("cluster") or not measure.is_single:
        return "bootstrap"
    return "bootstrap" if predictions.has("weight") and own != "wilson" else own


def wilson_ends(measure: Measure, counts: ConfusionCounts, squared: ConfusionCounts, level: float) -> formulas.Ends:
    """`squared` holds the same counts under squared weights, which give Kish's effective size."""
    trials = measure.metric.trials
    assert trials is not None
    return formulas.wilson(np.clip(measure.formula(counts), 0, 1), trials(counts) ** 2 / trials(squared), level)


def _closed_form(tallies: Tallies, measure: Measure, method: str, options: Inference) -> Bounds:
    if method == "wilson":
        return _wilson(tallies, measure, options.level)
    share, level, ranked = _share(tallies, measure), options.level, tallies.ranked(tallies.class_of(measure))
    if method == "logit":
        return Bounds(*formulas.on_logit_scale(share, share * (1 - share) / ranked.positives, level), method)
    variance = formulas.delong_variance(ranked, share)
    if options.ci_method == "wald":
        return _from_shares(formulas.wald(share, variance, level), measure, "delong_wald")
    return _from_shares(formulas.on_logit_scale(share, variance, level), measure, "delong_logit")


def _wilson(tallies: Tallies, measure: Measure, level: float) -> Bounds:
    squared = tallies.squared
    if measure.family is CLASSES:
        ends = wilson_ends(measure, tallies.confusion_for(measure), squared.confusion_for(measure), level)
    else:
        ends = formulas.wilson(tallies.value(measure), tallies.totals**2 / squared.totals, level)
    return Bounds(*ends, "wilson")


def _share(tallies: Tallies, measure: Measure) -> Array:
    """The value as a share of its range, which turns gini into the AUC."""
    low, high = measure.metric.range
    return (tallies.value(measure) - low) / (high - low)


def _from_shares(ends: formulas.Ends, measure: Measure, method: str) -> Bounds:
    low, high = measure.metric.range
    return Bounds(low + ends[0] * (high - low), low + ends[1] * (high - low), method)


def _listed(bounds: Bounds) -> list[Interval]:
    pairs = zip(bounds.low.tolist(), bounds.high.tolist(), strict=True)
    return [_interval(low, high, bounds.method) for low, high in pairs]


def _interval(low: float, high: float, method: str) -> Interval:
    if high - low > TOLERANCE * max(abs(low), abs(high)):
        return Interval(low, high, method)
    return Interval(None, None, method, _COLLAPSED)


def _bootstrap(tallies: Tallies, measures: list[Measure], options: Inference) -> dict[Measure, list[Interval]]:
    """A group is resampled as a file of its own would be."""
    results: dict[Measure, list[Interval]] = {measure: [] for measure in measures}
    groups = each_group(tallies.predictions) if measures else iter(())
    size = tallies.predictions.groups
    for place, own in enumerate(tracked(groups, "Resampling", size) if size > 1 else groups):
        for measure, (values, units) in resample([own], measures, options).items():
            if (defined := usable(values[0])) is None:
                results[measure].append(Interval(None, None, "bootstrap", _UNSTABLE))
                continue
            ends = percentile_ends(defined, options.level, units)
            ends = _widened(*ends, float(tallies.value(measure)[place]), defined, measure)
            results[measure].append(_interval(*ends, "bootstrap"))
    return results


def _widened(low: float, high: float, value: float, resampled: Array, measure: Measure) -> tuple[float, float]:
    if measure.metric.skew == "maximum":
        # Resamples overshoot the value, which overshoots the truth by more. Simulation sets the factor.
        return max(low - 4 * max(float(resampled.mean()) - value, 0), measure.metric.range[0]), high
    if measure.metric.skew == "loss" and measure.metric.direction == "lower":
        return low, _worse_end(low, high, value, resampled)
    if measure.metric.skew == "loss":
        return min(low, 1 - _worse_end(1 - high, 1 - low, 1 - value, 1 - resampled)), high
    return low, high


def _worse_end(low: float, high: float, loss: float, resampled: Array) -> float:
    """A small sample often lacks the rare large losses. So on a log scale, reach as far up as down, though no
    further than any resample did."""
    return max(high, min(loss / low * loss if low > 0 else np.inf, float(resampled.max())))


def _mended(found: list[Interval], tallies: Tallies, measure: Measure, level: float) -> list[Interval]:
    """Say why an interval is absent, and replace one that a perfect sample collapsed where another method holds."""
    undefined = np.isnan(tallies.value(measure))
    too_few = np.zeros_like(undefined)
    if measure.metric.interval == "delong" and measure.is_single:
        too_few = np.minimum(*_class_sizes(tallies.unweighted, measure)) < 2
    has_collapsed = any(interval.reason == _COLLAPSED for interval in found)
    bounds = _for_perfect_samples(tallies, measure, level) if has_collapsed else None
    others = _listed(bounds) if bounds else found
    mended = []
    for interval, other, is_undefined, is_too_few in zip(found, others, undefined, too_few, strict=True):
        if is_undefined or is_too_few:
            mended.append(Interval(None, None, interval.method, measure.undefined if is_undefined else _TOO_FEW))
        else:
            mended.append(other if interval.reason == _COLLAPSED else interval)
    return mended


def _class_sizes(tallies: Tallies, measure: Measure) -> Array:
    """The mass of a measure's class, and that of all others."""
    counts = tallies.confusion.of_class(tallies.class_of(measure))
    return np.stack([counts.actual, counts.fp + counts.tn])


def _for_perfect_samples(tallies: Tallies, measure: Measure, level: float) -> Bounds | None:
    predictions, value, metric = tallies.predictions, tallies.value(measure), measure.metric
    if predictions.has("cluster") or not predictions.classes or not measure.is_single:
        return None
    if metric.interval == "wilson":
        return _wilson(tallies, measure, level)
    if predictions.positive is None and measure.of_class is None:
        return None
    positives, negatives = _class_sizes(tallies, measure) ** 2 / _class_sizes(tallies.squared, measure)
    if metric.interval == "delong":
        return _from_shares(
            formulas.auc_score_interval(_share(tallies, measure), positives, negatives, level), measure, "newcombe"
        )
    if metric.interval == "logit":
        return Bounds(*formulas.wilson(value, positives, level), "wilson")
    if measure.family is CLASSES and (predictions.positive is not None or not metric.whole):
        return _at_wilson_corners(tallies, measure, level)
    return None


def _at_wilson_corners(tallies: Tallies, measure: Measure, level: float) -> Bounds:
    """The metric where recall and specificity are both at their low ends, and both at their high ends."""
    index = tallies.class_of(measure)
    counts, squared = tallies.confusion.of_class(index), tallies.squared.confusion.of_class(index)
    recall, specificity = (
        np.nan_to_num(wilson_ends(Measure(name, REGISTRY[name]), counts, squared, level))
        for name in ("recall", "specificity")
    )
    positives, negatives = counts.actual, counts.fp + counts.tn
    corners = ConfusionCounts(
        positives * recall, negatives * (1 - specificity), positives * (1 - recall), negatives * specificity
    )
    values = measure.formula(corners)
    return Bounds(values.min(0), values.max(0), "wilson_corners")
