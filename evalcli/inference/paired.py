"""Tests of two models on one test set."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.bootstrap import percentile_ends, percentile_p, resample, usable
from evalcli.inference.formulas import normal_quantile
from evalcli.inference.intervals import is_single
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.parallel import in_parallel
from evalcli.reading.sample import Sample

NAN = math.nan


class Outcome(NamedTuple):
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
) -> dict[Measure, list[Outcome]]:
    """For each measure, every model but the first against the first."""
    sample = models[0].sample
    is_plain = sample.weight is None and sample.cluster is None and options.ci_method != "bootstrap"
    results: dict[Measure, list[Outcome]] = {}
    for measure in measures:
        if is_plain and is_single(models[0], measure) and measure.metric.interval == "delong":
            results[measure] = _delong(models, measure, options.level)
        elif (
            is_plain
            and is_single(models[0], measure)
            and measure.metric.whole
            and measure.metric.trials
            and not measure.of_class
        ):
            results[measure] = [_mcnemar(models[0], other, measure, options.level) for other in models[1:]]
    rest = [measure for measure in measures if measure not in results]
    by_model = [_bootstrap(models[0], other, rest, options) for other in models[1:]]
    return results | {measure: [outcomes[measure] for outcomes in by_model] for measure in rest}


def _diff(baseline: Tallies, model: Tallies, measure: Measure) -> float:
    return float(model.value(measure)[0] - baseline.value(measure)[0])


def _delong(models: Sequence[Tallies], measure: Measure, level: float) -> list[Outcome]:
    index, count = models[0].class_of(measure), models[0].mass
    is_positive = (models[0].sample.label == index).view(np.uint8)
    sizes = sum_by(is_positive, count, 2)
    # A row's placement is the share of the other class above it. Turning it for positives would change no variance.
    above = list(in_parallel(lambda model: model.ranked(index, with_rows=True).others_above(), models))
    outcomes = []
    for model, own in zip(models[1:], above[1:], strict=True):
        diff, shift = _diff(models[0], model, measure), own - above[0]
        if sizes.min() < 2:
            outcomes.append(Outcome("delong", diff))
            continue
        shift -= (sum_by(is_positive, _times(shift, count), 2) / sizes).take(is_positive)
        squares = sum_by(is_positive, _times(shift**2, count), 2) / sizes[::-1] ** 2
        error = math.sqrt((squares / (sizes * (sizes - 1))).sum()) * float(np.ptp(measure.metric.range))
        if error > TOLERANCE:
            half, z = normal_quantile(level) * error, diff / error
            outcomes.append(Outcome("delong", diff, diff - half, diff + half, z, math.erfc(abs(z) / math.sqrt(2))))
        else:
            outcomes.append(without_spread("delong", diff, _same_output(models[0].sample, model.sample, measure)))
    return outcomes


def _times(values: Array, count: Array | None) -> Array:
    return values if count is None else values * count


def without_spread(test: str, diff: float, is_same_model: bool) -> Outcome:
    """With no spread to measure, an interval is a point only for a model against itself."""
    if is_same_model:
        return Outcome(test, diff, 0.0, 0.0, 0.0, 1.0)
    return Outcome(test, diff, statistic=0.0, p=1.0) if abs(diff) <= TOLERANCE else Outcome(test, diff)


def _mcnemar(baseline: Tallies, model: Tallies, measure: Measure, level: float) -> Outcome:
    from scipy.special import betainc

    label = baseline.sample.label
    cell = 2 * (label == baseline.sample.pred).view(np.uint8) + (label == model.sample.pred)
    cells = sum_by(cell, baseline.mass, 4)
    gained, lost, rows = float(cells[1]), float(cells[2]), float(cells.sum())
    fewer, more = sorted((gained, lost))
    p = 1.0 if more - fewer <= 1 else min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
    # Bonett and Price's interval adds one row of each kind, so that it holds where few rows differ.
    middle = (gained - lost) / (rows + 2)
    half = normal_quantile(level) * math.sqrt(((gained + lost + 2) / (rows + 2) - middle**2) / (rows + 2))
    middle = measure.merit(middle)
    return Outcome("mcnemar", _diff(baseline, model, measure), max(middle - half, -1), min(middle + half, 1), fewer, p)


def _bootstrap(
    baseline: Tallies, model: Tallies, measures: list[Measure], options: Inference
) -> dict[Measure, Outcome]:
    outcomes = {}
    for measure, (values, units) in resample([baseline.sample, model.sample], measures, options).items():
        diff, differences = _diff(baseline, model, measure), usable(values[1] - values[0])
        if differences is None or math.isnan(diff) or measure.metric.interval == "none":
            is_same = not math.isnan(diff) and _same_output(baseline.sample, model.sample, measure)
            outcomes[measure] = without_spread("bootstrap", diff, True) if is_same else Outcome("bootstrap", diff)
            continue
        differences[np.abs(differences) <= TOLERANCE * np.nanmax(np.abs(values))] = 0
        differing = _differing_units(baseline.sample, model.sample, measure)
        low, high = percentile_ends(differences, options.level, units)
        # No test can show more than a sign test on the rows where the models differ.
        p = min(1.0, max(percentile_p(differences, units), 2.0 ** (1 - min(differing, 1000))))
        if high > low:
            # Where nearer to 0 is better, a sure difference in the values need not be one in merit.
            gains = (
                usable(measure.merit(values[1]) - measure.merit(values[0]))
                if measure.metric.direction == "zero"
                else None
            )
            outcomes[measure] = Outcome(
                "bootstrap", diff, low, high, NAN, p, 0 if gains is None else percentile_p(gains, units)
            )
        else:
            outcomes[measure] = without_spread("bootstrap", diff, not differing)._replace(statistic=NAN, p=p)
    return outcomes


def _differing_units(one: Sample, other: Sample, measure: Measure) -> float:
    output = "pred" if measure.family in ("classes", "regression") else "score" if one.task == "binary" else "proba"
    differs = (getattr(one, output) != getattr(other, output)).reshape(len(one), -1).any(1)
    if one.cluster is not None:
        return len(np.unique(one.cluster[differs]))
    return float(_times(differs, one.count).sum())


def _same_output(one: Sample, other: Sample, measure: Measure) -> bool:
    return not _differing_units(one, other, measure)


def holm(p_values: Sequence[float]) -> list[float]:
    """A test that gave no p still counts in the family."""
    p = np.array(p_values, float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted.tolist()
