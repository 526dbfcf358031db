"""The result of `run`: comparing the trained models, and naming the winner and what to expect of it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.evaluation import summary
from evalcli.evaluation.cautions import on_few_clusters
from evalcli.evaluation.compare import gate_finder
from evalcli.evaluation.comparisons import FoldDesign, compare_models, fold_design, leaders, mean_value
from evalcli.evaluation.judge import Judge
from evalcli.evaluation.settings import inference_settings, signed
from evalcli.evaluation.verdict import verdict
from evalcli.gates import checking
from evalcli.gates.rules import WORDS, Rule
from evalcli.inference.scores import Scores
from evalcli.inference.selection import expected_of_best
from evalcli.metrics.families import PAIRS, RANKING
from evalcli.metrics.record import Measure
from evalcli.models.training import Trained
from evalcli.models.training_table import TrainingTable
from evalcli.options.commands import RunOptions
from evalcli.results import MetricValues, as_json_value, number
from evalcli.results.run import RunResult, TrainedModel
from evalcli.splitting.schemes import scheme_settings
from evalcli.splitting.split import Round
from evalcli.text import rounded


def is_one_test_set(options: RunOptions) -> bool:
    """Whether each row is tested at most once, and the results are pooled rather than averaged over rounds."""
    return options.loo or not (options.kfold or options.repeats > 1 or (options.bootstrap or 0) > 1)


def evaluate_run(
    judge: Judge,
    trained: dict[str, Trained],
    rounds: list[Round],
    groups: Array | None,
    rules: Sequence[Rule],
    options: RunOptions,
) -> RunResult:
    rows = next(iter(trained.values())).tested_rows
    design = None if is_one_test_set(options) else _design(rounds, rows)
    held = {name: judge.held_out(name, own.tests) for name, own in trained.items()}
    if not design:
        held = {name: _pooled(it, None if groups is None else groups[rows]) for name, it in held.items()}
    measures, keys = judge.measures_for(list(held.values())), [{"round": each.name} for each in rounds if design]
    models = {name: Scores(predictions, measures, keys) for name, predictions in held.items()}
    listed = [_listed(name, scores, trained[name], design) for name, scores in models.items()]
    candidates = _candidates(listed, measures[0])
    if options.validation and len(candidates) > 1:
        winner, expected = _chosen_on_validation(candidates, trained, models, measures[0])
    else:
        winner, expected = _chosen_on_tests(
            candidates, held, measures, rows if groups is None else groups[rows], options
        )
    comparisons = compare_models(models, design, options)
    result = RunResult(models=listed, comparisons=comparisons, winner=winner.name, winner_test=expected)
    result.rows, result.dropped = len(judge.training.label.values), judge.training.dropped
    result.leaders = leaders({it.name: it.test for it in listed}, measures)
    result.no_skill = _no_skill(judge.training, models[winner.name])
    result.estimate = _estimate(options, len(rounds))
    result.notes = _notes(result, measures, options) + on_few_clusters(models[winner.name])
    result.verdict = _verdict(result, winner, measures[0].text, design, options)
    signed(result, _settings(judge.training, result, options))
    _add_gates(result, winner, models, design, rules, options)
    return result


def _design(rounds: list[Round], rows: Array) -> FoldDesign:
    repeats = len({each.repeat for each in rounds})
    return fold_design(repeats, len(rounds) // repeats, len(rows), len(np.unique(rows)))


def _pooled(predictions: Predictions, clusters: Array | None) -> Predictions:
    return predictions.pooled() if clusters is None else predictions.pooled().with_columns(cluster=pl.Series(clusters))


def _listed(name: str, scores: Scores, own: Trained, design: FoldDesign | None) -> TrainedModel:
    return TrainedModel(
        name,
        {text: number(np.array([it.train[text] for it in own.trials], float).mean()) for text in scores.measures},
        {text: mean_value(scores, text, design) for text in scores.measures},
        {text: scores.across(text).std for text in scores.measures} if design else {},
        as_json_value(own.final.params),
        own.final.threshold,
    )


def _candidates(models: list[TrainedModel], first: Measure) -> list[TrainedModel]:
    if not (defined := [model for model in models if model.test[first.text] is not None]):
        raise UsageError(
            f"No winner can be chosen: {first.text} is undefined for every model in some round ({first.undefined}). "
            "Use fewer folds, or put another metric first."
        )
    return defined


def _chosen_on_tests(
    models: list[TrainedModel], held: dict[str, Predictions], measures: list[Measure], unit: Array, options: RunOptions
) -> tuple[TrainedModel, MetricValues]:
    """In a tie, the earlier."""
    winner = max(models, key=lambda model: measures[0].merit(model.test[measures[0].text]))
    if len(models) == 1:
        return winner, dict(winner.test)
    reported = np.array([list(model.test.values()) for model in models], float)
    expected = expected_of_best([held[model.name] for model in models], reported, measures, unit, options)
    values: MetricValues = {}
    for measure, value in zip(measures, expected.tolist(), strict=True):
        own = winner.test[measure.text]
        is_same = own is None or np.isclose(value, own, rtol=1e-9, atol=0)
        # Resampling noise must not add to the flattery.
        if is_same or (measure is measures[0] and measure.merit(value) > measure.merit(own)):
            values[measure.text] = own
        else:
            values[measure.text] = number(np.clip(value, *measure.metric.range))
    return winner, values


def _chosen_on_validation(
    models: list[TrainedModel], trained: dict[str, Trained], scores: dict[str, Scores], first: Measure
) -> tuple[TrainedModel, MetricValues]:
    """One round's validation rows are another's test rows, so each round is scored on a choice of its own."""
    merits = np.array([[trial.validation[first.text] for trial in trained[it.name].trials] for it in models], float)
    if np.isnan(merits).all(0).any():
        raise UsageError(
            f"No winner can be chosen: {first.text} is undefined on a validation part ({first.undefined})."
        )
    merits = np.nan_to_num(first.merit(merits), nan=-np.inf)
    chosen = [scores[models[place].name] for place in merits.argmax(0)]
    expected = dict(chosen[0].values)
    if len(chosen) > 1:
        expected = {
            text: number(np.mean([own.group_values[text][each] for each, own in enumerate(chosen)]))
            for text in expected
        }
    return models[merits.mean(1).argmax()], expected


def _no_skill(training: TrainingTable, scores: Scores) -> MetricValues:
    blind = training.task.blind_models(scores.pooled)
    measures = [it for it in scores.measures.values() if it.family in blind and not (it.metric.is_count or it.at)]
    return summary.no_skill(blind, measures)


def _add_gates(
    result: RunResult,
    winner: TrainedModel,
    models: dict[str, Scores],
    design: FoldDesign | None,
    rules: Sequence[Rule],
    options: RunOptions,
) -> None:
    """Whatever a rule looks at moves as the winner's value does to `winner_test`. A p-value is adjusted already."""
    models[winner.name].add_intervals(checking.needing_intervals(rules), options)
    as_tested = gate_finder(result, models, design)

    def find(rule: Rule, name: str) -> checking.Finding:
        found, own, expected = as_tested(rule, name), winner.test[rule.name], result.winner_test[rule.name]
        is_against_itself = rule.field.startswith("diff") and winner is result.models[0]
        if found.value is None or own is None or own == expected or is_against_itself or rule.field in ("p", *WORDS):
            return found
        return found._replace(value=None if expected is None else expected + (found.value - own))

    result.gates = checking.check_gates(rules, result, find, [winner.name])


