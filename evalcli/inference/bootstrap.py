"""The bootstrap. Rows are sorted once, and a resample is a vector of masses over them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import distinct_rows, with_binned_weights, with_tied_gaps
from evalcli.engine.tallies import Tallies
from evalcli.inference.draws import MANY_UNITS, DrawnUnits, in_batches, outcomes, shared_width, values_under
from evalcli.inference.drift import drifts
from evalcli.inference.unseen import UnseenRows, unseen_rows
from evalcli.metrics.families import CLASSES, RANKING
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference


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
        if family is CLASSES and _has_many_weights(distinct[0]):
            distinct = with_binned_weights(distinct)
        units, unseen = DrawnUnits(distinct[0]), unseen_rows(distinct, alike[0])
        ends = [(_for_low_end(it) if len(models) == 1 else it, it) for it in alike]
        if unseen:
            values, evidence = _with_unseen(unseen, ends, units, options), units.effective()
        else:
            values, evidence = _plain(distinct, ends, units, options), _fewest_units(distinct[0], units)
        drifted = drifts(distinct, alike, units, options)
        for measure, (lower, upper) in zip(alike, values, strict=True):
            lower[-1] -= 2 * max([0, *drifted.get(measure, ())])
            upper[-1] -= 2 * min([0, *drifted.get(measure, ())])
            results[measure] = Resampled(lower, upper, evidence)
    return results


def _has_many_weights(distinct: Predictions) -> bool:
    return distinct.has("weight") and not distinct.has("cluster") and distinct.size > MANY_UNITS


def _for_low_end(measure: Measure) -> Measure:
    if measure.metric.floor is None:
        return measure
    return replace(measure, metric=replace(measure.metric, formula=measure.metric.floor))


def _fewest_units(distinct: Predictions, units: DrawnUnits) -> float:
    """Of two classes, the rarer one carries the evidence."""
    has_two = len(distinct.classes) == 2 and not distinct.has_sets
    sides = [distinct.array("label") == index for index in (0, 1)] if has_two else []
    return float(np.nanmin([units.effective(), *map(units.effective, sides)]))


def _plain(
    models: list[Predictions], ends: list[tuple[Measure, Measure]], units: DrawnUnits, options: Inference
) -> Array:
    tallies, measures = list(map(Tallies, models)), list(chain(*ends))

    def score(random: RandomState, resamples: int) -> Array:
        values = values_under(tallies, units.masses(units.drawn(random, resamples)), measures)
        return values.reshape(len(ends), 2, *values.shape[1:])

    return in_batches(score, shared_width(units.width, models[0]), options)


def _with_unseen(
    unseen: UnseenRows, ends: list[tuple[Measure, Measure]], units: DrawnUnits, options: Inference
) -> Array:
    tallies, choices = list(map(Tallies, unseen.models)), np.diag(unseen.masses)
    as_seen, measures = units.masses(units.counts[None]), [measure for _, measure in ends]
    effects = np.hstack([outcomes(tallies, np.hstack([as_seen, row[None]]), measures) for row in choices])
    worst, best = (np.nan_to_num(sign * effects, nan=np.inf).argmin(1).tolist() for sign in (1, -1))
    wanted = defaultdict(list)
    for place, (pair, rows) in enumerate(zip(ends, zip(worst, best, strict=True), strict=True)):
        for end, row in enumerate(rows):
            wanted[row].append((place, end, pair[end]))

    def score(random: RandomState, resamples: int) -> Array:
        counts, more = units.dirichlet(random, resamples, unseen.prior)
        seen, values = units.masses(counts), np.empty((len(ends), 2, len(tallies), resamples))
        for row, own in wanted.items():
            places, sides, measures = zip(*own, strict=True)
            values[places, sides] = values_under(tallies, np.hstack([seen, more[:, None] * choices[row]]), measures)
        return values

    first = unseen.models[0]
    return in_batches(score, shared_width(max(first.size, len(first.classes)), first), options)
