"""Charts, interval plots and the critical-difference diagram as SVG, PNG or PDF, drawn by matplotlib."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from evalcli.curves.bins import Density
from evalcli.report.charts import Chart
from evalcli.report.document import IntervalPlot
from evalcli.report.rank_diagram import cliques
from evalcli.results.compare import Friedman
from evalcli.text import visible

_SIDE = 3.1  # inches
_GRID = 1000
_MOST_DOTS = 1500
_LONGEST_NAME = 32
_DASHES = ("-", "--", "-.", ":")
_GUIDE_DASHES = ((0, (1, 2)), (0, (5, 2)))
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_TONES = {"good": "#009E73", "bad": "#D55E00", "faint": "0.55"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evalcli",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.93",
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _rendered(size: tuple[float, float], draw: Callable[[Figure], None], kind: str) -> bytes:
    with _styled():
        draw(figure := Figure(figsize=size))
        figure.savefig(file := io.BytesIO(), format=kind, dpi=200, bbox_inches="tight", metadata=_UNDATED.get(kind))
    return file.getvalue()


def _short(name: str) -> str:
    name = visible(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}...{name[15 - _LONGEST_NAME :]}"


def chart_figure(charts: list[Chart], kind: str) -> bytes:
    across = len(charts) if len(charts) <= 3 else (len(charts) + 1) // 2
    below = 1.0 + 0.22 * max(len(it.series) + len(it.guides) for it in charts)
    width, height = (_SIDE + 1) * across, (_SIDE + below) * -(-len(charts) // across)

    def draw(figure: Figure) -> None:
        for place, chart in enumerate(charts):
            row, column = divmod(place, across)
            left, bottom = (_SIDE + 1) * column, height - row * (_SIDE + below) - _SIDE
            _draw_chart(figure.add_axes((left / width, bottom / height, _SIDE / width, _SIDE / height)), chart)

    return _rendered((width, height), draw, kind)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    keys = []
    if chart.density:
        _draw_density(axes, chart.density)
    for place, series in enumerate(chart.series):
        colour, dashes = _COLOURS[place % len(_COLOURS)], _DASHES[place % len(_DASHES)]
        marker = "o" if series.has_markers else None
        (line,) = axes.plot(*chart.outline(series, _GRID, _GRID).T, color=colour, ls=dashes, marker=marker, ms=4)
        if series.ends is not None:
            axes.vlines(series.points[:, 0], *series.ends.T, color=colour, linewidth=1, alpha=0.6)
        if series.break_even is not None:
            axes.plot(series.break_even, series.break_even, "o", color=colour, markerfacecolor="white")
        keys.append((line, ": ".join(filter(None, [_short(series.name), series.legend]))))
    for dashes_of_guide, (name, points) in zip(_GUIDE_DASHES, chart.guides.items(), strict=False):
        least, most = np.transpose([chart.x.beyond(5), chart.y.beyond(5)])
        near = np.clip(points, least, most)
        (line,) = axes.plot(*near.T, color="0.45", lw=1, ls=dashes_of_guide, zorder=1.5)
        keys.append((line, visible(name)))
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=visible(chart.y_label))
    axes.set_xticks(chart.x.ticks, chart.x.labels)
    axes.set_yticks(chart.y.ticks, chart.y.labels)
    axes.set(xlim=chart.x.beyond(0.02), ylim=chart.y.beyond(0.02))
    axes.grid()
    axes.legend(*zip(*keys, strict=True), loc="upper left", bbox_to_anchor=(-0.03, -0.17), frameon=False, fontsize=9)


def _draw_density(axes: Axes, density: Density) -> None:
    up, across = np.nonzero(density.rows)
    if density.rows.sum() <= _MOST_DOTS:
        shares = (np.repeat(it, density.rows[up, across].astype(int)) + 0.5 for it in (across, up))
        x, y = (
            np.interp(it, (0, len(density.rows)), axis) for axis, it in zip((density.x, density.y), shares, strict=True)
        )
        axes.plot(x, y, ".", color="0.35", alpha=0.4, markersize=5, markeredgewidth=0, zorder=1)
        return
    half = len(density.rows) // 2
    rows = density.rows.reshape(half, 2, half, 2).sum((1, 3))
    greys, scale = LinearSegmentedColormap.from_list("", ["0.85", "0.5"]), LogNorm(1, max(rows.max(), 10))
    extent = (*density.x, *density.y)
    axes.imshow(rows, greys, scale, origin="lower", extent=extent, aspect="auto", interpolation="none", zorder=1)


def interval_figure(plot: IntervalPlot, kind: str) -> bytes:
    def draw(figure: Figure) -> None:
        axes = figure.add_axes((0, 0, 1, 1))
        for place, row in enumerate(plot.rows):
            colour = _TONES.get(row.tone, _COLOURS[0])
            if row.low is not None and row.high is not None:
                axes.hlines(place, row.low, row.high, color=colour, linewidth=1.5)
            axes.plot(row.value, place, "o", color=colour, markersize=5)
        if plot.reference is not None:
            axes.axvline(plot.reference, color="0.45", linewidth=1, linestyle=_GUIDE_DASHES[0])
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if plot.is_ratio:
            _ratio_scale(axes)
        axes.set_yticks(range(len(plot.rows)), [_short(it.name) for it in plot.rows])
        axes.set(ylim=(len(plot.rows) - 0.4, -0.6), xlabel=visible(plot.label), title=visible(plot.title))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")

    return _rendered((2.9, 0.26 * len(plot.rows) + 0.15), draw, kind)


def _ratio_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    decades = np.ptp(np.log10(axes.get_xlim()))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=7))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def rank_figure(friedman: Friedman, kind: str) -> bytes:
    """Demšar's diagram: the better half of the models is named on the left."""
    ranks = sorted(friedman.ranks.items(), key=lambda item: item[1])
    bars, models, left = (
        cliques([rank for _, rank in ranks], friedman.critical_difference),
        len(ranks),
        (len(ranks) + 1) // 2,
    )
    first = 0.45 * len(bars) + 0.9

    def draw(figure: Figure) -> None:
        axes = figure.add_axes((0, 0, 1, 1))
        for place, (name, rank) in enumerate(ranks):
            is_left = place < left
            depth, end = first + (place if is_left else models - 1 - place), 1 if is_left else models
            axes.plot([rank, rank, end], [0, depth, depth], color="0.25", linewidth=0.9, clip_on=False)
            shift, side = ((-4, 0), "right") if is_left else ((4, 0), "left")
            axes.annotate(
                f"{_short(name)} ({rank:.2f})", (end, depth), shift, textcoords="offset points", ha=side, va="center"
            )
        for place, ends in enumerate(bars):
            axes.plot(
                ends, [0.5 + 0.45 * place] * 2, color=_COLOURS[0], linewidth=3.5, solid_capstyle="round", clip_on=False
            )
        axes.set(xlim=(1, models), ylim=(first + left - 0.6, 0), yticks=[], xlabel="mean rank")
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        axes.xaxis.set(ticks_position="top", label_position="top")
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)

    return _rendered((3.0, 0.24 * (first + left)), draw, kind)
