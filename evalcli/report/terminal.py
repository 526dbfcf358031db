"""Blocks as lines for a terminal. A number is never cut short: a table that is too wide is broken into panels."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from evalcli.report.document import Block, Charts, RankDiagram, Table, Text, Verdict
from evalcli.report.screen import STYLES, Line, Screen, width_of, wrap

_GAP = "  "
_NARROWEST_WRAPPED = 20


def lines_of(blocks: Sequence[Block], screen: Screen) -> list[Line]:
    lines: list[Line] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        is_same_paragraph = (
            isinstance(block, Text | Verdict) and type(before) is type(block) and _weight(before) == _weight(block)
        )
        if lines and not is_same_paragraph:
            lines.append([])
        lines += _block_lines(block, screen)
    return lines


def _weight(block: Block | None) -> str:
    return block.tone if isinstance(block, Text | Verdict) and block.tone not in ("good", "bad") else ""


def _block_lines(block: Block, screen: Screen) -> list[Line]:
    if isinstance(block, Table):
        return list(_table_lines(block, screen))
    if isinstance(block, Charts):
        from evalcli.report.text_charts import chart_lines

        return chart_lines(block.curves, screen)
    if isinstance(block, RankDiagram):
        from evalcli.report.rank_diagram import diagram_lines

        return diagram_lines(block.friedman, screen)
    return [[(line, STYLES[block.tone])] for line in screen.wrapped(block.text)]


def _table_lines(table: Table, screen: Screen) -> Iterator[Line]:
    cells = [[screen.safe(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - screen.width
    if table.narrow and excess > (0 if screen.fits else screen.width):
        yield from _table_lines(table.narrow, screen)
        return
    yield from ([(line, "bold")] for line in screen.wrapped(table.title) if line)
    if not table.rows:
        return
    if screen.fits and excess > 0 and table.is_words(len(widths) - 1) and widths[-1] - excess >= _NARROWEST_WRAPPED:
        widths[-1] -= excess
    for place, columns in enumerate(_panels(table.names, widths, screen)):
        yield from [[]] if place else []
        yield from _row_lines(table, -1, cells[0], columns, widths)
        yield [
            (
                _GAP.join(
                    ("-" if screen.ascii else "─") * widths[at] * bool(cells[0][at].strip()) or " " * widths[at]
                    for at in columns
                ),
                "dim",
            )
        ]
        for row, texts in enumerate(cells[1:]):
            yield from _row_lines(table, row, texts, columns, widths)


def _panels(names: int, widths: list[int], screen: Screen) -> list[list[int]]:
    panels = [list(range(names))]
    for at in range(names, len(widths)):
        needed = sum(widths[other] + len(_GAP) for other in panels[-1]) + widths[at]
        if screen.fits and needed > screen.width and len(panels[-1]) > names:
            panels.append(list(range(names)))
        panels[-1].append(at)
    return panels


def _row_lines(table: Table, row: int, texts: list[str], columns: list[int], widths: list[int]) -> Iterator[Line]:
    pieces = [wrap(texts[at], widths[at]) if width_of(texts[at]) > widths[at] else [texts[at]] for at in columns]
    for parts in zip_longest(*pieces, fillvalue=""):
        line: Line = []
        for at, text in zip(columns, parts, strict=True):
            padding, style = " " * (widths[at] - width_of(text)), STYLES[table.tones.get((row, at), "")]
            line += [(text, style), (padding, "")] if table.is_words(at) else [(padding, ""), (text, style)]
            line.append((_GAP, ""))
        yield line[:-2] if table.is_words(columns[-1]) else line[:-1]
