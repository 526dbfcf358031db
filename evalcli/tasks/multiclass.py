"""More than two classes, none of them singled out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import NaWords
from evalcli.columns.numbers import has_fraction
from evalcli.columns.outputs import ModelColumns, Outputs
from evalcli.columns.spellings import loosely
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.metrics.record import Measure
from evalcli.tasks.classification import Classification, add_predicted_classes
from evalcli.tasks.record import Evidence, Inputs, Model, Truth
from evalcli.text import PLAIN_NUMBER, listed, quoted


class Multiclass(Classification):
    name = "multiclass"
    na = NaWords.AMONG_NUMBERS

    def applies(self, evidence: Evidence) -> bool:
        labels, match = evidence.labels, evidence.match
        if labels.count_under(match) > 2 or any(len(model.named_proba) > 2 for model in evidence.outputs):
            return True
        # A stray prediction beside a known pair is a fault with a line, and not a third class.
        if labels.pair and labels.count == 2:
            return any(map(_lacks_answers, evidence.outputs))
        predicted = [model.values[model.pred].spellings for model in evidence.outputs if model.pred]
        # Predictions that spell both classes in another way are a fault too.
        true = set(map(loosely, labels.real))
        predicted = [names for names in predicted if len(true) < 2 or not true.isdisjoint(map(loosely, names))]
        return any(DistinctValues(labels.spellings | names).count_under(match) > 2 for names in predicted)

    def choose_columns(self, outputs: Outputs) -> ModelColumns:
        needs, labels = outputs.needs, sorted(outputs.labels.real)
        if outputs.source.score is not None or needs.thresholds:
            raise UsageError(
                f"--score and --threshold are for two classes, but there are more: {listed(labels)}. "
                "Give a probability for each class with --proba, or predicted classes with --pred."
            )
        if outputs.pred and not needs.any_scores:
            return ModelColumns(pred=outputs.pred)
        if outputs.proba or (outputs.pred and not needs.scores):
            return ModelColumns(pred=outputs.pred, proba=outputs.proba)
        if needs.pred_column and not outputs.pred and outputs.values:
            column, values = next(iter(outputs.values.items()))
            raise UsageError(
                f"Column {quoted(column.name)} of {column.table.name} holds fractions such as "
                f"{min(filter(has_fraction, values.numbers), default='')}, "
                f"but the labels are the classes {listed(labels, 8)}. Is this --task regression?"
            )
        either = "" if needs.scores else ", or predicted classes with --pred"
        need = f"The labels have the classes {listed(labels, 8)}. Give a probability for each class with --proba"
        raise outputs.not_found(f"{need}{either}.", needs.scores)

    def truth(self, inputs: Inputs) -> Truth:
        return self.truth_of(self.find_classes(inputs), inputs.options.positive)

    def truth_of(self, classes: Classes, positive: str | None) -> Truth:
        if positive:
            raise UsageError(
                f"--positive is for two classes, but there are {len(classes.names):,}: {listed(classes.names)}. "
                f"For one class against the rest, ask for a metric such as recall[{positive}]."
            )
        return Truth(classes)

    def add_outputs(self, model: Model, place: int, inputs: Inputs, truth: Truth) -> None:
        assert truth.classes is not None
        columns = inputs.models[place]
        if columns.pred:
            model.predictions = model.predictions.with_columns(pred=truth.values(inputs.rows, columns.pred))
        if columns.proba:
            self.add_proba(model, place, inputs, truth.classes)
        if columns.proba and columns.logits:
            model.predictions = _softmax(model.predictions)
        if inputs.needs.classes and not inputs.needs.scores_only:
            add_predicted_classes(model, None)

    def bound(self, measures: Sequence[Measure], truth: Truth) -> list[Measure]:
        for measure in measures:
            if measure.at or measure.metric.binary_only:
                raise UsageError(f"{measure.text} is for two classes, but the classes are {listed(truth.names)}.")
            if measure.metric.by_distance and not all(map(PLAIN_NUMBER.fullmatch, truth.names)):
                raise UsageError(f"{measure.text} needs classes that are numbers, but they are {listed(truth.names)}.")
        return [it.over_classes() for it in super().bound(measures, truth)]


def _lacks_answers(outputs: Outputs) -> bool:
    """Whether --missing-as made a third class. That must not turn a pair's f1 into an average unasked."""
    filling, needs = outputs.candidates.options.missing_as, outputs.needs
    if not (filling and outputs.pred) or needs.scores or any(it.is_one_sided for it in needs.measures):
        return False
    return set(map(loosely, outputs.values[outputs.pred].real)) - set(map(loosely, outputs.labels.real)) == {
        loosely(filling)
    }


def _softmax(predictions: Predictions) -> Predictions:
    names = predictions.columns("proba")

    def of_batch(logits: pl.Series) -> pl.Series:
        # Each row is summed in one order, whatever the number of threads.
        rows = logits.struct.unnest().to_numpy(order="c")
        odds = np.exp(rows - rows.max(1, keepdims=True))
        return pl.DataFrame(odds / odds.sum(1, keepdims=True), names, orient="row").to_struct()

    shares = pl.struct(names).map_batches(of_batch, pl.self_dtype(), is_elementwise=True)
    return replace(predictions, rows=predictions.rows.with_columns(shares=shares).drop(names).unnest("shares"))
