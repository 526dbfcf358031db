"""What a chart shows, for the terminal and for figures alike."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.curves.axes import Axis, axis_over
from evalcli.curves.bins import Density
from evalcli.curves.kinds import KINDS, CurveKind
from evalcli.results.curve import Curve
from evalcli.results.sweep import SweepResult
from evalcli.text import shortest

MOST_CURVES = 12
_COUNTS = ("threshold", "tp", "fp", "fn", "tn")
_MOST_POINTS = 100_000


class Series(NamedTuple):
    name: str
    points: Array
    legend: str = ""
    is_stepped: bool = False
    has_markers: bool = False
    ends: Array | None = None  # of an interval round each point
    break_even: float | None = None


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    x: Axis
    y: Axis
    series: list[Series]
    guides: Mapping[str, Array]
    density: Density | None = None

    def shares(self, points: Array) -> Array:
        """From 0 to 1 across the chart. A point far outside is brought near, which keeps level lines as they are."""
        return np.clip(np.column_stack([self.x.share(points[:, 0]), self.y.share(points[:, 1])]), -5, 6)

    def outline(self, series: Series, columns: int, rows: int) -> Array:
        """The corners to join, thinned to the first and last point within each cell of a grid."""
        points = series.points
        if len(points) > columns:
            across, up = (
                (axis.share(it) * size).astype(np.int32)
                for axis, it, size in zip((self.x, self.y), points.T, (columns, rows), strict=True)
            )
            changes = (across[1:] != across[:-1]) | (up[1:] != up[:-1])
            points = points[np.flatnonzero(np.append(True, changes) | np.append(changes, True))]
        if not series.is_stepped or not len(points):
            return points
        return np.column_stack([np.repeat(points[:, 0], 2)[:-1], np.repeat(points[:, 1], 2)[1:]])


def charts_of(curves: list[Curve]) -> list[Chart]:
    charts = []
    for name in dict.fromkeys(curve.kind for curve in curves):
        kind, alike = KINDS[name], [curve for curve in curves if curve.kind == name]
        title = kind.title + (f" (first {MOST_CURVES} of {len(alike):,})" if len(alike) > MOST_CURVES else "")
        drawn = alike[:MOST_CURVES]
        series, density = [_series(it, kind) for it in drawn], drawn[0].density if len(drawn) == 1 else None
        charts.append(Chart(title, kind.x_label, kind.y_label, *kind.axes(drawn), series, kind.guides(drawn), density))
    return charts


def _series(curve: Curve, kind: CurveKind) -> Series:
    ends = [(it.low, it.high) for it in curve.bins if it.low is not None]
    own_ends = np.array(ends) if ends else None
    return Series(
        curve.model, curve.points, curve.legend, kind.is_stepped, kind.has_markers, own_ends, curve.break_even
    )


def sweep_chart(result: SweepResult) -> list[Chart]:
    """Shares have one chart, and each metric on another scale has its own."""
    step = len(result.table["threshold"]) // _MOST_POINTS + 1
    x, charts = result.table["threshold"][::step], []
    lines = {name: values[::step] for name, values in result.table.items() if name not in _COUNTS}
    shares = [name for name in lines if name in result.shares]
    best = [result.best["threshold"] or 0] if result.best else []
    for names in filter(None, [shares, *([name] for name in lines if name not in shares)]):
        series = [
            Series(name, np.column_stack([x, lines[name]])[np.isfinite(lines[name])]) for name in names[:MOST_CURVES]
        ]
        y = Axis() if names is shares else axis_over(0, lines[names[0]])
        guides = {
            f"best {result.settings['best']}, at {shortest(it)}": np.array([[it, y.low], [it, y.high]]) for it in best
        }
        label = "value" if len(names) > 1 else names[0]
        charts.append(Chart("At each threshold", "threshold", label, axis_over(x, *best), y, series, guides))
    return charts
