"""Scoring what trained models predict, for tuning and for the result of `run`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalcli.curves.kinds import curves_of
from evalcli.engine.predictions import Predictions
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.evaluation.thresholds import ThresholdSearch, is_swept
from evalcli.inference.scores import Scores
from evalcli.metrics.families import PROBABILITY
from evalcli.metrics.record import Measure
from evalcli.models.learner import Predicted
from evalcli.models.training import Tested
from evalcli.models.training_table import TrainingTable
from evalcli.results import MetricValues
from evalcli.results.curve import Curve
from evalcli.tasks.record import Model, curve_kinds


class Judge:
    """Every model must allow the `required` measures. The `defaults` come before them, as far as it allows those."""

    def __init__(self, training: TrainingTable, defaults: list[Measure], required: list[Measure]) -> None:
        self.training, self.defaults, self.required = training, defaults, required

    def _model(self, name: str, tested: Tested) -> Model:
        model = Model(name, self.training.predictions(tested.rows, **tested.predicted._asdict()))
        self.training.task.complete_trained(model, self.training.truth)
        return model

    def _judged(self, name: str, tested: Tested) -> tuple[Predictions, list[Measure]]:
        model = self._model(name, tested)

        def allows(it: Measure) -> bool:
            return model.predictions.has(*it.family.reads) and (it.family is not PROBABILITY or model.has_probabilities)

        if lacking := next((it for it in self.required if not allows(it)), None):
            raise UsageError(
                f"The model {name} gives no {lacking.family.needs}, which {lacking.text} needs. Choose other 'metrics'."
            )
        return model.predictions, [*filter(allows, self.defaults), *self.required]

    def merit(self, name: str, tested: Tested) -> float:
        predictions, (first, *_) = self._judged(name, tested)
        return float(first.merit(Tallies(predictions).value(first)[0]))

    def values(self, name: str, tested: Tested) -> MetricValues:
        return Scores(*self._judged(name, tested)).values

    def cut(self, name: str, tested: Tested, threshold: float | None) -> Tested:
        if threshold is None:
            return tested
        if not (scored := self._model(name, tested).predictions).has("score"):
            raise UsageError(f"The model {name} gives no scores to cut. Give it the 'threshold' own.")
        pred = scored.at_threshold(threshold).array("pred")
        return tested._replace(predicted=tested.predicted._replace(pred=pred))

    def best_threshold(self, name: str, folds: Sequence[Tested]) -> float | None:
        if not (scored := self._model(name, _joined(folds)).predictions).has("score"):
            return None
        goal = next(filter(is_swept, [*self.defaults, *self.required]))
        threshold = ThresholdSearch(Tallies(scored)).best(goal, [])
        if threshold is None:
            raise UsageError(f"{name} has no best threshold: {goal.text} is undefined at each ({goal.undefined}).")
        return threshold

    def held_out(self, name: str, rounds: Sequence[Tested]) -> Predictions:
        """All of a model's test predictions, with a group for each round."""
        group = pl.Series(np.repeat(np.arange(len(rounds)), [len(it.rows) for it in rounds]))
        return replace(self._judged(name, _joined(rounds))[0].with_columns(group=group), groups=len(rounds))

    def curves(self, tests: Mapping[str, Sequence[Tested]]) -> list[Curve]:
        """Of each model's test predictions, pooled. With many classes they would be too many."""
        task, truth = self.training.task, self.training.truth
        models = [self._model(name, _joined(rounds)) for name, rounds in tests.items()]
        kinds = [] if truth.classes and truth.positive is None else curve_kinds(task, truth, models)
        return [curve for it in models for curve in curves_of(it.name, Tallies(it.predictions), kinds)]

    def measures_for(self, models: Sequence[Predictions]) -> list[Measure]:
        """Of the defaults, the first that can rank these models, and the last."""
        allowed = [it for it in self.defaults if all(model.has(*it.family.reads) for model in models)]
        ranking = [it for it in allowed if any(not np.isnan(Tallies(model).value(it)).any() for model in models)]
        measures = [*(ranking or allowed)[:1], *allowed[-1:], *self.required]
        if not measures:
            raise UsageError("Some models give only scores and others only classes. Give 'threshold'.")
        return list({measure.text: measure for measure in measures}.values())


def _joined(parts: Sequence[Tested]) -> Tested:
    columns = zip(*(part.predicted for part in parts), strict=True)
    predicted = Predicted(*(None if any(it is None for it in own) else np.concatenate(own) for own in columns))
    return Tested(np.concatenate([part.rows for part in parts]), predicted)
