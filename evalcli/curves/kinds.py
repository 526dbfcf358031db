"""The kinds of curve."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.curves import points
from evalcli.engine.tallies import Tallies
from evalcli.metrics.families import PROBABILITY
from evalcli.metrics.probability import ece
from evalcli.metrics.ranking import ap, auc, bep
from evalcli.results import Curve, number

_DIAGONAL = np.array([[0.0, 0.0], [1.0, 1.0]])


class CurveKind(NamedTuple):
    short_name: str
    title: str
    x_label: str
    y_label: str
    build: Callable[[str, Tallies, int | None], Curve]  # from a name, the tallies and the class against the rest
    figures: dict[str, str]  # what the legend shows: a name for each of some fields
    guide: Callable[[list[Curve]], Array | None]  # the ends of a straight line
    guide_name: str = "chance"
    # How far one curve is above another at its own points, if enclosing has a meaning.
    lead: Callable[[Array, Array], Array] | None = None
    is_of_one_class: bool = True
    needs_probabilities: bool = False
    is_stepped: bool = False
    has_markers: bool = False


def _roc(name: str, tallies: Tallies, index: int | None) -> Curve:
    ranked = tallies.ranked(index)
    return Curve(name, "roc", number(auc(ranked)[0]), points.roc_points(ranked))


def _precision_recall(name: str, tallies: Tallies, index: int | None) -> Curve:
    ranked = tallies.ranked(index)
    chance = number((ranked.positives / (ranked.positives + ranked.negatives))[0])
    return Curve(name, "pr", number(ap(ranked)[0]), points.pr_points(ranked), number(bep(ranked)[0]), chance)


def _share_of_positives(curves: list[Curve]) -> Array | None:
    shares = {curve.chance for curve in curves}
    return np.array([[0.0, *shares], [1.0, *shares]]) if len(shares) == 1 and None not in shares else None


def _calibration(name: str, tallies: Tallies, index: int | None) -> Curve:
    rows = tallies.rows(PROBABILITY)
    error = number(ece(rows)[0])
    return Curve(name or "likeliest class", "calibration", None, points.calibration_points(rows), ece=error)


KINDS = {
    "roc": CurveKind(
        "ROC", "ROC", "false positive rate", "recall", _roc, {"AUC": "area"}, lambda _: _DIAGONAL, lead=points.roc_lead
    ),
    "pr": CurveKind(
        "PR",
        "Precision-recall",
        "recall",
        "precision",
        _precision_recall,
        {"AP": "area", "BEP": "break_even"},
        _share_of_positives,
        lead=points.pr_lead,
        is_stepped=True,
    ),
    "calibration": CurveKind(
        "Calibration",
        "Calibration",
        "predicted probability",
        "frequency",
        _calibration,
        {"ECE": "ece"},
        lambda _: _DIAGONAL,
        guide_name="perfect",
        is_of_one_class=False,
        needs_probabilities=True,
        has_markers=True,
    ),
}


def curves_of(name: str, tallies: Tallies, kinds: Sequence[str]) -> list[Curve]:
    """Where no class is the positive one, a curve of one class is drawn for each."""
    predictions = tallies.predictions
    classes = {name: predictions.positive}
    if predictions.positive is None:
        classes = {f"{name}: {it}" if name else it: index for index, it in enumerate(predictions.classes)}
    found = []
    for kind in map(KINDS.__getitem__, kinds):
        subjects = classes if kind.is_of_one_class else {name: None}
        found += [kind.build(title, tallies, index) for title, index in subjects.items()]
    return found
