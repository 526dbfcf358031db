"""The default summary: which metrics it holds, what no skill would score, and the tables by class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalcli import limits
from evalcli.engine.confusion import confusion_cells
from evalcli.engine.tallies import Tallies
from evalcli.evaluation.scores import reported
from evalcli.metrics.names import parse_measures
from evalcli.metrics.record import Measure
from evalcli.reading.outcomes import Model
from evalcli.reading.sample import Sample
from evalcli.results import Confusion, Values, amount, number

_DEFAULTS = {
    "classes": ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"),
    "ranking": ("auc", "ap"),
    "probability": ("log_loss", "brier"),
    "regression": ("rmse", "mae", "r2", "bias"),
}
_MOST_CONFUSED = 15
_MOST_CLASSES_TO_GUESS = 300


def default_measures(model: Model, knows_positive: bool, options: object) -> tuple[list[Measure], list[str]]:
    """As many as the input allows, with notes on what it does not."""
    sample = model.sample
    if sample.task == "regression":
        return parse_measures(_DEFAULTS["regression"]), []
    possible = {
        "classes": sample.pred is not None,
        "ranking": sample.has_scores,
        "probability": model.has_probabilities,
    }
    measures = parse_measures((name for family, can in possible.items() if can for name in _DEFAULTS[family]), options)
    notes = []
    if sample.has_scores and not model.has_probabilities:
        notes.append(
            "The scores are not probabilities, so log_loss and brier are left out. For log-odds, use --logits."
        )
    if sample.pred is None:
        notes.append("Scores outside [0, 1] have no default threshold. Give --threshold for accuracy, f1 and the like.")
    if sample.task == "binary" and not knows_positive:
        measures = [measure for measure in measures if not measure.needs_positive]
        notes.append(
            f"Name the positive class, {' or '.join(sample.classes)}, with --positive for precision, f1 and more."
        )
    return measures, notes


def no_skill(tallies: Tallies, measures: Sequence[Measure]) -> Values:
    """The best value among models that ignore their input."""
    blind = _blind_models(tallies)
    values: Values = {}
    for measure in measures:
        tried = [model.value(measure)[0] for model in blind[measure.family == "classes"]]
        best = max((value for value in tried if not np.isnan(value)), key=measure.merit, default=np.nan)
        # Calling every row positive has perfect recall, which is no yardstick.
        best = np.nan if measure.metric.name == "recall" and best == 1 else best
        # No skill is exactly 0 on a signed scale, such as mcc's or r2's; only rounding would say otherwise.
        values[measure.text] = number(best * 0 if measure.metric.range[0] < 0 else best)
    return values


def _blind_models(tallies: Tallies) -> tuple[list[Tallies], list[Tallies]]:
    """One that gives the mean or the class shares; then those that name one class or guess by the shares."""
    sample = tallies.sample
    if sample.task == "regression":
        mean = np.broadcast_to(tallies.rows.mean(lambda chunk: chunk.label), len(sample))
        return [Tallies(replace(sample, pred=mean), tallies.mass)], []
    totals = tallies.class_totals[0]
    size, shares = len(totals), totals / totals.sum()
    base = Sample(sample.task, np.arange(size), weight=totals, classes=sample.classes, positive=sample.positive)
    guessers = [replace(base, pred=np.full(size, it)) for it in (range(2) if size == 2 else [totals.argmax()])]
    if size <= _MOST_CLASSES_TO_GUESS:
        label, pred = np.divmod(np.arange(size * size), size)
        guessers.append(replace(base, label=label, pred=pred, weight=np.outer(totals, shares).ravel()))
    forecaster = replace(
        base, proba=np.broadcast_to(shares, (size, size)), score=np.full(size, shares[sample.positive])
    )
    return [Tallies.of(forecaster)], list(map(Tallies.of, guessers))


def confusion_of(tallies: Tallies) -> Confusion:
    classes = list(tallies.sample.classes)
    if len(classes) == 2:
        counts = tallies.confusion.of_class(1)
        true, predicted = np.divmod(np.arange(4), 2)
        mass = np.concatenate([counts.tn, counts.fp, counts.fn, counts.tp])
    else:
        true, predicted, mass = confusion_cells(tallies.sample, tallies.mass)
    wrong = np.flatnonzero((true != predicted) & (mass > 0))
    worst = wrong[np.argsort(-mass[wrong], kind="stable")[:_MOST_CONFUSED]]
    most_confused = [(classes[true[cell]], classes[predicted[cell]], amount(mass[cell])) for cell in worst]
    if len(classes) > limits.MATRIX_CLASSES:
        return Confusion(classes, None, most_confused)
    matrix = np.zeros((len(classes), len(classes)), np.int64 if tallies.sample.weight is None else float)
    matrix[true, predicted] = mass
    return Confusion(classes, matrix.tolist(), most_confused)


def per_class(tallies: Tallies) -> dict[str, Values]:
    sample, columns = tallies.sample, {}
    if sample.pred is not None:
        columns = {it: it.formula(tallies.confusion)[0] for it in parse_measures(("precision", "recall", "f1"))}
    if sample.task == "multiclass" and sample.proba is not None:
        ranking = parse_measures(_DEFAULTS["ranking"])
        columns |= {measure: values[0] for measure, values in zip(ranking, tallies.per_class(ranking), strict=True)}
    rows = tallies.unweighted.class_totals[0]
    return {
        name: {"rows": amount(rows[at])} | {it.text: reported(it, values[at]) for it, values in columns.items()}
        for at, name in enumerate(sample.classes if columns else ())
    }