def _estimate(options: RunOptions, rounds: int) -> str:
    if options.bootstrap:
        return f"Out-of-bag estimate: means over {rounds:,} bootstrap samples"
    if options.loo:
        return f"Leave one out: test results pooled over {rounds:,} rounds"
    return f"Means over {rounds:,} rounds" if rounds > 1 else "One hold-out split"


def _notes(result: RunResult, measures: list[Measure], options: RunOptions) -> list[str]:
    notes = [
        f"{it.text} is undefined for {model.name} in some round: {it.undefined}."
        for model in result.models
        for it in measures
        if model.test[it.text] is None
    ]
    if options.loo and any(measure.family in (RANKING, PAIRS) for measure in measures):
        notes.append("An AUC pooled under leave-one-out is biased low: leaving a row out moves the model away from it.")
    return notes


def _verdict(
    result: RunResult, winner: TrainedModel, metric: str, design: FoldDesign | None, options: RunOptions
) -> str:
    expected, own = (rounded(values[metric] or 0) for values in (result.winner_test, winner.test))
    headline = f"Winner: {winner.name}, with {metric} {expected}"
    if options.validation and len(result.models) > 1:
        headline = f"Winner on the validation rows: {winner.name}, with {metric} {expected} on the test rows"
    elif expected != own:
        headline += f" to expect; being the best of {len(result.models)} flatters its {own}"
    tests = [it for it in result.comparisons if it.metric == metric]
    shown = [it for it in tests if it.model == winner.name] or sorted(tests, key=lambda it: -(it.p or 0))[:1]
    evidence = "These rounds" if design else "These rows"
    return f"{headline}. {verdict(shown, options.level, evidence)}" if shown else f"{headline}."


def _settings(training: TrainingTable, result: RunResult, options: RunOptions) -> dict[str, object]:
    settings = training.settings()
    settings["columns"] |= {role: name for role in ("group", "time") if (name := getattr(options, role))}
    if options.threshold:
        settings["threshold"] = options.threshold[0] if len(options.threshold) == 1 else list(options.threshold)
    resamples = len(result.models) > 1 and (not options.validation or is_one_test_set(options))
    return settings | scheme_settings(options) | inference_settings(options, resamples)
