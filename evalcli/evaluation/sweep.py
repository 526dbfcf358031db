"""The result of `sweep`: metrics at many thresholds, and the best threshold."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from evalcli.arrays import Array, chunks, each_chunk
from evalcli.engine.tallies import Tallies
from evalcli.evaluation import gates
from evalcli.evaluation.scores import Scores, reported, with_class_names
from evalcli.evaluation.settings import dataset_settings, signed
from evalcli.inference.intervals import wilson_ends
from evalcli.metrics.ranking import TOLERANCE, auc, bep
from evalcli.metrics.record import Measure
from evalcli.metrics.rules import Rule, with_gated
from evalcli.metrics.tallies import Confusion
from evalcli.options.commands import SweepOptions
from evalcli.parallel import in_parallel
from evalcli.reading.predictions import Dataset
from evalcli.results import Columns, SweepResult, Values, number

_Batch = Callable[[], tuple[Array, Confusion]]
_FLATTERY = "A threshold chosen on these rows flatters them. Confirm it on other rows, with `score --threshold`."


def evaluate_sweep(
    dataset: Dataset,
    measures: list[Measure],
    goal: Measure,
    constraints: Sequence[Rule],
    rules: Sequence[Rule],
    options: SweepOptions,
) -> SweepResult:
    sample = dataset.models[0].sample
    sweep = _Sweep(Tallies.of(sample), options.level)
    threshold = sweep.best(goal, constraints)
    result = SweepResult(
        table=sweep.table(sweep.grid(options), measures), best=None, break_even=number(bep(sweep.ranked)[0])
    )
    if threshold is not None:
        row = sweep.table(np.array([threshold]), measures)
        best: Values = {it.text: reported(it, row[it.text][0]) for it in measures}
        result.best = {"threshold": threshold} | best
        result.notes.append(_FLATTERY)
    elif not constraints:
        result.notes.append(f"{goal.text} is undefined at every threshold: {goal.undefined}.")
    if auc(sweep.ranked)[0] < 0.5:
        result.notes.append("The AUC is under 0.5. Check --positive and --score.")
    signed(
        result,
        dataset_settings(dataset, options) | {"best": goal.text, "subject_to": list(options.subject_to)},
        dataset,
    )
    _add_gates(result, dataset, threshold, [*constraints, *rules], options)
    return result


def _add_gates(
    result: SweepResult, dataset: Dataset, threshold: float | None, rules: list[Rule], options: SweepOptions
) -> None:
    scores = None
    if threshold is not None and rules:
        measures = with_class_names(with_gated([], rules), dataset.classes)
        scores = Scores(dataset.models[0].sample.at_threshold(threshold), measures)
        scores.add_intervals(gates.needing_intervals(rules), options)
    for rule in rules:
        if rule.measure is None:
            reading = gates.read_fact(rule, result.rows, result.dropped)
        else:
            reading = (
                gates.read_scores(rule, scores) if scores else gates.Reading(None, reason="no threshold qualifies")
            )
        result.gates.append(gates.judge(rule, reading))


class _Sweep:
    """Thresholds run from high to low here, as the ranked tally has them."""

    def __init__(self, tallies: Tallies, level: float) -> None:
        self.tallies, self.level = tallies, level
        self.ranked = tallies.ranked(tallies.sample.positive)

    def _all_scores(self) -> Array:
        ranking = self.ranked.ranking
        keys = np.concatenate([ranking.hits.keys, ranking.misses.keys])
        keys.sort()
        return 0.0 - keys.compress(np.append(True, keys[1:] != keys[:-1]))

    def grid(self, options: SweepOptions) -> Array:
        if options.all:
            return self._all_scores()
        if options.thresholds:
            return np.unique(options.thresholds)[::-1]
        steps = np.array([float(options.step * Decimal(place)) for place in range(int(1 / options.step) + 1)])
        lowest, highest = self.ranked.score_range
        if lowest >= 0 and highest <= 1 and not options.logits:
            return steps[::-1]
        return np.unique(self._quantiles(steps))[::-1]

    def _quantiles(self, shares: Array) -> Array:
        """For each share, the lowest score that has that much of the mass at or below it."""
        scores = self._all_scores()
        low, high = np.zeros(len(shares), np.intp), np.full(len(shares), len(scores) - 1)
        most_above = (1 - shares[::-1] + TOLERANCE) * (self.ranked.positives + self.ranked.negatives)
        while (low < high).any():
            middle = (low + high + 1) // 2
            fits = self.ranked.at(scores[np.maximum(middle - 1, 0)]).predicted <= most_above
            low, high = np.where(fits, middle, low), np.where(fits | (low == high), high, middle - 1)
        return scores[low]

    def table(self, thresholds: Array, measures: list[Measure]) -> Columns:
        whole = self.tallies.sample.weight is None
        columns = {
            it.text: np.empty(len(thresholds), np.int64 if it.metric.is_count and whole else float) for it in measures
        }

        def fill(rows: slice) -> None:
            counts = self.ranked.at(thresholds[rows])
            for measure in measures:
                columns[measure.text][::-1][rows] = measure.formula(counts)

        each_chunk(fill, len(thresholds))
        return Columns({"threshold": thresholds[::-1] + 0.0} | columns)

    def best(self, goal: Measure, constraints: Sequence[Rule]) -> float | None:
        """Ties go to the highest threshold."""

        def judged(batch: _Batch) -> tuple[Array, Array]:
            thresholds, counts = batch()
            merit = goal.merit(goal.formula(counts))
            for rule in constraints:
                merit = np.where(rule.holds(self._reading(rule, counts, thresholds)), merit, np.nan)
            return thresholds, merit

        batches = self._candidates(constraints)
        tops = np.array(list(in_parallel(lambda batch: np.fmax.reduce(judged(batch)[1], initial=np.nan), batches)))
        if np.isnan(top := np.fmax.reduce(tops)):
            return None
        enough = top - TOLERANCE * abs(top)
        thresholds, merit = judged(batches[(tops >= enough).argmax()])
        return float(thresholds[(merit >= enough).argmax()]) + 0.0

    def _candidates(self, constraints: Sequence[Rule]) -> list[_Batch]:
        """Lowering the threshold to a negative's score only adds false positives. So the positives' scores and the
        highest score are enough, unless a constraint asks for a metric to be bad or rests on an interval."""

        def at(thresholds: Array) -> tuple[Array, Confusion]:
            return thresholds, self.ranked.at(thresholds)

        if all(
            not it.field and it.measure and it.is_floor == (it.measure.metric.direction == "higher")
            for it in constraints
        ):
            steps = [partial(self.ranked.at_cut, cut) for cut in self.ranked.ranking.cuts]
            return [partial(at, np.array([self.ranked.score_range[1]])), *steps]
        scores = self._all_scores()
        return [partial(at, scores[rows]) for rows in chunks(len(scores))]

    def _reading(self, rule: Rule, counts: Confusion, thresholds: Array) -> Array:
        assert rule.measure is not None
        if not rule.field:
            return rule.measure.formula(counts)
        squared = self.tallies.squared
        in_squares = counts if squared is self.tallies else squared.ranked(squared.sample.positive).at(thresholds)
        return wilson_ends(rule.measure, counts, in_squares, self.level)[rule.field == "high"]
