"""Delimited text that is sound, but that polars would misread: blank rows, padded quotes, a quote in a plain cell."""

import re
from collections.abc import Iterable

from evalcli.formats.quotes import STAND_IN
from evalcli.formats.regularity import QUOTED_CELL, padding

_HOLE = b"\xff"  # no UTF-8 text has this byte


class UntidyBlock:
    """The quoted cells are set aside, so that what lies between them can be mended with no regard to quotes."""

    def __init__(self, led: bytes, delimiter: str) -> None:
        cut, spaces = re.escape(delimiter.encode()), padding(delimiter)
        pieces = [led]
        if b'"' in led:
            pieces = re.split(rb"([%b\n])(%b%b%b)" % (cut, spaces, QUOTED_CELL, spaces), led)
        self._cells = pieces[2::3]
        pieces[2::3] = [_HOLE] * len(self._cells)
        self._between = re.sub(rb"\n[ \r\n%b]*\n" % cut, b"\n", b"".join(pieces))

    @staticmethod
    def can_hold(led: bytes) -> bool:
        return _HOLE not in led

    @property
    def spans_lines(self) -> bool:
        return b"\n" in b"".join(self._cells)

    def without_blank_rows(self) -> bytes:
        return _filled(self._between, self._cells)

    def tidied(self) -> bytes:
        """A quote in a plain cell is hidden behind the stand-in."""
        return _filled(self._between.replace(b'"', STAND_IN.encode()), (cell.strip(b" ") for cell in self._cells))


def _filled(between: bytes, cells: Iterable[bytes]) -> bytes:
    return between.replace(b"%", b"%%").replace(_HOLE, b"%b") % tuple(cells)
