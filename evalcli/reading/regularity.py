"""A quick proof that a block of delimited text is regular, which polars does not check.

Polars pads short rows, and passes long rows and stray quotes in columns that it is not asked for.
"""

import numpy as np

from evalcli.arrays import Array

_QUOTE, _CR, _LF = b'"\r\n'


def regular_rows(data: bytes, delimiter: str, width: int) -> int | None:
    """The number of rows, if each has `width` cells and every quote opens or closes a cell."""
    text = np.frombuffer(data, np.uint8)
    has_quotes = b'"' in data
    is_mark = text == ord(delimiter)
    is_mark |= text == _LF
    if has_quotes:
        is_mark |= text == _QUOTE
    places = np.flatnonzero(is_mark)
    marks = text.take(places)
    if has_quotes:
        is_quote = marks == _QUOTE
        if not _quotes_enclose_cells(text, is_mark, places.compress(is_quote)):
            return None
        marks = marks.compress(~(np.logical_xor.accumulate(is_quote) | is_quote))
    ends_row = marks == _LF
    rows = int(np.count_nonzero(ends_row))
    return rows if len(marks) == rows * width and ends_row[width - 1 :: width].all() else None


def _quotes_enclose_cells(text: Array, is_mark: Array, quotes: Array) -> bool:
    """A doubled quote counts as one that closes beside one that opens. The block's last byte is a line end."""
    if len(quotes) % 2:
        return False
    after = quotes[1::2] + 1
    return bool(is_mark.take(quotes[::2] - 1).all() and is_mark.take(after + (text.take(after) == _CR)).all())
