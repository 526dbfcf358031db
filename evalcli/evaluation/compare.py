"""The result of `compare` on predictions."""

from collections import Counter
from collections.abc import Callable, Sequence

from evalcli.errors import UsageError
from evalcli.evaluation.cautions import cautions
from evalcli.evaluation.comparisons import FoldDesign, compare_models, fold_design, leaders, mean_value
from evalcli.evaluation.next_step import diagnose_command
from evalcli.evaluation.settings import inference_settings, input_settings, signed, slice_settings
from evalcli.evaluation.verdict import verdict
from evalcli.gates import checking
from evalcli.gates.comparing import read_comparison
from evalcli.gates.rules import TEST_FIELDS, Rule
from evalcli.inference.scores import Scores
from evalcli.metrics.record import Measure
from evalcli.options.commands import CompareOptions
from evalcli.results.compare import CompareResult, Comparison, ModelScores
from evalcli.results.run import RunResult
from evalcli.tasks.record import PredictionSet
from evalcli.text import key_text, listed


def evaluate_compare(
    loaded: PredictionSet, measures: list[Measure], rules: Sequence[Rule], options: CompareOptions
) -> tuple[CompareResult, dict[str, Scores]]:
    measures = loaded.bound(measures)
    models = {model.name: Scores(model.predictions, measures, loaded.group_keys) for model in loaded.models}
    rounds = _rounds(loaded) if options.folds else None
    for scores in models.values():
        scores.exclude_groups(options.min_rows, options.min_positives)
    result = CompareResult(models=[], comparisons=compare_models(models, rounds, options))
    for name, scores in models.items():
        if not rounds:
            scores.add_intervals(scores.measures, options)
        values = {text: mean_value(scores, text, rounds) for text in scores.measures}
        result.models.append(
            ModelScores(name, values, scores.intervals, scores.groups(loaded.truth.positive is not None))
        )
        result.notes += ([] if rounds else cautions(scores, name)) + _on_undefined(result.models[-1], scores)
    result.leaders = leaders({it.name: it.metrics for it in result.models}, measures)
    result.notes += _on_slices_passed_over(result) + checking.notes_on(rules)
    evidence = "These items" if loaded.items else "These rows"
    result.verdict = verdict(result.comparisons, options.level, "These folds" if rounds else evidence)
    methods = [it.test for it in result.comparisons] + [
        it.method for model in result.models for it in model.intervals.values()
    ]
    resamples = any(method.startswith("bootstrap") for method in methods)
    settings = input_settings(loaded, options) | slice_settings(options) | inference_settings(options, resamples)
    signed(result, settings, loaded)
    result.gates = checking.check_gates(rules, result, gate_finder(result, models, rounds), list(models)[1:])
    result.next_command = diagnose_command(result, loaded, options)
    return result, models


def _rounds(loaded: PredictionSet) -> FoldDesign:
    repeat = loaded.columns.get("repeat")
    folds = Counter(key.get(repeat) for key in loaded.group_keys) if repeat else Counter({None: len(loaded.group_keys)})
    if len(set(folds.values())) > 1:
        raise UsageError(
            f"The repeats have from {min(folds.values())} to {max(folds.values())} folds, but need the same number."
        )
    return fold_design(len(folds), max(folds.values()), loaded.rows, loaded.distinct_ids)


def _on_undefined(model: ModelScores, scores: Scores) -> list[str]:
    notes = []
    for text in (text for text, value in model.metrics.items() if value is None):
        where = next((f" in {key_text(group.key)}" for group in model.groups if group.metrics[text] is None), "")
        notes.append(f"{text} is undefined for {model.name}{where}: {scores.measures[text].undefined}.")
    return notes


def _on_slices_passed_over(result: CompareResult) -> list[str]:
    untested = {
        it.metric: [key_text(own.key) for own in it.groups if own.p_adjusted is None] for it in result.comparisons
    }
    return [
        f"Passed over for {metric}, as too small or without a value: {listed(keys)}."
        for metric, keys in untested.items()
        if keys
    ]


def gate_finder(
    result: CompareResult | RunResult, models: dict[str, Scores], rounds: FoldDesign | None
) -> Callable[[Rule, str], checking.Finding]:
    """What a rule looks at for a model. The first of `models` is the baseline."""
    first, baseline = next(iter(models.items()))
    reference = checking.Reference(baseline.values, baseline.group_values if baseline.keys else {})
    tests = {(it.model, it.metric): it for it in result.comparisons}

    def find(rule: Rule, name: str) -> checking.Finding:
        if rule.field in TEST_FIELDS:
            itself = Comparison(first, first, rule.name, 0.0, 0.0, 0.0, "", None, 1.0, 1.0, None)
            return read_comparison(rule, tests.get((name, rule.name), itself), result.settings["level"])
        if rule.field in ("", "diff"):
            before = mean_value(baseline, rule.name, rounds) if rule.field else 0
            return checking.read_value(rule, mean_value(models[name], rule.name, rounds), before)
        return checking.read_scores(rule, models[name], reference)

    return find
