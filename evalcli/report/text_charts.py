"""Charts for a terminal: their frames, legends and layout."""

from itertools import groupby, zip_longest

import numpy as np
from rich.cells import cell_len

from evalcli.curves.axes import STEPS
from evalcli.report.canvas import Canvas
from evalcli.report.charts import Chart
from evalcli.report.screen import Line, Screen

_COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "red")
_LETTERS = "ABCDEFGHIJKL"
_BREAK_EVEN = "o"
_BETWEEN = 4


def chart_lines(charts: list[Chart], screen: Screen) -> list[Line]:
    # ASCII has an eighth of Braille's resolution, so it needs more room before charts share a row.
    abreast = 2 if len(charts) > 1 and screen.width >= (110 if screen.ascii else 78) else 1
    room = (screen.width - _BETWEEN * (abreast - 1)) // abreast
    panels = [_panel(chart, room, screen) for chart in charts]
    lines: list[Line] = []
    for start in range(0, len(panels), abreast):
        lines += [[]] if lines else []
        for row in zip_longest(*panels[start : start + abreast], fillvalue=[]):
            padding = room + _BETWEEN - sum(cell_len(text) for text, _ in row[0])
            lines.append([*row[0], (" " * max(padding, 1), ""), *row[1]] if len(row) > 1 and row[1] else row[0])
    return lines


def _panel(chart: Chart, room: int, screen: Screen) -> list[Line]:
    margin = max(map(len, chart.y.labels)) + 2
    overhang = len(chart.x.labels[-1]) // 2
    columns = min(max((room - margin - 1 - overhang) // STEPS, 4), 10) * STEPS + 1
    canvas = Canvas(columns, 16 if columns > 40 else 11, screen.ascii)
    keys = _background(canvas, chart)
    marks = _LETTERS if len(chart.series) > 1 else "*"
    _foreground(canvas, chart, marks)
    if any(it.break_even is not None for it in chart.series):
        keys.append(f"{_BREAK_EVEN} break-even (BEP)")
    return [
        [(" " * margin, ""), (chart.title, "bold")],
        [(screen.safe(chart.y_label), "dim")],
        *_framed(canvas, chart, margin),
        *_legend(chart, marks, room - 4, screen),
        *([(f"  {line}", "dim")] for line in _packed(list(map(screen.safe, keys)), room - 2)),
    ]


def _background(canvas: Canvas, chart: Chart) -> list[str]:
    """Gives the keys to what it draws."""
    keys, marks = [], ".+" if canvas.ascii else "·+"
    if chart.density:
        keys.append(f"{canvas.shade(chart.density.rows)} rows")
        marks = "-"
    for mark, (name, points) in zip(marks, chart.guides.items(), strict=False):
        canvas.guide(chart.shares(points), (mark, "dim"))
        keys.append(f"{mark} {name}")
    if len(chart.series) == 1 and (ends := chart.series[0].ends) is not None:
        for x, own in zip(chart.series[0].points[:, 0], ends, strict=True):
            bar = np.column_stack([np.full(4 * canvas.rows, x), np.linspace(own[0], own[1], 4 * canvas.rows)])
            canvas.put(chart.shares(bar), ("|" if canvas.ascii else "│", "dim"))
        keys.append(f"{'|' if canvas.ascii else '│'} interval")
    return keys


def _foreground(canvas: Canvas, chart: Chart, marks: str) -> None:
    several = len(chart.series) > 1
    for place, series in enumerate(chart.series):
        canvas.draw(
            chart.shares(chart.outline(series, 4 * canvas.columns, 8 * canvas.rows)), marks[place], _colour(place)
        )
    for place, series in enumerate(chart.series):
        style = f"bold {_colour(place)}"
        if series.has_markers and not several:
            canvas.put(chart.shares(series.points), (_marker(canvas.ascii), style))
        if several:
            path = chart.shares(chart.outline(series, canvas.columns, canvas.rows))
            canvas.label(path, marks[place], _colour(place), (place + 1) / (len(chart.series) + 1))
        if series.break_even is not None:
            canvas.put(np.full((1, 2), series.break_even), (_BREAK_EVEN, style))


def _marker(ascii: bool) -> str:
    return "o" if ascii else "●"


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _framed(canvas: Canvas, chart: Chart, margin: int) -> list[Line]:
    tick, side, corner, floor, notch = "+|+-+" if canvas.ascii else "┤│└─┬"
    lines: list[Line] = []
    for row, cells in enumerate(canvas.cells):
        step, between = divmod(row, (canvas.rows - 1) // STEPS)
        axis = side if between else f"{chart.y.labels[STEPS - step]} {tick}"
        runs = [("".join(text for text, _ in run), style) for style, run in groupby(cells, key=lambda cell: cell[1])]
        lines.append([(axis.rjust(margin), "dim"), *runs])
    gap, numbers = (canvas.columns - 1) // STEPS, ""
    for step, label in enumerate(chart.x.labels):
        start = max(margin + step * gap - len(label) // 2, 0)
        if start > len(numbers) or not numbers:
            numbers = numbers.ljust(start) + label
    below = [
        f"{corner.rjust(margin)}{(notch + floor * (gap - 1)) * STEPS}{notch}",
        numbers,
        " " * margin + chart.x_label.center(canvas.columns).rstrip(),
    ]
    return lines + [[(text, "dim")] for text in below]


def _legend(chart: Chart, marks: str, room: int, screen: Screen) -> list[Line]:
    lines: list[Line] = []
    for place, series in enumerate(chart.series):
        mark = marks[place]
        if len(chart.series) == 1 and series.has_markers:
            mark = _marker(screen.ascii)
        elif len(chart.series) == 1 and not screen.ascii:
            mark = "⠒"
        name, start = screen.safe(series.name), [("  ", ""), (mark, _colour(place))]
        name = name if cell_len(name) <= room else "..." + name[3 - room :]
        if not series.legend:
            lines.append([*start, (f" {name}", "")])
        elif cell_len(name) + len(series.legend) + 2 <= room:
            lines.append([*start, (f" {name}: {series.legend}", "")])
        else:
            lines += [[*start, (f" {name}", "")], [(f"    {series.legend}", "")]]
    return lines


def _packed(keys: list[str], room: int) -> list[str]:
    lines: list[str] = []
    for key in keys:
        if lines and len(lines[-1]) + 2 + len(key) <= room:
            lines[-1] += f"  {key}"
        else:
            lines.append(key)
    return lines
