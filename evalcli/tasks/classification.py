"""What the tasks with classes share: finding the classes, probabilities for each, and models with no skill."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import polars as pl

from evalcli import limits
from evalcli.arrays import Array
from evalcli.columns import checks
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Kind
from evalcli.columns.outputs import ModelColumns
from evalcli.engine.predictions import Predictions, frame_of, proba_column
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.formats.table import Fault
from evalcli.metrics.families import CLASSES, PAIRS, PROBABILITY, RANKING, Family
from evalcli.tasks.record import Inputs, LabelTask, Model, Truth
from evalcli.text import listed, quoted

_MOST_CLASSES_TO_GUESS = 300


class Classification(LabelTask):
    outcome = Kind.CLASSES
    families = (CLASSES, RANKING, PAIRS, PROBABILITY)
    curves = ("roc", "pr")
    loss_metric = "error"
    training_metrics = ("auc", "balanced_accuracy", "accuracy")

    @abstractmethod
    def truth_of(self, classes: Classes, positive: str | None) -> Truth: ...

    def faults(self, inputs: Inputs) -> list[Fault | None]:
        _refuse_misfit_options(inputs)
        models = [model for model in inputs.models if model.scoring and not model.logits]
        return [checks.improbable_row(inputs.rows, it.scoring) for it in models if _must_be_probabilities(inputs)]

    def find_classes(self, inputs: Inputs) -> Classes:
        rows = inputs.rows
        true = {column: rows.present(column) for column in inputs.labels}
        predicted = {model.pred: rows.present(model.pred) for model in inputs.models if model.pred}
        headers = [[name for name, _ in model.proba] for model in inputs.models]
        labels = [name for names in true.values() for name in names]
        checks.refuse_lists(rows, [*true, *predicted], inputs.options.match)
        values = DistinctValues(*true.values(), *predicted.values(), *headers, na=rows.na)
        classes = Classes(values, inputs.options.match)
        limits.check(len(classes.names), limits.CLASSES, "classes")
        in_truth = set(map(classes.identity, labels))
        for column, names in predicted.items():
            if not values.pair and in_truth.isdisjoint(map(classes.identity, names)):
                raise UsageError(
                    f"The labels ({listed(sorted(set(labels)), 5)}) and the predictions in column "
                    f"{quoted(column.name)} ({listed(sorted(set(names)), 5)}) have no class in common. "
                    "Spell them alike; or if that column is a score, use --score."
                )
        return classes

    def add_proba(self, model: Model, place: int, inputs: Inputs, classes: Classes) -> None:
        """A column for each class, in the order of the classes."""
        given = inputs.models[place].proba
        table, by_class = given[0][1].table, {classes.identity(name): column for name, column in given}
        if len(by_class) < len(given):
            raise UsageError(f"{table.name} has two probability columns for one class. Name them with --proba.")
        if lacking := [name for name in classes.names if classes.identity(name) not in by_class]:
            raise UsageError(f"{table.name} has no probability column for the class {listed(lacking)}. See --proba.")
        proba = {proba_column(at): by_class[classes.identity(name)].expr for at, name in enumerate(classes.names)}
        model.has_probabilities = are_probabilities(inputs, inputs.models[place], list(proba.values()))
        if not model.has_probabilities:
            model.notes.append(f"The class columns of {table.name} are no probabilities that sum to 1. Is one missing?")
        model.predictions = model.predictions.with_columns(**proba)

    def complete_trained(self, model: Model, truth: Truth) -> None:
        predictions = model.predictions
        values = [pl.col(name) for name in predictions.columns("proba") or predictions.columns("score")]
        model.has_probabilities = bool(values) and checks.improbable(predictions.rows, values) is None
        add_predicted_classes(model, None)

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        names, notes, has_scores = [], [], model.predictions.has_scores
        if model.predictions.has("pred"):
            names += ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"]
        if has_scores:
            names += ["auc", "ap"]
        if model.has_probabilities:
            names += ["log_loss", "brier"]
        elif has_scores:
            notes.append(
                "The scores are not probabilities, so log_loss and brier are left out. For log-odds, use --logits."
            )
        if not model.predictions.has("pred"):
            notes.append("Only probabilities have a default threshold. Give --threshold for accuracy, f1 and the like.")
        return names, notes

    def comparison_metric(self, models: Sequence[Model]) -> str:
        if all(model.predictions.has_scores for model in models):
            return "auc"
        if not all(model.predictions.has("pred") for model in models):
            raise UsageError("Some models have only scores and others only classes. Give --metrics and --threshold.")
        return "accuracy"

    def blind_models(self, tallies: Tallies) -> dict[Family, list[Tallies]]:
        """For classes, those that name one class or guess by the shares; for scores, one that gives the shares."""
        totals, positive = tallies.class_totals[0], tallies.predictions.positive
        size, shares = len(totals), totals / totals.sum()
        base = {"label": np.arange(size), "weight": totals}
        guessers = [base | {"pred": np.full(size, it)} for it in (range(2) if size == 2 else [totals.argmax()])]
        if size <= _MOST_CLASSES_TO_GUESS:
            label, pred = np.divmod(np.arange(size * size), size)
            guessers.append({"label": label, "pred": pred, "weight": np.outer(totals, shares).ravel()})

        def tallied(columns: dict[str, Array]) -> Tallies:
            frame = frame_of(columns)
            return Tallies(Predictions(frame.lazy(), len(frame), tallies.predictions.classes, positive))

        blind = {CLASSES: list(map(tallied, guessers))}
        if tallies.predictions.has_scores:
            forecasts = {"proba": np.broadcast_to(shares, (size, size)), "score": np.full(size, shares[positive or 0])}
            blind[RANKING] = blind[PROBABILITY] = [tallied(base | forecasts)]
        return blind


def _refuse_misfit_options(inputs: Inputs) -> None:
    options, models = inputs.options, inputs.models
    if options.lower_is_positive and not all(model.score for model in models):
        raise UsageError("--lower-is-positive is for a single score of two classes. Name it with --score.")
    if options.lower_is_positive and not options.logits and _must_be_probabilities(inputs):
        raise UsageError("This needs probabilities, and under --lower-is-positive the scores are no probabilities.")
    of_top_rows = (it for it in inputs.needs.measures if it.family is RANKING and "k" in dict(it.arguments))
    if options.weight and (measure := next(of_top_rows, None)):
        raise UsageError(f"{measure.text} counts rows, which --weight does not. Ask for a share, as in precision@10%.")


def _must_be_probabilities(inputs: Inputs) -> bool:
    return bool(inputs.needs.probabilities or inputs.needs.asks_for(PROBABILITY))


def are_probabilities(inputs: Inputs, columns: ModelColumns, values: list[pl.Expr]) -> bool:
    if columns.logits or _must_be_probabilities(inputs):
        return True
    return not inputs.options.lower_is_positive and checks.improbable(inputs.rows.frame, values) is None


def add_predicted_classes(model: Model, threshold: float | None, logits: bool = False) -> None:
    """The one rule that turns scores into classes. Scores that are no probabilities may leave a model without."""
    predictions = model.predictions
    if predictions.has("pred"):
        return
    if threshold is None and predictions.positive is not None and model.has_probabilities:
        threshold = 0.0 if logits else 0.5
    if threshold is not None:
        model.predictions, model.threshold = predictions.at_threshold(threshold), threshold
    elif predictions.has("proba"):
        # The likeliest class, and the first of several.
        names = predictions.columns("proba")
        at_top = [pl.when(pl.col(name) == pl.col("pred")).then(pl.lit(at, pl.UInt16)) for at, name in enumerate(names)]
        model.predictions = predictions.with_columns(pred=pl.max_horizontal(names)).with_columns(
            pred=pl.coalesce(at_top)
        )
