"""Choosing and computing each metric's confidence interval, for every group."""

import math
from collections.abc import Sequence

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import each_group
from evalcli.engine.tallies import Tallies
from evalcli.inference import formulas
from evalcli.inference.bootstrap import resample
from evalcli.inference.clusters import FEW_CLUSTERS, has_too_few_clusters
from evalcli.inference.drift import is_mean_of_many
from evalcli.inference.item_means import as_mean, as_rows, mean_ends
from evalcli.inference.order_statistics import TOO_FEW, quantile_ends
from evalcli.inference.percentiles import MOST_UNDEFINED, Percentiles
from evalcli.inference.studentized import studentized_ends
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.results import Interval

_COLLAPSED = "every resample gives the same value, which says nothing about other rows"
_NO_SPREAD = "every item has the same value, which says nothing about other items"
_FEWEST_IN_A_CLASS = 5
_TINY_CLASSES = f"most classes have under {_FEWEST_IN_A_CLASS} rows"
_UNSTABLE = f"the metric is undefined in over {MOST_UNDEFINED:.0%} of resamples"
_TOO_FEW = "a class has under two rows"
_POSITIVES_FOR_BOYD = 50
# DeLong's variance is seen in the rows that are out of order, and needs about this many of the rarer class.
_MISRANKED_FOR_DELONG = 10


def intervals(tallies: Tallies, measures: Sequence[Measure], options: Inference) -> dict[Measure, list[Interval]]:
    """For each measure, an interval for each group. A group is treated as a file of its own would be."""
    if options.ci_method == "bootstrap" and (means := [it for it in measures if it.family.is_item_mean]):
        others = intervals(tallies, [it for it in measures if it not in means], options)
        return others | {
            it: intervals(Tallies(as_rows(tallies, it)), [own := as_mean(it)], options)[own] for it in means
        }
    found = {measure: _without_resampling(tallies, measure, options) for measure in measures}
    unsettled = [[it for it in found if found[it][group] is None] for group in range(tallies.predictions.groups)]
    resampled: list[dict[Measure, Interval]] = [{}] * len(unsettled)
    if any(unsettled):
        groups = zip(each_group(tallies.predictions, "Resampling"), unsettled, strict=True)
        resampled = [_resampled(own, wanted, options) for own, wanted in groups]
    return {it: [own or other[it] for own, other in zip(found[it], resampled, strict=True)] for it in found}


def _without_resampling(tallies: Tallies, measure: Measure, options: Inference) -> list[Interval | None]:
    """None stands for an interval that needs the bootstrap."""
    predictions, method = tallies.predictions, measure.metric.interval
    if method == "none":
        reason = f"{measure.metric.name} is biased by resampling, and has no sound formula"
        return [Interval(None, None, method, reason)] * predictions.groups
    is_plain = options.ci_method != "bootstrap" and not predictions.has("cluster") and measure.is_single
    found: list[Interval | None] = [None] * predictions.groups
    if measure.family.is_item_mean:
        found = [*_of_item_mean(tallies, measure, options.level)]
    elif method == "order":
        found = [*_of_quantile(tallies, measure, options.level)]
    elif is_plain and method == "wilson":
        found = [*_listed(_wilson(tallies, measure, options.level), "wilson")]
    elif is_plain and method == "wald" and not predictions.has("weight"):
        found = [*_listed(_sandwich(tallies, measure, options.level), "wald")]
    elif is_plain and method != "bootstrap" and not predictions.has("weight"):
        found = [*(_auc if method == "delong" else _ap)(tallies, measure, options)]
    reasons = np.where(np.isnan(tallies.value(measure)), measure.undefined, "").astype(object)
    if method == "delong" and measure.is_single:
        reasons[(_class_sizes(tallies.unweighted, measure).min(0) < 2) & (reasons == "")] = _TOO_FEW
    return [
        Interval(None, None, it.method if it else "bootstrap", reason) if reason else it
        for it, reason in zip(found, reasons, strict=True)
    ]


def _of_item_mean(tallies: Tallies, measure: Measure, level: float) -> list[Interval]:
    low, high, methods = mean_ends(tallies, measure, level)
    too_few = FEW_CLUSTERS if tallies.predictions.has("cluster") else "there are under two items"
    return [
        Interval(None, None, method, too_few) if math.isnan(one) else _interval(one, other, method, _NO_SPREAD)
        for one, other, method in zip(low.tolist(), high.tolist(), methods, strict=True)
    ]


def _of_quantile(tallies: Tallies, measure: Measure, level: float) -> list[Interval]:
    """Among ratings, both ends may rightly be one value."""
    low, high = quantile_ends(tallies, measure, level)
    return [
        Interval(None, None, "order_statistic", TOO_FEW)
        if math.isnan(one + other)
        else Interval(one, other, "order_statistic")
        for one, other in zip(low.tolist(), high.tolist(), strict=True)
    ]


