"""Finding a delimited file's delimiter and header from its first lines."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import dropwhile, islice
from typing import Any, NamedTuple

from evalcli import limits
from evalcli.text import MISSING_WORDS

# In a tie the earlier wins: commas also turn up in titles, in text and as decimal marks.
DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 100
_QUOTED_NAMES = re.compile(r'"[^"]*"(?: +"[^"]*")+(?: \w+)*')
_NUMBER_LIKE = re.compile(r"[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")


def _own_csv_module() -> Any:
    """The csv module keeps its limit on a cell's size in its own state, so raising it in a copy affects nobody else."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.LINE_BYTES)
    return module


csv = _own_csv_module()


class TextRow(NamedTuple):
    cells: list[str]
    start: int  # the lines that it spans, from 0
    end: int

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def numbers(self) -> int:
        return sum(1 for cell in self.cells if _NUMBER_LIKE.fullmatch(cell.strip()))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


def rows_of(lines: list[str], delimiter: str, first: int = 0, strict: bool = False) -> Iterator[TextRow]:
    """The rows from line `first` on, blank ones too."""
    # A space between a closing quote and the delimiter is padding, which the csv module would refuse.
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|\r*$)' if delimiter != " " else r'"\Z')
    tidy = (padding.sub('"', line) if '" ' in line else line for line in islice(lines, first, None))
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = first
    for cells in reader:
        yield TextRow(cells, start, first + reader.line_num)
        start = first + reader.line_num


def filled_rows(lines: list[str], delimiter: str, first: int, most: int) -> list[TextRow]:
    rows: list[TextRow] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in rows_of(lines, delimiter, first) if "".join(row.cells).strip()), most))
    return rows


def find_header(lines: list[str], delimiter: str | None, skip_rows: int | None) -> tuple[str, TextRow | None]:
    first = skip_rows or 0
    if hint := re.match(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*$', lines[0], re.IGNORECASE | re.ASCII):
        delimiter, first = delimiter or (hint[1] if hint[1].isascii() else None), max(first, 1)
    text = "".join(lines)
    possible = delimiter or [each for each in DELIMITERS if each in text or each == ","]
    readings = {each: filled_rows(lines, each, first, _SAMPLE_ROWS) for each in possible}
    splitting = [each for each, rows in readings.items() if _usual_width(rows) > 1]
    chosen = min(splitting, key=lambda each: _misfit_lines(readings[each]), default=delimiter or ",")
    rows = readings[chosen]
    is_quoted = bool(_QUOTED_NAMES.fullmatch("".join(lines[first : first + 1]).strip()))
    may_be_spaced = delimiter == " " or (delimiter is None and (is_quoted or not splitting))
    if may_be_spaced and (header := _spaced_header(filled_rows(lines, " ", first, _SAMPLE_ROWS), is_quoted)):
        return " ", header
    if not rows:
        return chosen, None
    return chosen, _below_titles(rows) if skip_rows is None else rows[0]


def _spaced_header(rows: list[TextRow], is_quoted: bool) -> TextRow | None:
    """Of a table as R's write.table gives it, which has no name over its row names. Prose has no even width,
    or else neither numbers nor names in quotes."""
    header, body = rows[:1], rows[1:-1] if len(rows) == _SAMPLE_ROWS else rows[1:]
    if not body or len(header[0].cells) < 2:
        return None
    width = _usual_width(body)
    usual = [row for row in body if len(row.cells) == width]
    if 2 * len(usual) <= len(body) or not (is_quoted or any(row.numbers for row in usual)):
        return None
    if len(header[0].cells) == width - 1 and len({row.cells[0] for row in usual}) == len(usual):
        return header[0]._replace(cells=["", *header[0].cells])
    return header[0] if len(header[0].cells) == width else None


def _usual_width(rows: list[TextRow]) -> int:
    """The commonest number of cells in a row that has several."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _misfit_lines(rows: list[TextRow]) -> int:
    """The lines that are no part of a row of the usual width. The sample may end in the middle of its last row."""
    width = _usual_width(rows)
    return sum(row.end - row.start for row in rows[:-1] if len(row.cells) != width) + (len(rows[-1].cells) != width)


def _below_titles(rows: list[TextRow]) -> TextRow:
    """The header. When in doubt it is the first row, so that a ragged table is refused and not read from row 2."""
    width, most_filled = _usual_width(rows), max(row.filled for row in rows)
    for place, row in enumerate(rows[:-1]):
        below = rows[place + 1]
        if len(row.cells) != width or 2 * row.filled <= most_filled:
            continue
        rest = list(dropwhile(lambda it: it.is_comment, rows[place + 1 :]))
        if (below.start > row.end or row.is_comment) and _names_numbers(rest, width):
            continue
        only_titles_above = all(_is_title(above, row) for above in rows[:place])
        return row if row.numbers < below.numbers or (only_titles_above and not row.numbers) else rows[0]
    return rows[0]


def _names_numbers(rows: list[TextRow], width: int) -> bool:
    """Whether the first row holds distinct names, which no later row has, over a row with numbers."""
    if len(rows) < 2 or not rows[0].numbers == 0 < rows[1].numbers:
        return False
    names = {cell.strip() for cell in rows[0].cells if cell.strip().lower() not in MISSING_WORDS}
    return len(names) == width and names.isdisjoint(cell.strip() for row in rows[1:] for cell in row.cells)


def _is_title(row: TextRow, header: TextRow) -> bool:
    return row.is_comment or row.end < header.start or (row.filled == 1 and bool(row.cells[0].strip()))
