"""The bootstrap. Rows are sorted once, and a resample is a vector of masses over them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import distinct_rows, with_tied_gaps
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import MANY_CLASSES, Tallies
from evalcli.inference.draws import DrawnUnits, in_batches
from evalcli.inference.unseen import UnseenRows, unseen_rows
from evalcli.metrics.families import RANKING
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference

_FEW_CLASSES = 10
_DRIFT_RESAMPLES = 200


class Resampled(NamedTuple):
    """Each has a row for each model, and a column for each resample."""

    lower: Array  # for the low end of a value, or of the last model's minus the first's
    upper: Array
    units: float  # how many rows or clusters carry the evidence


def resample(
    models: Sequence[Predictions], measures: Sequence[Measure], options: Inference
) -> dict[Measure, Resampled]:
    """One model, or two on the same draws."""
    kinds = defaultdict(list)
    for measure in measures:
        ranks_positives = measure.family is RANKING and not (measure.of_class or measure.average) and len(models) == 1
        kinds[ranks_positives, measure.family, measure.of_class, measure.metric.by_distance].append(measure)
    results: dict[Measure, Resampled] = {}
    for (ranks_positives, family, *_), alike in kinds.items():
        # With few positives, few distinct rows are then left of any number.
        can_tie = ranks_positives and not models[0].has("proba")
        distinct = distinct_rows([with_tied_gaps(models[0])] if can_tie else models, family)
        units, unseen = DrawnUnits(distinct[0]), unseen_rows(distinct, alike[0])
        ends = [(_for_low_end(it) if len(models) == 1 else it, it) for it in alike]
        if unseen:
            values, evidence = _with_unseen(unseen, ends, units, options), units.effective()
        else:
            values, evidence = _plain(distinct, ends, units, options), _fewest_units(distinct[0], units)
        for measure, (lower, upper) in zip(alike, values, strict=True):
            drifts = _drifts(distinct, measure, units, options)
            lower[-1] -= 2 * max([0, *drifts])
            upper[-1] -= 2 * min([0, *drifts])
            results[measure] = Resampled(lower, upper, evidence)
    return results


def is_mean_of_many(measure: Measure, predictions: Predictions) -> bool:
    is_mean = measure.average in ("macro", "weighted") and measure.family.tally == "confusion"
    return (is_mean or measure.metric.name == "balanced_accuracy") and len(predictions.classes) > _FEW_CLASSES


def _drifts(models: list[Predictions], measure: Measure, units: DrawnUnits, options: Inference) -> list[float]:
    """How far resamples lie above the value on average: as drawn, and with each class kept at its size.

    In a mean over many small classes, their noise cancels but their biases do not. The value is biased once and its
    resamples twice, so an end moves out by twice this, to where Efron and Tibshirani's bias correction puts it.
    Nothing tells whether the test set's class sizes were chosen, so both are allowed for.
    """
    if not is_mean_of_many(measure, models[0]):
        return []
    tallies, first, as_seen = list(map(Tallies, models)), models[0], units.masses(units.counts[None])

    def under(mass: Array) -> Array:
        return _outcome(_values([each.resampled(mass) for each in tallies], measure))

    def class_totals(mass: Array) -> Array:
        return sum_by(first.array("label"), mass, len(first.classes))[:, first.array("label")]

    def score(random: RandomState, resamples: int) -> Array:
        mass = units.masses(units.dirichlet(random, resamples, 0)[0])
        kept = [] if first.has_sets else [np.nan_to_num(mass * class_totals(as_seen) / class_totals(mass))]
        return np.array([under(it) for it in (mass, *kept)])

    drawn = in_batches(score, units.width, options.changed(resamples=_DRIFT_RESAMPLES))
    return np.nan_to_num(drawn.mean(1) - under(as_seen)).tolist()


def _for_low_end(measure: Measure) -> Measure:
    if measure.metric.floor is None:
        return measure
    return replace(measure, metric=replace(measure.metric, formula=measure.metric.floor))


def _fewest_units(distinct: Predictions, units: DrawnUnits) -> float:
    """Of two classes, the rarer one carries the evidence."""
    has_two = len(distinct.classes) == 2 and not distinct.has_sets
    sides = [distinct.array("label") == index for index in (0, 1)] if has_two else []
    return float(np.nanmin([units.effective(), *map(units.effective, sides)]))


def _values(models: list[Tallies], measure: Measure) -> Array:
    return np.array([each.value(measure)[:, 0] for each in models])


def _plain(
    models: list[Predictions], ends: list[tuple[Measure, Measure]], units: DrawnUnits, options: Inference
) -> Array:
    tallies = list(map(Tallies, models))

    def score(random: RandomState, resamples: int) -> Array:
        mass = units.masses(units.drawn(random, resamples))
        resampled = [each.resampled(mass) for each in tallies]
        return np.array([[_values(resampled, measure) for measure in pair] for pair in ends])

    return in_batches(score, _shared(units.width, models[0]), options)


def _with_unseen(
    unseen: UnseenRows, ends: list[tuple[Measure, Measure]], units: DrawnUnits, options: Inference
) -> Array:
    tallies, choices = list(map(Tallies, unseen.models)), np.diag(unseen.masses)

    def with_row(seen: Array, row: int, counts: Array) -> list[Tallies]:
        mass = np.hstack([seen, counts[:, None] * choices[row]])
        return [each.resampled(mass) for each in tallies]

    as_seen, measures = units.masses(units.counts[None]), [measure for _, measure in ends]
    tried = (with_row(as_seen, row, np.ones(1)) for row in range(len(choices)))
    effects = np.array([[_outcome(_values(models, measure))[0] for measure in measures] for models in tried])
    worst, best = (np.nan_to_num(sign * effects, nan=np.inf).argmin(0).tolist() for sign in (1, -1))

    def score(random: RandomState, resamples: int) -> Array:
        counts, more = units.dirichlet(random, resamples, unseen.prior)
        seen = units.masses(counts)
        resampled = {row: with_row(seen, row, more) for row in {*worst, *best}}
        rows = zip(ends, worst, best, strict=True)
        return np.array([[_values(resampled[i], low), _values(resampled[j], high)] for (low, high), i, j in rows])

    first = unseen.models[0]
    return in_batches(score, _shared(max(first.size, len(first.classes)), first), options)


def _shared(width: int, predictions: Predictions) -> int:
    """Each class is ranked on its own, so with many of them, larger batches share out the cost of each call."""
    if not predictions.has("proba"):
        return width
    return max(width // min(max(len(predictions.classes) // MANY_CLASSES, 1), 16), 1)


def _outcome(values: Array) -> Array:
    return values[0] if len(values) == 1 else values[1] - values[0]
