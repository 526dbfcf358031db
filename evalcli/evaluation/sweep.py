"""The result of `sweep`: metrics at many thresholds, and the best threshold."""

from collections.abc import Sequence

import numpy as np

from evalcli.engine.tallies import Tallies
from evalcli.evaluation.settings import input_settings, signed
from evalcli.evaluation.thresholds import ThresholdSearch, is_swept
from evalcli.gates import checking
from evalcli.gates.rules import Rule, with_gated
from evalcli.inference.scores import Scores, reported
from evalcli.metrics.ranking import auc, bep
from evalcli.metrics.record import Measure
from evalcli.options.commands import SweepOptions
from evalcli.results import MetricValues, number
from evalcli.results.sweep import SweepResult
from evalcli.tasks.record import PredictionSet

_FLATTERY = "A threshold chosen on these rows flatters them. Confirm it on other rows, with `score --threshold`."


def evaluate_sweep(
    loaded: PredictionSet,
    measures: list[Measure],
    goal: Measure,
    constraints: Sequence[Rule],
    rules: Sequence[Rule],
    options: SweepOptions,
) -> SweepResult:
    sweep = ThresholdSearch(Tallies(loaded.models[0].predictions), options.level)
    threshold = sweep.best(goal, constraints)
    result = SweepResult(
        table=sweep.table(sweep.grid(options), measures), best=None, break_even=number(bep(sweep.ranked)[0])
    )
    result.shares, result.plot = [it.text for it in measures if it.metric.range == (0, 1)], options.plot
    if threshold is not None:
        row = sweep.table(np.array([threshold]), measures)
        best: MetricValues = {it.text: reported(it, row[it.text][0]) for it in measures}
        result.best = {"threshold": sweep.sign * threshold + 0.0} | best
        result.notes.append(_FLATTERY)
    elif not constraints:
        result.notes.append(f"{goal.text} is undefined at every threshold: {goal.undefined}.")
    if auc(sweep.ranked)[0] < 0.5:
        result.notes.append("The AUC is under 0.5. Check --positive and --score.")
    signed(
        result,
        input_settings(loaded, options) | {"best": goal.text, "subject_to": list(options.subject_to)},
        loaded,
    )
    _add_gates(result, loaded, sweep, threshold, [*constraints, *rules], options)
    return result


def _add_gates(
    result: SweepResult,
    loaded: PredictionSet,
    sweep: ThresholdSearch,
    threshold: float | None,
    rules: list[Rule],
    options: SweepOptions,
) -> None:
    def find(rule: Rule, _: str) -> checking.Finding:
        if threshold is None:
            return checking.Finding(None, reason="no threshold qualifies")
        (measure,), at = loaded.bound(with_gated([], [rule])), np.array([threshold])
        if rule.field and has_formula_for_bounds(measure, options):
            return checking.read_value(rule, number(sweep.reading(rule, sweep.ranked.at(at), at)[0]))
        scores = Scores(loaded.models[0].predictions.at_threshold(sweep.sign * threshold), [measure])
        if rule.field:
            scores.add_intervals([rule.name], options.changed(level=sweep.level_for(measure)))
        return checking.read_scores(rule, scores)

    result.gates = checking.check_gates(rules, result, find)


def has_formula_for_bounds(measure: Measure, options: SweepOptions) -> bool:
    return (
        is_swept(measure) and bool(measure.metric.trials) and not options.cluster and options.ci_method != "bootstrap"
    )
