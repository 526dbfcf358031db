"""Delimited text row by row, through the csv module: slow, but it knows each row's line and what is wrong with it."""

from typing import NamedTuple

from evalcli.formats.dialect import TextRow, csv, rows_of
from evalcli.formats.quotes import Quotes
from evalcli.formats.regularity import lines_are_rows
from evalcli.formats.text_file import LEAD, TextBlock
from evalcli.text import counted

_IF_PLAIN = ". If quotes are plain text in this file, say so with --quotes none"
_SWALLOWS = (
    f"a quote that opens here takes in lines that look like rows{_IF_PLAIN}; if that is one cell, with --quotes doubled"
)


class CarefulReading(NamedTuple):
    """The rows up to the first broken one, what is wrong with that one, and its line."""

    lines: list[str]
    rows: list[TextRow]
    problem: str | None
    problem_line: int


def read_carefully(block: TextBlock, quotes: Quotes, names: list[str], encoding: str) -> CarefulReading:
    delimiter = quotes.delimiter
    may_be_plain = not quotes.is_given and lines_are_rows(block.led, delimiter, len(names))
    lines = [line.decode(errors="surrogateescape") + "\n" for line in block.lines()]
    rows: list[TextRow] = []
    readable, line = _readable_lines(block), 0
    try:
        for row in rows_of(lines, delimiter, strict=True):
            if row.end > readable:
                return CarefulReading(lines, rows, undecodable(encoding), readable)
            if may_be_plain and "".join(lines[row.start + 1 : row.end]).strip():
                return CarefulReading(lines, rows, _SWALLOWS, row.start)
            if "".join(row.cells).strip(" \t\r\n\x1a"):
                if len(row.cells) != len(names):
                    is_last = block.is_last and not "".join(lines[row.end : row.end + 100]).strip()
                    return CarefulReading(lines, rows, _ragged(row, delimiter, len(names), is_last), row.start)
                if names[-1] in row.cells[-1] and _bare(row.cells) == _bare(names):
                    problem = "the header stands here again. Remove it, or pass the parts as a folder or a quoted glob"
                    return CarefulReading(lines, rows, problem, row.start)
                rows.append(row)
            line = row.end
    except csv.Error as error:
        return CarefulReading(lines, rows, malformed(error) + (_IF_PLAIN if may_be_plain else ""), line)
    return CarefulReading(lines, rows, block.problem, line)


def _bare(cells: list[str]) -> list[str]:
    return [cell.strip(' \t\ufeff"') for cell in cells]


def _readable_lines(block: TextBlock) -> int:
    try:
        block.led.decode()
    except UnicodeDecodeError as error:
        return block.led.count(b"\n", len(LEAD), error.start)
    return block.length()


def _ragged(row: TextRow, delimiter: str, width: int, is_last: bool) -> str:
    problem = f"the row has {counted(len(row.cells), 'cell')}, but the header has {width:,}"
    if len(row.cells) > width:
        return f"{problem}. A cell that holds {delimiter!r} must be in quotes"
    return f"{problem}. If it is a footer, --skip-footer 1 leaves it out" if is_last else problem


def undecodable(encoding: str) -> str:
    return f"the text is not valid {encoding}. Name its encoding with --encoding, such as cp1252"


def malformed(error: Exception) -> str:
    if "new-line" in str(error):
        return "a carriage return stands in the middle of the line"
    return 'a quote that opens on this line is not closed where a cell ends. Write a quote inside quotes as ""'
