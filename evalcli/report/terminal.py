"""Blocks for a terminal. A number is never cut short: a table that is too wide is broken into panels."""

import io
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.table import Table
from rich.text import Text

from evalcli.report.document import Block, Charts, IntervalPlots, Paragraph, RankDiagram, TextTable, Verdict
from evalcli.report.screen import Line, Screen

_STYLES = {"": "", "title": "bold", "faint": "dim", "strong": "bold", "good": "green", "bad": "bold red"}
_ASCII_HEAD = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_NEVER_WRAPPED = 1 << 24
_GAP = 2
_MOST_SEPARATE_ROWS = 100
_NARROWEST_WRAPPED = 20


def terminal_text(blocks: Sequence[Block], screen: Screen) -> str:
    parts: list[RenderableType] = []
    for place, block in enumerate(blocks):
        if place and not _continues(blocks[place - 1], block):
            parts.append(Text())
        parts += _rendered(block, screen)
    return _printed(parts, screen)


def message_text(label: str, style: str, lines: list[str], screen: Screen) -> str:
    return _printed([Text.assemble((label, style), " ", lines[0]), *map(Text, lines[1:])], screen)


def _printed(parts: list[RenderableType], screen: Screen) -> str:
    out, width = io.StringIO(), screen.width if screen.fits else _NEVER_WRAPPED
    console = Console(file=out, width=width, height=25, force_terminal=screen.has_colour, force_jupyter=False)
    for part in parts:
        console.print(part, crop=False)
    return "".join(line.rstrip(" ") + "\n" for line in out.getvalue().splitlines())


def _unwrapped(line: Line) -> Text:
    return Text.assemble(*line, no_wrap=True, overflow="ignore")


def _continues(before: Block, block: Block) -> bool:
    if not isinstance(block, Paragraph | Verdict) or not isinstance(before, type(block)):
        return False
    return before.tone == block.tone or {before.tone, block.tone} <= {"good", "bad"}


def _rendered(block: Block, screen: Screen) -> Iterator[RenderableType]:
    if isinstance(block, TextTable):
        yield from _tables(block, screen)
    elif isinstance(block, Charts):
        from evalcli.report.text_charts import chart_lines

        yield from map(_unwrapped, chart_lines(block.charts, screen))
    elif isinstance(block, RankDiagram):
        from evalcli.report.rank_diagram import CAPTION, diagram_lines

        yield from map(_unwrapped, diagram_lines(block.friedman, screen))
        yield Text(CAPTION.format(block.friedman.critical_difference), "dim")
    elif not isinstance(block, IntervalPlots):
        yield Text(screen.safe(block.text), _STYLES[block.tone])


def _tables(table: TextTable, screen: Screen) -> Iterator[RenderableType]:
    columns = [list(map(screen.safe, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    widths = [max(map(cell_len, cells)) for cells in columns]
    excess = sum(widths) + _GAP * (len(widths) - 1) - screen.width
    if table.narrow and excess > (0 if screen.fits else screen.width):
        yield from _tables(table.narrow, screen)
        return
    if table.title:
        yield Text(screen.safe(table.title), "bold")
    if not table.rows:
        return
    if screen.fits and excess > 0 and table.is_words(len(widths) - 1) and widths[-1] - excess >= _NARROWEST_WRAPPED:
        widths[-1] -= excess
    for place, panel in enumerate(panels(table.names, widths, screen.width if screen.fits else _NEVER_WRAPPED)):
        if place:
            yield Text()
        yield _rich_table(table, {at: columns[at] for at in panel}, widths, screen)


def panels(names: int, widths: list[int], room: int) -> list[list[int]]:
    """Runs of columns that fit the room, each behind the columns that name the rows."""
    found = [list(range(names))]
    for at in range(names, len(widths)):
        needed = sum(widths[other] + _GAP for other in found[-1]) + widths[at]
        if needed > room and len(found[-1]) > names:
            found.append(list(range(names)))
        found[-1].append(at)
    return found


def _rich_table(table: TextTable, columns: dict[int, list[str]], widths: list[int], screen: Screen) -> Table:
    drawn = Table(
        box=_ASCII_HEAD if screen.ascii else box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, _GAP - 1),
        border_style="dim",
        # With its width stated, rich never shrinks a column to fit.
        width=sum(widths[at] + _GAP for at in columns) - _GAP,
    )
    for at, cells in columns.items():
        drawn.add_column(
            Text(cells[0]), justify="left" if table.is_words(at) else "right", width=widths[at], overflow="fold"
        )
    if len(table.rows) > _MOST_SEPARATE_ROWS and all(
        widths[at] >= max(map(cell_len, it)) for at, it in columns.items()
    ):
        drawn.add_row(*(_whole_column(table, at, cells[1:], widths[at]) for at, cells in columns.items()))
        return drawn
    for row in range(len(table.rows)):
        drawn.add_row(*(Text(cells[row + 1], _tone(table, row, at)) for at, cells in columns.items()))
    return drawn


def _whole_column(table: TextTable, at: int, cells: list[str], width: int) -> SegmentLines:
    """As one tall cell. Rich takes a tenth of a millisecond to lay out each cell, which adds up in a long table."""
    lines = []
    for row, cell in enumerate(cells):
        padding = "" if table.is_words(at) else " " * (width - cell_len(cell))
        lines.append([Segment(padding + cell, Style.parse(_tone(table, row, at)))])
    return SegmentLines(lines, new_lines=True)


def _tone(table: TextTable, row: int, column: int) -> str:
    return _STYLES[table.tones.get((row, column), "")]
