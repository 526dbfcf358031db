"""A quick proof that a block of delimited text is regular, which polars does not check.

Polars pads short rows, and passes long rows and stray quotes in columns that it is not asked for.
"""

from itertools import pairwise

import numpy as np

from evalcli.arrays import Array

_WIDE = 8
_QUOTE, _CR, _LF = b'"\r\n'


def is_regular(led: bytes, delimiter: str, rows: int, width: int, none_short: bool) -> bool:
    """Whether a block has this many rows of `width` cells, and every quote opens or closes a cell."""
    text, has_quotes = np.frombuffer(led, np.uint8), b'"' in led
    is_mark = text == ord(delimiter)
    if none_short and not has_quotes:
        return int(np.count_nonzero(is_mark)) == rows * (width - 1)
    if width > _WIDE and not has_quotes:
        ends = np.flatnonzero(text == _LF)
        return np.array_equal(_count_before(is_mark, ends), np.arange(rows + 1) * (width - 1))
    is_mark |= text == _LF
    if has_quotes:
        is_mark |= text == _QUOTE
    places = np.flatnonzero(is_mark)
    marks = text.take(places)
    if has_quotes:
        is_quote = marks == _QUOTE
        if not _quotes_enclose_cells(text, is_mark, places.compress(is_quote)):
            return False
        marks = marks.compress(~(np.logical_xor.accumulate(is_quote) | is_quote))
    ends_row = marks == _LF
    return (
        len(marks) == rows * width + 1 and int(np.count_nonzero(ends_row)) == rows + 1 and bool(ends_row[::width].all())
    )


def _count_before(is_mark: Array, places: Array) -> Array:
    """How many marks come before each place. Counting 64 at a time beats listing them where they are many."""
    packed = np.packbits(is_mark, bitorder="little")
    words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
    from_place_on = words.take(places >> 6) >> (places & 63).astype(np.uint64)
    return np.bitwise_count(words).cumsum(dtype=np.int64).take(places >> 6) - np.bitwise_count(from_place_on)


def regular_rows(led: bytes) -> list[bytes]:
    """The rows of a regular block, whose quoted cells may hold line breaks."""
    text = np.frombuffer(led, np.uint8)
    ends = np.flatnonzero(text == _LF)
    ends = ends[np.flatnonzero(text == _QUOTE).searchsorted(ends) % 2 == 0]
    return [led[start + 1 : end] for start, end in pairwise(ends.tolist())]


def _quotes_enclose_cells(text: Array, is_mark: Array, quotes: Array) -> bool:
    """A doubled quote counts as one that closes beside one that opens. A block starts and ends with a line end."""
    if len(quotes) % 2:
        return False
    after = quotes[1::2] + 1
    return bool(is_mark.take(quotes[::2] - 1).all() and is_mark.take(after + (text.take(after) == _CR)).all())
