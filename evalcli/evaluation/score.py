"""The result of `score`."""

from collections.abc import Sequence

import numpy as np

from evalcli.evaluation import summary
from evalcli.evaluation.cautions import cautions
from evalcli.evaluation.settings import inference_settings, input_settings, signed, slice_settings
from evalcli.gates import checking
from evalcli.gates.baseline import Baseline
from evalcli.gates.rules import Rule, with_gated
from evalcli.inference.scores import Scores
from evalcli.metrics.names import parse_measures
from evalcli.metrics.record import Measure
from evalcli.options.commands import ScoreOptions
from evalcli.results.score import ScoreResult
from evalcli.tasks.record import PredictionSet
from evalcli.text import counted, key_text, listed


def evaluate_score(
    loaded: PredictionSet, asked: list[Measure], rules: Sequence[Rule], baseline: Baseline | None, options: ScoreOptions
) -> tuple[ScoreResult, Scores]:
    model = loaded.models[0]
    names, notes = ([], []) if asked else loaded.task.summary_metrics(model, loaded.truth)
    measures = with_gated(asked or parse_measures(names, options), rules)
    scores = Scores(model.predictions, loaded.bound(measures), loaded.group_keys)
    result = ScoreResult(metrics=scores.values, thresholds=scores.thresholds, notes=notes)
    result.undefined = {text: scores.measures[text].undefined for text, value in scores.values.items() if value is None}
    result.averages = {it.text: "macro" for it in measures if scores.measures[it.text].average and not it.average}
    _add_classes(result, scores)
    if not asked:
        result.no_skill = summary.no_skill(
            loaded.task.blind_models(scores.pooled), [scores.measures[it] for it in names]
        )
        result.per_class = summary.per_class(scores.pooled) if loaded.truth.classes else {}
    if with_intervals := list(scores.measures) if options.ci else checking.needing_intervals(rules):
        scores.add_intervals(with_intervals, options, in_groups=options.ci)
    if scores.keys:
        _add_groups(result, scores, loaded.truth.positive is not None, options)
    result.intervals = scores.intervals
    result.notes += cautions(scores) + checking.notes_on(rules)
    signed(result, input_settings(loaded, options) | _own_settings(scores, options), loaded)
    _add_gates(result, scores, rules, baseline)
    return result, scores


def _own_settings(scores: Scores, options: ScoreOptions) -> dict[str, object]:
    settings = slice_settings(options)
    found = [*scores.intervals.values(), *(each[0] for each in scores.group_intervals.values())]
    return settings | (
        inference_settings(options, any(it.method.startswith("bootstrap") for it in found)) if found else {}
    )


def _add_classes(result: ScoreResult, scores: Scores) -> None:
    classes, result.has_tags = scores.predictions.classes, scores.predictions.has_sets
    if classes and scores.predictions.has("pred") and not result.has_tags:
        result.confusion = summary.confusion_of(scores.pooled)
    if classes:
        counts = scores.pooled.unweighted.class_totals[0].tolist()
        result.class_counts = {name: int(count) for name, count in zip(classes, counts, strict=True)}


def _add_groups(result: ScoreResult, scores: Scores, has_positive: bool, options: ScoreOptions) -> None:
    scores.exclude_groups(options.min_rows, options.min_positives)
    result.groups = scores.groups(has_positive)
    text, first = next(iter(scores.measures.items()))
    result.worst_groups = np.argsort(
        np.where(scores.included, first.merit(scores.group_values[text]), np.nan), kind="stable"
    ).tolist()
    result.across = {text: scores.across(text) for text in scores.measures}
    result.excluded = [group.key for group in result.groups if group.excluded]
    if result.excluded:
        result.notes.append(f"Left out of the summary across groups: {listed(map(key_text, result.excluded))}.")
    for text, across in result.across.items():
        if across.mean is None and (
            undefined := [it for it in result.groups if it.metrics[text] is None and not it.excluded]
        ):
            result.notes.append(
                f"{text} has no summary across groups: in {counted(len(undefined), 'group')}, such as "
                f"{key_text(undefined[0].key)}, {scores.measures[text].undefined}. See --min-rows and --min-positives."
            )


def _add_gates(result: ScoreResult, scores: Scores, rules: Sequence[Rule], baseline: Baseline | None) -> None:
    reference = None
    if baseline:
        baseline.check(result)
        reference = baseline.reference(scores)
        result.baseline = reference.pooled
    result.gates = checking.check_gates(rules, result, lambda rule, _: checking.read_scores(rule, scores, reference))
