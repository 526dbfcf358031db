"""The ways in which delimited text writes a quote that is part of a cell.

Parsing knows one way, in which the quote is doubled. For the others, such quotes are hidden from it behind a stand-in.
"""

import re
from contextlib import suppress

import polars as pl

from evalcli.formats.dialect import csv, rows_of
from evalcli.formats.regularity import last_row_end, lines_are_rows

STAND_IN = "\ufdd0"  # a noncharacter, which Unicode sets aside for a program's own use
_ESCAPED = b'\\"'
_OPENS_TAB_CELL = re.compile(rb'"(?<=[\t\n]")')
_SAMPLE_BYTES = 1 << 17


class Quotes:
    """Unless --quotes gives the style, the first quote that the styles read differently settles it, and a style other
    than doubling is taken only where doubling fails."""

    def __init__(self, given: str | None) -> None:
        self.style, self.is_given = given or "doubled", given is not None
        self.delimiter, self._width = ",", 0
        self._may_be_escaped = self._may_be_plain = False

    def expect(self, header: bytes, delimiter: str, width: int) -> None:
        self.delimiter, self._width = delimiter, width
        self._may_be_escaped = not self.is_given
        self._may_be_plain = not self.is_given and delimiter == "\t" and b'"' not in header

    def hidden(self, led: bytes) -> bytes:
        """For whole lines that start with a line end, outside any cell."""
        if self._may_be_escaped and b"\\" in led and (at := led.find(_ESCAPED)) >= 0:
            self._try_backslash(self._sample(led, at))
        if self._may_be_plain and (opening := _OPENS_TAB_CELL.search(led)):
            self._try_plain(self._sample(led, opening.start()))
        return _hidden(led, self.style)

    def in_cell(self, cell: str) -> str:
        return cell if self.style == "doubled" else cell.replace(STAND_IN, '"')

    def in_cells(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells if self.style == "doubled" else with_quotes_shown(cells)

    def as_written(self, records: pl.Series) -> pl.Series:
        if self.style == "doubled":
            return records
        return records.str.replace_all(STAND_IN, '"' if self.style == "none" else _ESCAPED.decode(), literal=True)

    def _sample(self, led: bytes, at: int) -> bytes:
        """Whole lines, from the start of the row that holds this byte."""
        start = last_row_end(led[: led.rindex(b"\n", 0, at) + 1], self.delimiter)
        return led[start : led.find(b"\n", at + _SAMPLE_BYTES) + 1 or None]

    def _try_backslash(self, sample: bytes) -> None:
        self._may_be_escaped = False
        if self._sound_lines(_hidden(sample, "backslash")) > self._sound_lines(sample):
            self.style, self._may_be_plain = "backslash", False

    def _try_plain(self, sample: bytes) -> None:
        self._may_be_plain = False
        if lines_are_rows(sample, self.delimiter, self._width) and self._sound_lines(sample) < sample.count(b"\n"):
            self.style, self._may_be_escaped = "none", False

    def _sound_lines(self, sample: bytes) -> int:
        """How many lines come before the first broken row."""
        lines, sound = [line + "\n" for line in sample.decode(errors="replace").split("\n")[:-1]], 0
        with suppress(csv.Error):
            for row in rows_of(lines, self.delimiter, strict=True):
                if row.filled and len(row.cells) != self._width:
                    break
                sound = row.end
        return sound


def with_quotes_shown(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(pl.col(pl.String).str.replace_all(STAND_IN, '"', literal=True))


def _hidden(text: bytes, style: str) -> bytes:
    if style == "none":
        return text.replace(b'"', STAND_IN.encode())
    if style == "backslash":
        # A doubled backslash escapes nothing after it.
        return b"\\\\".join(piece.replace(_ESCAPED, STAND_IN.encode()) for piece in text.split(b"\\\\"))
    return text
