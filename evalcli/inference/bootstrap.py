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
from evalcli.engine.tallies import Tallies
from evalcli.inference.draws import DrawnUnits, in_batches
from evalcli.inference.unseen import UnseenRows, unseen_rows
from evalcli.metrics.families import RANKING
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
        units, unseen = DrawnUnits(distinct[0]), unseen_rows(distinct, alike[0])
        ends = [(_for_low_end(it) if len(models) == 1 else it, it) for it in alike]
        if unseen:
            values, evidence = _with_unseen(unseen, ends, units, options), units.effective()
        else:
            values, evidence = _plain(distinct, ends, units, options), _fewest_units(distinct[0], units)
        results |= {it: Resampled(lower, upper, evidence) for it, (lower, upper) in zip(alike, values, strict=True)}
    return results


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

    return in_batches(score, units.width, options)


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

    return in_batches(score, max(unseen.models[0].size, len(unseen.models[0].classes)), options)


def _outcome(values: Array) -> Array:
    return values[0] if len(values) == 1 else values[1] - values[0]
