"""The result of `run`: scoring what the models predict, comparing them, and naming the winner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.evaluation import gates
from evalcli.evaluation.compare import comparison_gates
from evalcli.evaluation.comparisons import Rounds, compare_models, mean_value, rounds_of, verdict
from evalcli.evaluation.scores import Scores
from evalcli.evaluation.settings import inference_settings, signed
from evalcli.metrics.record import Measure
from evalcli.metrics.rules import Rule
from evalcli.models.learner import Predicted
from evalcli.models.training import Scorer, Trial
from evalcli.options.commands import RunOptions
from evalcli.options.models import Params
from evalcli.reading import checks
from evalcli.reading.examples import Examples
from evalcli.reading.sample import Sample
from evalcli.results import RunResult, TrainedModel, as_json_value, number
from evalcli.splitting.schemes import scheme_settings
from evalcli.splitting.split import Round
from evalcli.text import rounded


def is_one_test_set(options: RunOptions) -> bool:
    """Whether each row is tested at most once, and the results are pooled rather than averaged over rounds."""
    return options.loo or not (options.kfold or options.repeats > 1 or (options.bootstrap or 0) > 1)


class Judge:
    def __init__(self, examples: Examples, measures: list[Measure]) -> None:
        self.examples, self.measures = examples, measures
        classes = tuple(examples.classes.names) if examples.classes else ()
        self._truth = Sample(
            examples.task,
            examples.label,
            classes=classes,
            positive=1 if examples.positive is None else examples.positive,
        )

    def scorer(self) -> Scorer:
        first = self.measures[0]
        return Scorer(
            lambda *trial: float(first.merit(Tallies.of(self.sample(*trial)).value(first)[0])),
            lambda *trial: Scores(self.sample(*trial), self.measures).values,
        )

    def sample(self, model: str, rows: Array, predicted: Predicted) -> Sample:
        sample = replace(self._truth.take(rows), **predicted._asdict())
        if sample.task == "binary" and sample.proba is not None:
            sample = replace(sample, score=sample.proba[:, sample.positive])
            # The held-out file has the score alone, and must give the same numbers.
            sample = sample if self.examples.positive is None else replace(sample, proba=None)
        has_scores = sample.has_scores
        faults = checks.improbable_score(sample.score, 0) if sample.score is not None else None
        if sample.proba is not None:
            faults = checks.improbable_row(sample.proba, tuple(range(len(sample.classes))))
        if sample.pred is None and sample.task == "multiclass" and sample.proba is not None:
            sample = replace(sample, pred=sample.proba.argmax(1))
        elif sample.pred is None and not faults:
            sample = sample.at_threshold(0.5)
        able = {"ranking": has_scores, "pairs": has_scores, "probability": has_scores and not faults}
        for measure in self.measures:
            if not able.get(measure.family, sample.pred is not None):
                lacks = {"classes": "predicted classes", "probability": "probabilities"}.get(measure.family, "scores")
                raise UsageError(
                    f"The model {model} gives no {lacks}, which {measure.text} needs. Choose other 'metrics'."
                )
        return sample

    def held_out(self, model: str, trials: Sequence[Trial]) -> tuple[Sample, Array]:
        """All of a model's test predictions, with a group for each round; and the rows that they are for."""
        rows = np.concatenate([trial.rows for trial in trials])
        columns = zip(*(trial.predicted for trial in trials), strict=True)
        joined = Predicted(*(None if any(it is None for it in parts) else np.concatenate(parts) for parts in columns))
        group = np.repeat(np.arange(len(trials)), [len(trial.rows) for trial in trials])
        return replace(self.sample(model, rows, joined), group=group, groups=len(trials)), rows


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
    models = {
        name: Scores(
            sample if design else replace(sample.pooled(), cluster=None if clusters is None else clusters[rows]),
            judge.measures,
            keys,
        )
        for name, (sample, _) in held.items()
    }
    trained = [_trained(name, scores, trials[name], params[name], design) for name, scores in models.items()]
    winner = _winner(trained, judge.measures[0])
    result = RunResult(models=trained, comparisons=compare_models(models, design, options), winner=winner.name)
    result.rows, result.dropped = len(judge.examples.label), len(judge.examples.usable) - len(judge.examples.label)
    result.estimate, result.notes = _estimate(options, len(rounds)), _notes(result, judge.measures, options)
    result.verdict = _verdict(result, winner, judge.measures[0].text, design, options)
    models[winner.name].add_intervals(gates.needing_intervals(rules), options)
    result.gates = comparison_gates(result, models, design, rules, [winner.name])
    return signed(result, _settings(judge.examples, result, options))


def _design(rounds: list[Round], rows: Array) -> Rounds:
    repeats = len({each.repeat for each in rounds})
    return rounds_of(repeats, len(rounds) // repeats, len(rows), len(np.unique(rows)))


def _trained(name: str, scores: Scores, trials: list[Trial], params: Params, design: Rounds | None) -> TrainedModel:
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
    if options.loo and any(measure.family in ("ranking", "pairs") for measure in measures):
        notes.append("An AUC pooled under leave-one-out is biased low: leaving a row out moves the model away from it.")
    if len(result.models) > 2:
        notes.append("The winner is the best of several on these same tests, which flatters its result a little.")
    return notes


def _verdict(result: RunResult, winner: TrainedModel, metric: str, design: Rounds | None, options: RunOptions) -> str:
    headline = f"Winner: {winner.name}, with {metric} {rounded(winner.test[metric] or 0)}."
    tests = [it for it in result.comparisons if it.metric == metric]
    own = [it for it in tests if it.model == winner.name] or sorted(tests, key=lambda it: -(it.p or 0))[:1]
    return f"{headline} {verdict(own, options.level, 'These rounds' if design else 'These rows')}" if own else headline


def _settings(examples: Examples, result: RunResult, options: RunOptions) -> dict[str, object]:
    settings = examples.settings()
    settings["columns"] |= {role: name for role in ("group", "time") if (name := getattr(options, role))}
    resamples = any(it.test == "bootstrap" for it in result.comparisons)
    return settings | scheme_settings(options) | inference_settings(options, resamples)
