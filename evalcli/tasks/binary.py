"""Two classes, one of them positive."""

from dataclasses import replace

import polars as pl

from evalcli.columns.advice import higher_scoring
from evalcli.columns.checked import looked_up
from evalcli.columns.class_names import OTHER, Classes
from evalcli.columns.column import Column
from evalcli.columns.outputs import ModelColumns, Outputs
from evalcli.engine.predictions import Predictions, proba_column
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.metrics.families import CLASSES
from evalcli.metrics.names import parse_measure
from evalcli.tasks.classification import Classification, add_predicted_classes, are_probabilities
from evalcli.tasks.confidence import refuse_confidence, refuse_own_label
from evalcli.tasks.record import Evidence, Inputs, Model, Truth
from evalcli.text import listed, quoted


class Binary(Classification):
    name = "binary"

    def applies(self, evidence: Evidence) -> bool:
        return True

    def choose_columns(self, outputs: Outputs) -> ModelColumns:
        needs, pred = outputs.needs, outputs.pred
        if pred and not needs.any_scores:
            return ModelColumns(pred=pred)
        if outputs.score:
            return ModelColumns(outputs.score, pred, (), outputs.witnesses, outputs.candidates.own_label)
        if outputs.proba or (pred and not needs.scores):
            return ModelColumns(None, pred, outputs.proba)
        if needs.scores:
            need = "This needs a score that is higher for the positive class: name it with --score."
            raise outputs.not_found(need, needs_scores=True)
        raise outputs.not_found("Name the predictions with --score, --pred or --proba.", needs_scores=False)

    def truth(self, inputs: Inputs) -> Truth:
        classes = self.find_classes(inputs)
        if len(classes.names) > 2:
            raise _third_class(classes, inputs)
        return self.truth_of(classes, inputs.options.positive)

    def truth_of(self, classes: Classes, positive: str | None) -> Truth:
        classes.complete_pair()
        return Truth(classes, classes.index(positive, "--positive") if positive else classes.known_positive())

    def empty_predictions(self, rows: pl.LazyFrame, size: int, truth: Truth) -> Predictions:
        """Until a class is known to be positive, only metrics to which that makes no difference are allowed."""
        return Predictions(rows, size, truth.names, 1 if truth.positive is None else truth.positive)

    def add_outputs(self, model: Model, place: int, inputs: Inputs, truth: Truth) -> None:
        assert truth.classes is not None
        columns, needs, logits = inputs.models[place], inputs.needs, inputs.models[place].logits
        if truth.positive is None:
            columns = _without_positive(columns, inputs, model.predictions)
            model.columns = columns.names()
        if columns.pred:
            model.predictions = model.predictions.with_columns(pred=truth.values(inputs.rows, columns.pred))
        if columns.score:
            falls = inputs.options.lower_is_positive
            scored = model.predictions.with_columns(score=-columns.score.expr if falls else columns.score.expr)
            model.predictions = replace(scored, logits=logits, sign=-1 if falls else 1)
            model.has_probabilities = not needs.scores_only and are_probabilities(inputs, columns, [columns.score.expr])
            _refuse_false_score(columns, inputs, truth)
        elif columns.proba:
            self.add_proba(model, place, inputs, truth.classes)
            model.predictions = _with_positive_score(model.predictions, logits)
        if needs.classes and not needs.scores_only:
            threshold = needs.thresholds[place % len(needs.thresholds)] if needs.thresholds else None
            add_predicted_classes(model, threshold, logits)
            if not model.predictions.has("pred") and (measure := needs.asks_for(CLASSES)):
                raise UsageError(
                    f"{measure.text} needs predicted classes, and scores that are no probabilities have no default "
                    "threshold. Give one with --threshold, or use --logits if they are log-odds. "
                    "`evalcli sweep` helps to choose."
                )

    def complete_trained(self, model: Model, truth: Truth) -> None:
        if model.predictions.has("proba"):
            scored = _with_positive_score(model.predictions)
            # The held-out file has the score alone, and must give the same numbers.
            model.predictions = scored if truth.positive is None else scored.without("proba")
        super().complete_trained(model, truth)

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        names, notes = super().summary_metrics(model, truth)
        if truth.positive is not None:
            return names, notes
        note = f"Name the positive class, {' or '.join(truth.names)}, with --positive for precision, f1 and more."
        return [name for name in names if not parse_measure(name).needs_positive], [*notes, note]


def _with_positive_score(predictions: Predictions, logits: bool = False) -> Predictions:
    """From a column for each class."""
    assert predictions.positive is not None
    own, other = pl.col(proba_column(predictions.positive)), pl.col(proba_column(1 - predictions.positive))
    if logits:
        return replace(predictions.with_columns(score=own - other).without("proba"), logits=True)
    return predictions.with_columns(score=own)


def positive_needed(predictions: Predictions, score: Column | None = None, falls: bool = False) -> UsageError:
    """A score is for one of the classes, which is offered if that shows. Without one, it is by custom the rarer."""
    if score:
        place = higher_scoring(predictions.rows.select("label", score=-score.expr if falls else score.expr))
    else:
        place = Tallies(predictions.pooled()).unweighted.class_totals.argmin()
    offered = OTHER if place is None else predictions.classes[int(place)]
    names = [name for name in predictions.classes if name != OTHER]
    return UsageError(
        f"Which class is positive: {' or '.join(map(quoted, names))}? Name it with --positive.",
        ["--positive", "CLASS" if offered == OTHER else offered],
    )


def _without_positive(columns: ModelColumns, inputs: Inputs, truth: Predictions) -> ModelColumns:
    """What can be used while no class is known to be positive. A lone score has no meaning then."""
    needs = inputs.needs
    is_asked = needs.positive or needs.thresholds or any(measure.needs_positive for measure in needs.measures)
    if is_asked or (columns.score and (needs.scores or not columns.pred)):
        raise positive_needed(truth, columns.score, inputs.options.lower_is_positive)
    return columns._replace(score=None)


def _third_class(classes: Classes, inputs: Inputs) -> UsageError:
    rows = inputs.rows
    in_truth = {classes.identity(name) for column in inputs.labels for name in rows.present(column)}
    preds = [model.pred for model in inputs.models if model.pred] if len(in_truth) <= 2 else []
    problem = (
        f"is not one of the true classes, {listed(sorted(in_truth))}. "
        "If it is a third class, use --task multiclass; if the column is a score, --score"
    )
    for column in preds:
        is_stray = pl.Series([classes.identity(name) not in in_truth for name in rows.names[column]])
        if fault := rows.first_fault(
            column, looked_up(is_stray, column.expr), lambda cell: f"{quoted(cell)} {problem}"
        ):
            return fault.error()
    return UsageError(f"The task is binary, but the classes are {listed(classes.names)}. See --task and --match.")


def _refuse_false_score(columns: ModelColumns, inputs: Inputs, truth: Truth) -> None:
    assert columns.score and truth.classes and truth.positive_name is not None
    if columns.own_label:
        refuse_own_label(inputs.rows, columns.own_label, inputs.labels[0], truth.classes, columns.score)
    for witness in () if inputs.options.lower_is_positive else columns.witnesses:
        refuse_confidence(inputs.rows, columns.score, witness, truth.positive_name)
