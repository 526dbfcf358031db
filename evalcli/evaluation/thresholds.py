"""Metrics at many thresholds, and the search for the best one."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property, partial

import numpy as np

from evalcli.arrays import Array, chunks, map_chunks, sort_in_place
from evalcli.engine.tallies import Tallies
from evalcli.gates.rules import INTERVAL_FIELDS, Rule
from evalcli.inference.formulas import level_for_a_search, share_and_trials, wilson
from evalcli.metrics.families import CLASSES
from evalcli.metrics.ranking import MONOTONE, NEEDS_AN_ALARM, TOLERANCE
from evalcli.metrics.record import Measure
from evalcli.metrics.tallies import ConfusionCounts
from evalcli.options.commands import SweepOptions
from evalcli.parallel import in_parallel
from evalcli.results import LongTable

_Batch = Callable[[], tuple[Array, ConfusionCounts]]


def is_swept(measure: Measure) -> bool:
    return measure.family is CLASSES and not (measure.average or measure.of_class)


class ThresholdSearch:
    """Thresholds run from high to low here, as the ranked tally has them. Only tables have the user's sign."""

    def __init__(self, tallies: Tallies, level: float = 0.95) -> None:
        self.tallies, self.level = tallies, level
        self.ranked, self.sign = tallies.ranked(), tallies.predictions.sign

    @cached_property
    def _all_scores(self) -> Array:
        ranking = self.ranked.ranking
        keys = np.concatenate([ranking.hits.keys, ranking.misses.keys])
        sort_in_place(keys)
        is_new = np.append(True, keys[1:] != keys[:-1])
        distinct = keys if is_new.all() else keys[is_new]
        return np.subtract(0.0, distinct, out=distinct)

    def grid(self, options: SweepOptions) -> Array:
        if options.all:
            return self._all_scores
        if options.thresholds:
            return np.unique(np.multiply(options.thresholds, self.sign))[::-1]
        steps = np.array([float(options.step * Decimal(place)) for place in range(int(1 / options.step) + 1)])
        lowest, highest = sorted(self.sign * it for it in self.ranked.score_range)
        if lowest >= 0 and highest <= 1 and not options.logits:
            return np.sort(self.sign * steps)[::-1]
        return np.unique(self._quantiles(steps))[::-1]

    def _quantiles(self, shares: Array) -> Array:
        """For each share, the lowest score that has that much of the mass at or below it."""
        scores = self._all_scores
        low, high = np.zeros(len(shares), np.intp), np.full(len(shares), len(scores) - 1)
        most_above = (1 - shares[::-1] + TOLERANCE) * (self.ranked.positives + self.ranked.negatives)
        while (low < high).any():
            middle = (low + high + 1) // 2
            fits = self.ranked.at(scores[np.maximum(middle - 1, 0)]).predicted <= most_above
            low, high = np.where(fits, middle, low), np.where(fits | (low == high), high, middle - 1)
        return scores[low]

    def table(self, thresholds: Array, measures: list[Measure]) -> LongTable:
        whole = not self.tallies.predictions.has("weight")
        columns = {
            it.text: np.empty(len(thresholds), np.int64 if it.metric.is_count and whole else float) for it in measures
        }

        def fill(rows: slice) -> None:
            counts = self.ranked.at(thresholds[rows])
            for measure in measures:
                columns[measure.text][:: -self.sign][rows] = measure.formula(counts)

        map_chunks(fill, len(thresholds))
        return LongTable({"threshold": self.sign * thresholds[:: -self.sign] + 0.0} | columns)

    def best(self, goal: Measure, constraints: Sequence[Rule]) -> float | None:
        """Ties go to the highest threshold."""

        def judged(batch: _Batch) -> tuple[Array, Array]:
            thresholds, counts = batch()
            merit = goal.merit(goal.formula(counts))
            for rule in constraints:
                merit = np.where(rule.holds(self.reading(rule, counts, thresholds)), merit, np.nan)
            return thresholds, merit

        batches = self._candidates(goal, constraints)
        tops = np.array(list(in_parallel(lambda batch: np.fmax.reduce(judged(batch)[1], initial=np.nan), batches)))
        if np.isnan(top := np.fmax.reduce(tops)):
            return None
        enough = top - TOLERANCE * abs(top)
        thresholds, merit = judged(batches[(tops >= enough).argmax()])
        return float(thresholds[(merit >= enough).argmax()]) + 0.0

    def _candidates(self, goal: Measure, constraints: Sequence[Rule]) -> list[_Batch]:
        """Lowering the threshold to a negative's score only adds false positives. So the positives' scores and the
        highest score are enough, unless a constraint asks for a metric to be bad or rests on an interval."""

        def at(thresholds: Array) -> tuple[Array, ConfusionCounts]:
            return thresholds, self.ranked.at(thresholds)

        names = {it.metric.name for it in (goal, *(rule.measure for rule in constraints)) if it}
        if NEEDS_AN_ALARM not in names and all(
            not it.field and it.measure and it.is_floor == (it.measure.metric.direction == "higher")
            for it in constraints
        ):
            steps = [partial(self.ranked.at_cut, cut) for cut in self.ranked.ranking.cuts]
            return [partial(at, np.array([self.ranked.score_range[1]])), *steps]
        scores = self._all_scores
        return [partial(at, scores[rows]) for rows in chunks(len(scores))]

    def level_for(self, measure: Measure) -> float:
        """A bound must hold at whichever threshold the search picks. For a metric that only ever rises or falls with
        the threshold, it can be wrong only if it is so at one threshold, where the truth crosses it."""
        if measure.family is not CLASSES or measure.metric.name in MONOTONE:
            return self.level
        return level_for_a_search(self.level, self.tallies.unweighted.totals[0], len(self._all_scores))

    def reading(self, rule: Rule, counts: ConfusionCounts, thresholds: Array) -> Array:
        assert rule.measure is not None
        if not rule.field:
            return rule.measure.formula(counts)
        squared = self.tallies.squared
        in_squares = counts if squared is self.tallies else squared.ranked().at(thresholds)
        share, trials = share_and_trials(rule.measure, counts, in_squares)
        # Without the continuity correction, the first row or two could certify a low bound.
        share = np.clip(share + (-0.5 if rule.field == "low" else 0.5) / trials, 0, 1)
        return wilson(share, trials, self.level_for(rule.measure))[INTERVAL_FIELDS.index(rule.field)]
