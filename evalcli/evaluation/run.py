"""The result of `run`: scoring what the models predict, comparing them, and naming the winner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.evaluation.compare import comparison_gates
from evalcli.evaluation.comparisons import FoldDesign, compare_models, fold_design, mean_value
from evalcli.evaluation.settings import inference_settings, signed
from evalcli.evaluation.verdict import verdict
from evalcli.gates import checking
from evalcli.gates.rules import Rule
from evalcli.inference.scores import Scores
from evalcli.metrics.families import PAIRS, PROBABILITY, RANKING
from evalcli.metrics.record import Measure
from evalcli.models.learner import Predicted
from evalcli.models.training import Scorer, Trial
from evalcli.models.training_table import TrainingTable
from evalcli.options.commands import RunOptions
from evalcli.options.models import Params
from evalcli.results import RunResult, TrainedModel, as_json_value, number
from evalcli.splitting.schemes import scheme_settings
from evalcli.splitting.split import Round
from evalcli.tasks.record import Model
from evalcli.text import rounded


def is_one_test_set(options: RunOptions) -> bool:
    """Whether each row is tested at most once, and the results are pooled rather than averaged over rounds."""
    return options.loo or not (options.kfold or options.repeats > 1 or (options.bootstrap or 0) > 1)


class Judge:
    def __init__(self, training: TrainingTable, measures: list[Measure]) -> None:
        self.training, self.measures = training, measures

    def scorer(self) -> Scorer:
        first = self.measures[0]
        return Scorer(
            lambda *trial: float(first.merit(Tallies(self.predictions(*trial)).value(first)[0])),
            lambda *trial: Scores(self.predictions(*trial), self.measures).values,
        )

    def predictions(self, name: str, rows: Array, predicted: Predicted) -> Predictions:
        model = Model(name, self.training.predictions(rows, **predicted._asdict()))
        self.training.task.complete_trained(model, self.training.truth)
        for measure in self.measures:
            family = measure.family
            if not model.predictions.has(*family.reads) or (family is PROBABILITY and not model.has_probabilities):
                raise UsageError(
                    f"The model {name} gives no {family.needs}, which {measure.text} needs. Choose other 'metrics'."
                )
        return model.predictions

    def held_out(self, name: str, trials: Sequence[Trial]) -> tuple[Predictions, Array]:
        """All of a model's test predictions, with a group for each round; and the rows that they are for."""
        rows = np.concatenate([trial.rows for trial in trials])
        columns = zip(*(trial.predicted for trial in trials), strict=True)
        joined = Predicted(*(None if any(it is None for it in parts) else np.concatenate(parts) for parts in columns))
        group = pl.Series(np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials]))
        return replace(self.predictions(name, rows, joined).with_columns(group=group), groups=len(trials)), rows


def evaluate_run(
    judge: Judge,
    trials: dict[str, list[Trial]],
    params: dict[str, Params],
    rounds: list[Round],
    clusters: Array | None,
    rules: Sequence[Rule],
    options: RunOptions,
) -> RunResult:
    held = {name: judge.held_out(name, own) for name, own in trials.items()}
    rows = next(iter(held.values()))[1]
    design = None if is_one_test_set(options) else _design(rounds, rows)
    keys = [{"round": each.name} for each in rounds] if design else []
    models = {}
    for name, (predictions, _) in held.items():
        if not design:
            predictions = predictions.pooled()
            if clusters is not None:
                predictions = predictions.with_columns(cluster=pl.Series(clusters[rows]))
        models[name] = Scores(predictions, judge.measures, keys)
    trained = [_trained(name, scores, trials[name], params[name], design) for name, scores in models.items()]
    winner = _winner(trained, judge.measures[0])
    result = RunResult(models=trained, comparisons=compare_models(models, design, options), winner=winner.name)
    result.rows, result.dropped = len(judge.training.label.values), judge.training.dropped
    result.estimate, result.notes = _estimate(options, len(rounds)), _notes(result, judge.measures, options)
    result.verdict = _verdict(result, winner, judge.measures[0].text, design, options)
    models[winner.name].add_intervals(checking.needing_intervals(rules), options)
    result.gates = comparison_gates(result, models, design, rules, [winner.name])
    return signed(result, _settings(judge.training, result, options))


def _design(rounds: list[Round], rows: Array) -> FoldDesign:
    repeats = len({each.repeat for each in rounds})
    return fold_design(repeats, len(rounds) // repeats, len(rows), len(np.unique(rows)))


def _trained(name: str, scores: Scores, trials: list[Trial], params: Params, design: FoldDesign | None) -> TrainedModel:
    return TrainedModel(
        name,
        {text: number(np.array([trial.train[text] for trial in trials], float).mean()) for text in scores.measures},
        {text: mean_value(scores, text, design) for text in scores.measures},
        {text: scores.across(text).std for text in scores.measures} if design else {},
        as_json_value(params),
    )


def _winner(models: list[TrainedModel], first: Measure) -> TrainedModel:
    """In a tie, the earlier."""
    if not (defined := [model for model in models if model.test[first.text] is not None]):
        raise UsageError(
            f"No winner can be chosen: {first.text} is undefined for every model in some round ({first.undefined}). "
            "Use fewer folds, or put another metric first."
        )
    return max(defined, key=lambda model: first.merit(model.test[first.text]))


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
    if len(result.models) > 2:
        notes.append("The winner is the best of several on these same tests, which flatters its result a little.")
    return notes


def _verdict(
    result: RunResult, winner: TrainedModel, metric: str, design: FoldDesign | None, options: RunOptions
) -> str:
    headline = f"Winner: {winner.name}, with {metric} {rounded(winner.test[metric] or 0)}."
    tests = [it for it in result.comparisons if it.metric == metric]
    own = [it for it in tests if it.model == winner.name] or sorted(tests, key=lambda it: -(it.p or 0))[:1]
    return f"{headline} {verdict(own, options.level, 'These rounds' if design else 'These rows')}" if own else headline


def _settings(training: TrainingTable, result: RunResult, options: RunOptions) -> dict[str, object]:
    settings = training.settings()
    settings["columns"] |= {role: name for role in ("group", "time") if (name := getattr(options, role))}
    resamples = any(it.test == "bootstrap" for it in result.comparisons)
    return settings | scheme_settings(options) | inference_settings(options, resamples)
