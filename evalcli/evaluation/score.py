"""The result of `score`."""

from collections.abc import Sequence

from evalcli.errors import UsageError
from evalcli.evaluation import gates, summary
from evalcli.evaluation.baseline import Baseline
from evalcli.evaluation.cautions import cautions
from evalcli.evaluation.scores import Scores, with_class_names
from evalcli.evaluation.settings import dataset_settings, inference_settings, signed
from evalcli.metrics.record import Measure
from evalcli.metrics.rules import Rule, with_gated
from evalcli.options.commands import ScoreOptions
from evalcli.reading.predictions import Dataset
from evalcli.results import ScoreResult
from evalcli.text import counted, key_text, listed


def evaluate_score(
    dataset: Dataset, asked: list[Measure], rules: Sequence[Rule], baseline: Baseline | None, options: ScoreOptions
) -> tuple[ScoreResult, Scores]:
    model = dataset.models[0]
    measures, notes = (asked, []) if asked else summary.default_measures(model, dataset.positive is not None, options)
    scores = Scores(model.sample, with_class_names(with_gated(measures, rules), dataset.classes), dataset.group_keys)
    result = ScoreResult(metrics=scores.values, thresholds=scores.thresholds, notes=notes)
    result.undefined = {text: scores.measures[text].undefined for text, value in scores.values.items() if value is None}
    result.averages = {
        text: "macro" for text, it in scores.measures.items() if it.averaging(dataset.task) != it.average
    }
    _add_classes(result, scores)
    if not asked:
        result.no_skill = summary.no_skill(scores.pooled, [scores.measures[it.text] for it in measures])
        result.per_class = summary.per_class(scores.pooled) if dataset.classes else {}
    if with_intervals := list(scores.measures) if options.ci else gates.needing_intervals(rules):
        scores.add_intervals(with_intervals, options, in_groups=options.ci)
    if scores.keys:
        _add_groups(result, scores, options)
    result.intervals = scores.intervals
    result.notes += cautions(scores) + gates.notes_on(rules)
    signed(result, dataset_settings(dataset, options) | _own_settings(scores, options), dataset)
    _add_gates(result, scores, rules, baseline)
    return result, scores


def _own_settings(scores: Scores, options: ScoreOptions) -> dict[str, object]:
    settings: dict[str, object] = {
        name: least for name in ("min_rows", "min_positives") if (least := getattr(options, name))
    }
    found = [*scores.intervals.values(), *(each[0] for each in scores.group_intervals.values())]
    return settings | (inference_settings(options, any(it.method == "bootstrap" for it in found)) if found else {})


def _add_classes(result: ScoreResult, scores: Scores) -> None:
    sample = scores.sample
    if sample.classes and sample.pred is not None:
        result.confusion = summary.confusion_of(scores.pooled)
    if sample.classes:
        counts = scores.pooled.unweighted.class_totals[0].tolist()
        result.class_counts = {name: int(count) for name, count in zip(sample.classes, counts, strict=True)}


def _add_groups(result: ScoreResult, scores: Scores, options: ScoreOptions) -> None:
    if options.min_positives and scores.sample.task != "binary":
        raise UsageError("--min-positives is for two classes. Use --min-rows.")
    scores.exclude_groups(options.min_rows, options.min_positives)
    result.groups = scores.groups()
    result.lower_is_worse = next(iter(scores.measures.values())).metric.direction == "higher"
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
    for rule in rules:
        if rule.measure:
            result.gates.append(gates.judge(rule, gates.read_scores(rule, scores, reference)))
        else:
            result.gates.append(gates.judge(rule, gates.read_fact(rule, result.rows, result.dropped)))
