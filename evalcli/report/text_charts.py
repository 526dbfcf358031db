"""Curves drawn in Braille dots or plain ASCII."""

from itertools import groupby, pairwise, zip_longest

import numpy as np
from rich.cells import cell_len

from evalcli.arrays import Array
from evalcli.report.charts import Chart, charts_of, legend_figure, outline
from evalcli.report.screen import Line, Screen, Span
from evalcli.results import Curve

_COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "red")
_LETTERS = "ABCDEFGHIJKL"
_BREAK_EVEN = "o"
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_MARGIN = 5  # "0.4 ┤"
_BETWEEN = 4


def chart_lines(curves: list[Curve], screen: Screen) -> list[Line]:
    charts = charts_of(curves)
    # ASCII has an eighth of Braille's resolution, so it needs more room before charts share a row.
    abreast = 2 if len(charts) > 1 and screen.width >= (110 if screen.ascii else 78) else 1
    room = (screen.width - _BETWEEN * (abreast - 1)) // abreast
    # With five steps between ticks each way, every tick falls on a cell.
    columns = min(max((room - _MARGIN - 2) // 5, 4), 10) * 5 + 1
    panels = [_panel(chart, columns, 16 if columns > 40 else 11, screen) for chart in charts]
    lines: list[Line] = []
    for start in range(0, len(panels), abreast):
        lines += [[]] if lines else []
        for row in zip_longest(*panels[start : start + abreast], fillvalue=[]):
            padding = room + _BETWEEN - sum(cell_len(text) for text, _ in row[0])
            lines.append([*row[0], (" " * max(padding, 1), ""), *row[1]] if len(row) > 1 and row[1] else row[0])
    return lines


def _panel(chart: Chart, columns: int, rows: int, screen: Screen) -> list[Line]:
    canvas = _Canvas(columns, rows, screen.ascii)
    if chart.guide is not None:
        canvas.guide(chart.guide)
    marks = _LETTERS if len(chart.curves) > 1 else "*"
    for place, curve in enumerate(chart.curves):
        canvas.draw(outline(curve, 4 * columns, 8 * rows), marks[place], _colour(place))
    for place, curve in enumerate(chart.curves):
        if len(chart.curves) > 1:
            canvas.label(
                outline(curve, columns, rows), marks[place], _colour(place), (place + 1) / (len(chart.curves) + 1)
            )
        if curve.break_even is not None:
            canvas.put(curve.break_even, curve.break_even, (_BREAK_EVEN, f"bold {_colour(place)}"))
    title: Line = [(" " * _MARGIN, ""), (chart.title, "bold")]
    return [
        title,
        [(chart.kind.y_label, "dim")],
        *_framed(canvas, chart.kind.x_label),
        *_legend(chart, marks, columns, screen),
    ]


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _framed(canvas: "_Canvas", x_label: str) -> list[Line]:
    tick, side, corner, floor, notch = "+|+-+" if canvas.ascii else "┤│└─┬"
    lines: list[Line] = []
    for row, cells in enumerate(canvas.cells):
        step, between = divmod(row, (canvas.rows - 1) // 5)
        axis = f"    {side}" if between else f"{1 - step / 5:.1f} {tick}"
        runs = [("".join(text for text, _ in run), style) for style, run in groupby(cells, key=lambda cell: cell[1])]
        lines.append([(axis, "dim"), *runs])
    gap = (canvas.columns - 1) // 5
    numbers = "".join(f"{step / 5:.1f}".ljust(gap) for step in range(6)).rstrip()
    below = [
        f"    {corner}{(notch + floor * (gap - 1)) * 5}{notch}",
        f"    {numbers}",
        " " * _MARGIN + x_label.center(canvas.columns).rstrip(),
    ]
    return lines + [[(text, "dim")] for text in below]


def _legend(chart: Chart, marks: str, columns: int, screen: Screen) -> list[Line]:
    lines: list[Line] = []
    for place, curve in enumerate(chart.curves):
        mark = marks[place] if screen.ascii or len(chart.curves) > 1 else "⠒"
        name, figure = screen.safe(curve.model), legend_figure(curve)
        start: Line = [("  ", ""), (mark, _colour(place))]
        if cell_len(name) + len(figure) + 1 <= columns:
            lines.append([*start, (f" {name}: {figure}", "")])
        else:
            lines += [
                [*start, (f" {name if len(name) <= columns else '...' + name[3 - columns :]}", "")],
                [(f"    {figure}", "")],
            ]
    keys = [f"{'.' if screen.ascii else '·'} {chart.kind.guide_name}"] if chart.guide is not None else []
    keys += [f"{_BREAK_EVEN} break-even (BEP)"] if "break_even" in chart.kind.figures.values() else []
    return [*lines, [("  " + "  ".join(keys), "dim")]]


class _Canvas:
    """0 and 1 fall in the middle of the outer cells, level with their ticks."""

    def __init__(self, columns: int, rows: int, ascii: bool) -> None:
        self.columns, self.rows, self.ascii = columns, rows, ascii
        self.cells: list[list[Span]] = [[(" ", "")] * columns for _ in range(rows)]
        self._bits = np.zeros((rows, columns), int)

    def _dots(self, points: Array) -> Array:
        x, y = (points[:, 0] * (self.columns - 1) + 0.5) * 2, ((1 - points[:, 1]) * (self.rows - 1) + 0.5) * 4
        return np.column_stack([x, y]) - 1e-9

    def _trace(self, points: Array) -> Array:
        """The dots along the path, in order."""
        dots = self._dots(points)
        pieces = [np.linspace(start, end, int(np.abs(end - start).max()) + 2) for start, end in pairwise(dots)]
        return np.concatenate(pieces or [dots]).astype(int)

    def put(self, x: float, y: float, cell: Span) -> None:
        across, down = self._dots(np.array([[x, y]]))[0].astype(int)
        self.cells[down // 4][across // 2] = cell

    def guide(self, ends: Array) -> None:
        steps = self.rows if ends[0, 1] != ends[1, 1] else self.columns // 2 + 1
        for x, y in np.linspace(ends[0], ends[1], steps):
            self.put(x, y, ("." if self.ascii else "·", "dim"))

    def draw(self, points: Array, mark: str, style: str) -> None:
        for across, down in np.unique(self._trace(points), axis=0).tolist():
            row, column = down // 4, across // 2
            self._bits[row, column] |= _DOT_BITS[down % 4, across % 2]
            self.cells[row][column] = (mark if self.ascii else chr(0x2800 + self._bits[row, column]), style)

    def label(self, points: Array, mark: str, style: str, offset: float) -> None:
        """Letters along a curve tell it from the others without colour."""
        dots = self._trace(points)
        for share in np.arange(offset, 3) / 3 if len(dots) else ():
            across, down = dots[int(share * len(dots))]
            self.cells[down // 4][across // 2] = (mark, f"bold {style}")