def _wilson(tallies: Tallies, measure: Measure, level: float) -> formulas.Ends:
    squared = tallies.squared
    if measure.family.tally == "confusion":
        counts = tallies.confusion_for(measure), squared.confusion_for(measure)
        return formulas.wilson(*formulas.share_and_trials(measure, *counts), level)
    return formulas.wilson(tallies.value(measure), tallies.totals**2 / squared.totals, level)


def _sandwich(tallies: Tallies, measure: Measure, level: float) -> formulas.Ends:
    """A ratio's interval is made on the log scale."""
    assert measure.metric.variance is not None
    value, rows = tallies.value(measure), tallies.rows(measure.family)
    variance = measure.metric.variance(rows, **dict(measure.arguments)) / (rows.totals - 1)
    reach = formulas.normal_quantile(level) * np.sqrt(variance)
    if measure.metric.range[0] == 0:
        return value * np.exp(-reach / value), value * np.exp(reach / value)
    return value - reach, value + reach


def _ap(tallies: Tallies, measure: Measure, options: Inference) -> list[Interval]:
    """Both take the AP for a share of the positives."""
    ap, positives = tallies.value(measure), _class_sizes(tallies, measure)[0]
    boyd = _listed(formulas.on_logit_scale(ap, ap * (1 - ap) / positives, options.level), "logit")
    needs_exact = (positives < _POSITIVES_FOR_BOYD) | (ap > 1 - TOLERANCE)
    if not needs_exact.any():
        return boyd
    exact = _listed(formulas.clopper_pearson(ap, positives, options.level), "clopper_pearson")
    return [other if is_needed else own for own, other, is_needed in zip(boyd, exact, needs_exact, strict=True)]


def _auc(tallies: Tallies, measure: Measure, options: Inference) -> list[Interval]:
    """For gini too, which is the AUC stretched over its own range."""
    bottom, width = measure.metric.range[0], np.ptp(measure.metric.range)
    auc, sizes = (tallies.value(measure) - bottom) / width, _class_sizes(tallies, measure)
    variance = formulas.delong_variance(tallies.ranked(tallies.class_of(measure)), auc)
    if options.ci_method == "wald":
        (low, high), name = formulas.wald(auc, variance, options.level), "delong_wald"
        needs_more = ~(high - low > TOLERANCE)
    else:
        (low, high), name = formulas.on_logit_scale(auc, variance, options.level), "delong_logit"
        needs_more = (sizes.min(0) * np.minimum(auc, 1 - auc) < _MISRANKED_FOR_DELONG) | ~(high - low > TOLERANCE)
    newcombe = formulas.auc_score_interval(auc, sizes[0], sizes[1], options.level)
    wider = np.fmin(low, newcombe[0]), np.fmax(high, newcombe[1])
    either = [
        _listed((bottom + width * ends[0], bottom + width * ends[1]), method)
        for ends, method in (((low, high), name), (wider, "delong_newcombe"))
    ]
    return [more if is_needed else own for own, more, is_needed in zip(*either, needs_more, strict=True)]


def _class_sizes(tallies: Tallies, measure: Measure) -> Array:
    """The mass of a measure's class, and that of all others."""
    ranked = tallies.ranked(tallies.class_of(measure))
    return np.stack([ranked.positives, ranked.negatives])


def _listed(ends: formulas.Ends, method: str) -> list[Interval]:
    return [_interval(low, high, method) for low, high in zip(ends[0].tolist(), ends[1].tolist(), strict=True)]


def _interval(low: float, high: float, method: str, reason: str = _COLLAPSED) -> Interval:
    if math.isfinite(high - low) and high - low > TOLERANCE * max(abs(low), abs(high)):
        return Interval(low, high, method)
    return Interval(None, None, method, reason)


def _has_tiny_classes(predictions: Predictions) -> bool:
    """A class of a row or two hardly varies in resamples, and such classes are often missing altogether."""
    sizes = Tallies(predictions).unweighted.class_totals[0]
    return bool(np.median(sizes[sizes > 0]) < _FEWEST_IN_A_CLASS)


def _resampled(predictions: Predictions, measures: list[Measure], options: Inference) -> dict[Measure, Interval]:
    if has_too_few_clusters(predictions):
        return dict.fromkeys(measures, Interval(None, None, "bootstrap", FEW_CLUSTERS))
    losses = [it for it in measures if it.metric.mean_power or it.metric.ratio]
    found = {it: _interval(*ends, "bootstrap_t") for it, ends in studentized_ends(predictions, losses, options).items()}
    means = [it for it in measures if it.average != "weighted" and is_mean_of_many(it, predictions)]
    if means and _has_tiny_classes(predictions):
        found |= dict.fromkeys(means, Interval(None, None, "bootstrap", _TINY_CLASSES))
    for measure, values in resample([predictions], [it for it in measures if it not in found], options).items():
        percentiles = Percentiles(values.lower[0], values.upper[0], values.units)
        if percentiles.is_usable:
            low, high = np.clip(percentiles.ends(options.level), *measure.metric.range).tolist()
            found[measure] = _interval(low, high, "bootstrap")
        else:
            found[measure] = Interval(None, None, "bootstrap", _UNSTABLE)
    return found
