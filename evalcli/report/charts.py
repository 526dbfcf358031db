"""What a chart shows, for the terminal and for figures alike."""

from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.curves.kinds import KINDS, CurveKind
from evalcli.report.document import shown
from evalcli.results import Curve

MOST_CURVES = 12


class Chart(NamedTuple):
    title: str
    kind: CurveKind
    curves: list[Curve]
    guide: Array | None


def charts_of(curves: list[Curve]) -> list[Chart]:
    charts = []
    for name in dict.fromkeys(curve.kind for curve in curves):
        kind, alike = KINDS[name], [curve for curve in curves if curve.kind == name]
        more = f" (first {MOST_CURVES} of {len(alike):,})" if len(alike) > MOST_CURVES else ""
        charts.append(Chart(kind.title + more, kind, alike[:MOST_CURVES], kind.guide(alike[:MOST_CURVES])))
    return charts


def legend_figure(curve: Curve) -> str:
    return ", ".join(f"{name} {shown(getattr(curve, field))}" for name, field in KINDS[curve.kind].figures.items())


def outline(curve: Curve, columns: int, rows: int) -> Array:
    """The corners to join, thinned to the first and last point within each cell of a grid."""
    points = curve.points
    if len(points) > 2:
        cell = (points[:, 0] * columns).astype(np.int32) * (rows + 1) + (points[:, 1] * rows).astype(np.int32)
        changes = cell[1:] != cell[:-1]
        points = points[np.flatnonzero(np.append(True, changes) | np.append(changes, True))]
    if not KINDS[curve.kind].is_stepped or not len(points):
        return points
    return np.column_stack([np.repeat(points[:, 0], 2)[:-1], np.repeat(points[:, 1], 2)[1:]])
