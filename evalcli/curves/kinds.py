"""The kinds of curve."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.curves import points
from evalcli.curves.axes import Axis, axis_over
from evalcli.curves.bins import bin_means, density
from evalcli.engine.tallies import Tallies
from evalcli.inference.formulas import wilson
from evalcli.metrics.families import PROBABILITY, RANKING, REGRESSION, Family
from evalcli.metrics.probability import ece
from evalcli.metrics.ranking import ap, auc, bep
from evalcli.results import amount, number
from evalcli.results.curve import Curve, CurveBin
from evalcli.text import rounded

Guides = dict[str, Array]  # lines to judge by, each with its name

_DIAGONAL = np.array([[0.0, 0.0], [1.0, 1.0]])
_FAR = 1e300


class CurveSubject(NamedTuple):
    name: str
    tallies: Tallies
    of_class: int | None  # against the rest
    bins: int
    level: float


class CurveKind(NamedTuple):
    short_name: str
    title: str
    x_label: str
    y_label: str
    family: Family  # of the metrics that need what it needs
    build: Callable[[CurveSubject], Curve]
    guides: Callable[[list[Curve]], Guides]
    axes: Callable[[list[Curve]], tuple[Axis, Axis]] = lambda _: (Axis(), Axis())
    # How far one curve is better than another at its own points, if enclosing has a meaning.
    lead: Callable[[Array, Array], Array] | None = None
    is_of_one_class: bool = True
    is_stepped: bool = False
    has_markers: bool = False


def _legend(**figures: float | None) -> str:
    return ", ".join(f"{name} {'undefined' if it is None else rounded(it)}" for name, it in figures.items())


def _share_of_positives(it: CurveSubject) -> float | None:
    ranked = it.tallies.ranked(it.of_class)
    return number((ranked.positives / (ranked.positives + ranked.negatives))[0])


def _common_share(curves: list[Curve]) -> float | None:
    shares = {curve.chance for curve in curves}
    return shares.pop() if len(shares) == 1 else None


def _level(y: float) -> Array:
    return np.array([[-_FAR, y], [_FAR, y]])


def _roc(it: CurveSubject) -> Curve:
    ranked = it.tallies.ranked(it.of_class)
    area = number(auc(ranked)[0])
    return Curve(it.name, "roc", area, points.roc_points(ranked), legend=_legend(AUC=area))


def _precision_recall(it: CurveSubject) -> Curve:
    ranked = it.tallies.ranked(it.of_class)
    area, break_even = number(ap(ranked)[0]), number(bep(ranked)[0])
    legend = _legend(AP=area, BEP=break_even)
    return Curve(it.name, "pr", area, points.pr_points(ranked), break_even, _share_of_positives(it), legend=legend)


def _pr_guides(curves: list[Curve]) -> Guides:
    return {} if (share := _common_share(curves)) is None else {"chance": _level(share)}


def _calibration(it: CurveSubject) -> Curve:
    rows, predictions = it.tallies.rows(PROBABILITY), it.tallies.predictions
    means = bin_means(rows.each(lambda c: c.forecast[0]), rows.each(lambda c: c.forecast[1]), predictions, it.bins)
    low, high = wilson(np.clip(means.points[:, 1], 0, 1), means.effective_rows, it.level)
    bins = [CurveBin(amount(size), *ends) for size, *ends in zip(means.rows, low.tolist(), high.tolist(), strict=True)]
    error = number(ece(rows)[0])
    name = it.name or "likeliest class"
    return Curve(name, "calibration", None, means.points, ece=error, bins=bins, legend=_legend(ECE=error))


def _calibration_axes(curves: list[Curve]) -> tuple[Axis, Axis]:
    both = axis_over(0, *(it.points for it in curves), *(own.high or 0 for it in curves for own in it.bins))
    return both, both


def _cost(it: CurveSubject) -> Curve:
    envelope = points.cost_points(it.tallies.ranked(it.of_class))
    area = number(np.trapezoid(envelope[:, 1], envelope[:, 0])) if len(envelope) else None
    return Curve(it.name, "cost", area, envelope, legend=f"expected {_legend(cost=area)}")


def _decision(it: CurveSubject) -> Curve:
    benefits = points.decision_points(it.tallies.ranked(it.of_class), it.tallies.predictions.logits)
    return Curve(it.name, "decision", None, benefits, chance=_share_of_positives(it))


def _decision_guides(curves: list[Curve]) -> Guides:
    if (share := _common_share(curves)) is None:
        return {"treat none": _level(0)}
    risk = np.arange(400) / 400
    return {"treat none": _level(0), "treat all": np.column_stack([risk, share - (1 - share) * risk / (1 - risk)])}


def _decision_axes(curves: list[Curve]) -> tuple[Axis, Axis]:
    """Past the highest risk that is predicted, nobody is treated."""
    top = max(it.chance or 0 for it in curves) or 1
    last = max(it.points[it.points[:, 1] != 0, 0].max(initial=0.04) for it in curves)
    return axis_over(0, last), axis_over(-top / 10, top)


def _gain(it: CurveSubject) -> Curve:
    found = points.gain_points(it.tallies.ranked(it.of_class))
    legend = f"{np.interp(0.1, *found.T):.1%} in the top 10%" if len(found) else ""
    return Curve(it.name, "gain", None, found, chance=_share_of_positives(it), legend=legend)


def _gain_guides(curves: list[Curve]) -> Guides:
    share = _common_share(curves)
    return {"chance": _DIAGONAL} | ({} if share is None else {"perfect": np.array([[0, 0], [share, 1], [1, 1]])})


def _against_prediction(it: CurveSubject, kind: str, y: Array) -> Curve:
    predictions = it.tallies.predictions
    x = predictions.array("pred")
    axes = axis_over(x.min(), x.max()), axis_over(y.min(), y.max(), 0 if kind == "residual" else y[0])
    if kind == "predicted":
        axes = (axis_over(x.min(), x.max(), y.min(), y.max()),) * 2
    means = bin_means(x, y, predictions, it.bins)
    bins = [CurveBin(amount(size), None, None) for size in means.rows]
    cells = density(x, y, axes, predictions.array("count"))
    return Curve(it.name, kind, None, means.points, bins=bins, density=cells, legend=f"means of {len(bins)} bins")


def _predicted(it: CurveSubject) -> Curve:
    return _against_prediction(it, "predicted", it.tallies.predictions.array("label"))


def _residual(it: CurveSubject) -> Curve:
    return _against_prediction(it, "residual", np.subtract(*map(it.tallies.predictions.array, ("label", "pred"))))


def _value_axes(curves: list[Curve]) -> tuple[Axis, Axis]:
    """The rows themselves are drawn for one curve only."""
    if len(curves) == 1:
        return curves[0].density.x, curves[0].density.y
    x, y = np.vstack([it.points for it in curves]).T
    return (axis_over(x), axis_over(y, 0)) if curves[0].kind == "residual" else (axis_over(x, y),) * 2


def _perfect(curves: list[Curve]) -> Guides:
    return {"perfect": np.array([[it, it] for it in _value_axes(curves)[0]])}


KINDS = {
    "roc": CurveKind(
        "ROC",
        "ROC",
        "false positive rate",
        "true positive rate",
        RANKING,
        _roc,
        lambda _: {"chance": _DIAGONAL},
        lead=points.roc_lead,
    ),
    "pr": CurveKind(
        "PR",
        "Precision-recall",
        "recall",
        "precision",
        RANKING,
        _precision_recall,
        _pr_guides,
        lead=points.pr_lead,
        is_stepped=True,
    ),
    "calibration": CurveKind(
        "Calibration",
        "Calibration",
        "predicted probability",
        "observed share",
        PROBABILITY,
        _calibration,
        lambda _: {"perfect": _DIAGONAL},
        _calibration_axes,
        is_of_one_class=False,
        has_markers=True,
    ),
    "cost": CurveKind(
        "Cost",
        "Cost curve",
        "probability cost of positives",
        "normalised expected cost",
        RANKING,
        _cost,
        lambda _: {"no skill": np.array([[0, 0], [0.5, 0.5], [1, 0]])},
        lambda _: (Axis(), Axis(0, 0.5)),
        points.cost_lead,
    ),
    "decision": CurveKind(
        "Decision",
        "Decision curve",
        "risk threshold",
        "net benefit",
        PROBABILITY,
        _decision,
        _decision_guides,
        _decision_axes,
    ),
    "gain": CurveKind("Gain", "Gains", "share of rows, from the top", "recall", RANKING, _gain, _gain_guides),
    "predicted": CurveKind(
        "Predicted",
        "Truth against prediction",
        "prediction",
        "truth",
        REGRESSION,
        _predicted,
        _perfect,
        _value_axes,
        is_of_one_class=False,
        has_markers=True,
    ),
    "residual": CurveKind(
        "Residual",
        "Residuals",
        "prediction",
        "residual: truth - prediction",
        REGRESSION,
        _residual,
        lambda _: {"perfect": _level(0)},
        _value_axes,
        is_of_one_class=False,
        has_markers=True,
    ),
}


def curves_of(name: str, tallies: Tallies, kinds: Sequence[str], bins: int = 10, level: float = 0.95) -> list[Curve]:
    """Where no class is the positive one, a curve of one class is drawn for each."""
    predictions = tallies.predictions
    classes = {name: predictions.positive}
    if predictions.positive is None:
        classes = {f"{name}: {it}" if name else it: index for index, it in enumerate(predictions.classes)}
    found = []
    for kind in map(KINDS.__getitem__, kinds):
        subjects = classes if kind.is_of_one_class else {name: None}
        found += [kind.build(CurveSubject(title, tallies, index, bins, level)) for title, index in subjects.items()]
    return found
