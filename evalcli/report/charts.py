"""What a chart shows, for the terminal and for figures alike."""

from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.report.document import shown
from evalcli.results import Curve

MOST_CURVES = 12


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    guide: Array | None  # the line of chance, or of perfect calibration
    guide_name: str


def charts_of(curves: list[Curve]) -> list[Chart]:
    charts = []
    for kind in dict.fromkeys(curve.kind for curve in curves):
        alike = [curve for curve in curves if curve.kind == kind]
        more = f" (first {MOST_CURVES} of {len(alike):,})" if len(alike) > MOST_CURVES else ""
        drawn, diagonal = alike[:MOST_CURVES], np.array([[0.0, 0.0], [1.0, 1.0]])
        if kind == "roc":
            charts.append(Chart("ROC" + more, "false positive rate", "recall", drawn, diagonal, "chance"))
        elif kind == "pr":
            shares = {curve.chance for curve in drawn}
            guide = np.array([[0.0, *shares], [1.0, *shares]]) if len(shares) == 1 and None not in shares else None
            charts.append(Chart("Precision-recall" + more, "recall", "precision", drawn, guide, "chance"))
        else:
            charts.append(Chart("Calibration" + more, "predicted probability", "frequency", drawn, diagonal, "perfect"))
    return charts


def legend_figure(curve: Curve) -> str:
    if curve.kind == "calibration":
        return f"ECE {shown(curve.ece)}"
    return (
        f"AUC {shown(curve.area)}" if curve.kind == "roc" else f"AP {shown(curve.area)}, BEP {shown(curve.break_even)}"
    )


def outline(curve: Curve, columns: int, rows: int) -> Array:
    """The corners to join, thinned to the first and last point within each cell of a grid."""
    points = curve.points
    if len(points) > 2:
        cell = (points[:, 0] * columns).astype(np.int32) * (rows + 1) + (points[:, 1] * rows).astype(np.int32)
        changes = cell[1:] != cell[:-1]
        points = points[np.flatnonzero(np.append(True, changes) | np.append(changes, True))]
    if curve.kind != "pr" or not len(points):
        return points
    return np.column_stack([np.repeat(points[:, 0], 2)[:-1], np.repeat(points[:, 1], 2)[1:]])
