"""Curves as SVG or PNG, drawn by matplotlib."""

import io
import warnings

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evalcli.report.charts import Chart, legend_figure, outline
from evalcli.text import visible

_GRID = 2000
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evalcli",
    "font.size": 10,
}


def figure_bytes(charts: list[Chart], kind: str) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        legend_rows = max(len(chart.curves) for chart in charts) + 2
        figure = Figure(figsize=(4.4 * len(charts), 4.4 + 0.2 * legend_rows), layout="constrained")
        for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            _draw(axes, chart)
        file = io.BytesIO()
        figure.savefig(
            file, format=kind, dpi=150, bbox_inches="tight", metadata={"Date": None} if kind == "svg" else None
        )
    return file.getvalue()


def _draw(axes: Axes, chart: Chart) -> None:
    handles, labels = [], []
    for place, curve in enumerate(chart.curves):
        marker = "o" if chart.kind.has_markers else None
        (line,) = axes.plot(
            *outline(curve, _GRID, _GRID).T, linestyle=_DASHES[place % len(_DASHES)], marker=marker, markersize=4
        )
        if curve.break_even is not None:
            axes.plot(curve.break_even, curve.break_even, "o", color=line.get_color(), markerfacecolor="white")
        handles.append(line)
        labels.append(f"{visible(curve.model)[-40:]}: {legend_figure(curve)}")
    if chart.guide is not None:
        handles += axes.plot(*chart.guide.T, color="0.6", linewidth=1, linestyle=(0, (1, 3)), zorder=1)
        labels.append(chart.kind.guide_name)
    axes.set(
        title=chart.title,
        xlabel=chart.kind.x_label,
        ylabel=chart.kind.y_label,
        xlim=(-0.02, 1.02),
        ylim=(-0.02, 1.02),
        aspect=1,
    )
    axes.grid(color="0.93")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(0, -0.14), frameon=False)
