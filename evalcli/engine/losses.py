"""The loss of each row or item, for a metric that is a mean of one."""

from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.metrics.families import CLASSES
from evalcli.metrics.record import Measure
from evalcli.metrics.tallies import ConfusionCounts


class Losses(NamedTuple):
    name: str
    values: Array  # NaN for a row that the metric does not look at, as fpr does not at positives
    sign: int  # -1 if the lower value is the worse


def losses_of(tallies: Tallies, measure: Measure) -> Losses:
    """A share that is better when higher is taken from 1. A result of the user's own stays as it is."""
    values = _own_values(tallies, measure)
    if np.isinf(values).any() or np.isnan(values).all():
        raise UsageError(f"{measure.text} is undefined: {measure.undefined}.")
    if measure.metric.direction == "lower":
        return Losses(measure.text, values, 1)
    if "value" in measure.family.reads:
        return Losses(measure.text, values, -1)
    return Losses(f"1 - {measure.text}", 1 - values, 1)


def _own_values(tallies: Tallies, measure: Measure) -> Array:
    metric, predictions = measure.metric, tallies.predictions
    if measure.family.is_item_mean:
        return tallies.per_item(measure)
    if measure.family.tally == "rows" and (metric.mean_power == 1 or metric.interval == "wilson"):
        return measure.formula(tallies.rows(measure.family).row_by_row()) * 1.0
    if not (measure.family is CLASSES and measure.is_single and (metric.trials or metric.options)):
        raise UsageError(
            f"{measure.text} is no mean of a loss that each row has. Ask for one that is, such as error, fpr, "
            "log_loss, mae, mse, ndcg or f1_samples."
        )
    label, pred = predictions.array("label"), predictions.array("pred")
    if metric.whole and measure.of_class is None:
        is_true, is_predicted = np.ones(len(label), bool), label == pred
    else:
        is_true, is_predicted = (it == tallies.class_of(measure) for it in (label, pred))
    cells = is_true & is_predicted, ~is_true & is_predicted, is_true & ~is_predicted, ~is_true & ~is_predicted
    return measure.formula(ConfusionCounts(*(it * 1.0 for it in cells)))


def wrongness(tallies: Tallies, threshold: float | None) -> Array | None:
    """Higher where the scores speak more strongly against the true class."""
    predictions = tallies.predictions
    if predictions.has_sets or not predictions.has_scores:
        return None
    label = predictions.array("label")
    if predictions.has("proba"):
        return -np.take_along_axis(predictions.array("proba"), label[:, None].astype(np.intp), 1)[:, 0]
    if threshold is None:
        threshold = 0.0 if predictions.logits else 0.5
    return (predictions.array("score") - predictions.sign * threshold) * np.where(label == predictions.positive, -1, 1)
