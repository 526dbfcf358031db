"""Regression: the truth and the predictions are values."""

from collections.abc import Sequence

import polars as pl

from evalcli.columns.class_names import MOST_WHOLE_NUMBER_CLASSES
from evalcli.columns.column import Kind
from evalcli.columns.outputs import ModelColumns, Outputs
from evalcli.columns.roles import BLANK
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.metrics.families import REGRESSION, Family
from evalcli.tasks.record import Evidence, Inputs, LabelTask, Model, Truth


class Regression(LabelTask):
    name = "regression"
    outcome = Kind.NUMBERS
    families = (REGRESSION,)
    curves = ("predicted", "residual")
    loss_metric = "mae"
    training_metrics = ("rmse",)

    def applies(self, evidence: Evidence) -> bool:
        labels, outputs = evidence.labels, evidence.outputs
        if labels.is_fractional:
            return True
        if labels.has_many_numbers:
            return not (outputs and all(model.named_proba for model in outputs))
        return any(map(_predicts_ratings, outputs))

    def misfit(self, evidence: Evidence, asked: str) -> UsageError:
        many = f"are over {MOST_WHOLE_NUMBER_CLASSES} different numbers"
        return UsageError(
            f"The labels {'have fractions' if evidence.labels.is_fractional else many}, so this looks like regression, "
            f"but {asked} is for classes. If they are classes, say so with --task multiclass."
        )

    def choose_columns(self, outputs: Outputs) -> ModelColumns:
        pred = outputs.only("pred", outputs.candidates.preds)
        if pred is None:
            error = outputs.not_found("Regression needs predicted values: name them with --pred.", needs_scores=False)
            raise UsageError(str(error), ["--pred", BLANK] if {"--score", "--proba"} & set(error.fix) else error.fix)
        return ModelColumns(pred=pred.read_as(Kind.NUMBERS))

    def add_outputs(self, model: Model, place: int, inputs: Inputs, truth: Truth) -> None:
        if inputs.needs.thresholds or inputs.options.logits or inputs.options.lower_is_positive:
            raise UsageError(
                "--threshold, --logits and --lower-is-positive are for classes, not regression. See --task."
            )
        (pred,) = inputs.models[place].used
        model.predictions = model.predictions.with_columns(pred=pred.expr)

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        return ["rmse", "mae", "r2", "bias"], []

    def comparison_metric(self, models: Sequence[Model]) -> str:
        return "rmse"

    def blind_models(self, tallies: Tallies) -> dict[Family, list[Tallies]]:
        mean = tallies.rows(REGRESSION).mean(lambda chunk: chunk.label)[0]
        return {REGRESSION: [Tallies(tallies.predictions.with_columns(pred=pl.lit(mean)))]}


def _predicts_ratings(outputs: Outputs) -> bool:
    """Whether a few whole numbers, such as stars, are predicted by fractions."""
    labels, needs = outputs.labels, outputs.needs
    if not labels.is_numeric or labels.count == 2 or labels.pair:
        return False
    if needs.measures or (needs.scores_only and not needs.or_values) or outputs.named_proba:
        return False
    return any(values.is_fractional for values in outputs.values.values())
