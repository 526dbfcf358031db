"""The default summary: what no skill would score, and the tables by class."""

from collections.abc import Sequence

import numpy as np

from evalcli import limits
from evalcli.engine.confusion import ConfusionTally
from evalcli.engine.tallies import Tallies
from evalcli.inference.scores import reported
from evalcli.metrics.families import Family
from evalcli.metrics.names import parse_measures
from evalcli.metrics.record import Measure
from evalcli.results import MetricValues, amount, number
from evalcli.results.score import ConfusionMatrix

_MOST_CONFUSED = 15


def no_skill(blind: dict[Family, list[Tallies]], measures: Sequence[Measure]) -> MetricValues:
    """The best value among models that ignore their input."""
    values: MetricValues = {}
    for measure in (it for it in measures if it.family in blind):
        tried = [model.value(measure)[0] for model in blind[measure.family]]
        best = max((value for value in tried if not np.isnan(value)), key=measure.merit, default=np.nan)
        # Calling every row positive has perfect recall, which is no yardstick.
        best = np.nan if measure.metric.name == "recall" and best == 1 else best
        # No skill is exactly 0 on a signed scale, such as mcc's or r2's; only rounding would say otherwise.
        values[measure.text] = number(best * 0 if measure.metric.range[0] < 0 else best)
    return values


def confusion_of(tallies: Tallies) -> ConfusionMatrix:
    classes = list(tallies.predictions.classes)
    assert isinstance(tallies.confusion, ConfusionTally)
    _, true, predicted, mass = tallies.confusion.cells
    wrong = np.flatnonzero((true != predicted) & (mass > 0))
    worst = wrong[np.argsort(-mass[wrong], kind="stable")[:_MOST_CONFUSED]]
    most_confused = [(classes[true[cell]], classes[predicted[cell]], amount(mass[cell])) for cell in worst]
    if len(classes) > limits.MATRIX_CLASSES:
        return ConfusionMatrix(classes, None, most_confused)
    matrix = np.zeros((len(classes), len(classes)), float if tallies.predictions.has("weight") else np.int64)
    matrix[true, predicted] = mass
    return ConfusionMatrix(classes, matrix.tolist(), most_confused)


def per_class(tallies: Tallies) -> dict[str, MetricValues]:
    predictions, columns = tallies.predictions, {}
    if predictions.has("pred"):
        columns = {it: it.formula(tallies.confusion.each_class) for it in parse_measures(("precision", "recall", "f1"))}
    if predictions.positive is None and predictions.has("proba"):
        ranking = parse_measures(("auc", "ap"))
        columns |= {measure: values[0] for measure, values in zip(ranking, tallies.per_class(ranking), strict=True)}
    if not columns:
        return {}
    rows = tallies.unweighted.class_totals[0]
    return {
        name: {"rows": amount(rows[at])} | {it.text: reported(it, values[at]) for it, values in columns.items()}
        for at, name in enumerate(predictions.classes)
    }
