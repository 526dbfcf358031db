"""A quick proof that a block of delimited text is regular, which polars does not check.

Polars pads short rows, and lets two stray quotes swallow the rows between them. The proof works on masks with one bit
for each byte, 64 to a word.
"""

import io
import re
from itertools import islice, pairwise

import numpy as np

from evalcli.arrays import Array

# One that is never closed runs to the end of the text.
QUOTED_CELL = rb'"(?:[^"]++|"")*+"?'
_QUOTE, _CR, _LF = b'"\r\n'
_NUMBER = re.compile(rb"[-+.,\deE\s]+")
_CACHED_BYTES = 1 << 19
_NEAR_END = 1 << 14
_PLAIN_START = b"\nx"


def is_regular(led: bytes, delimiter: str, rows: int, width: int, none_short: bool) -> bool:
    """Whether a block has this many rows of `width` cells, and every quote opens or closes a cell."""
    cuts, has_quotes = _mask(led, ord(delimiter)), b'"' in led
    if none_short and not has_quotes:
        return _count(cuts) == rows * (width - 1)
    ends = _mask(led, _LF)
    if has_quotes:
        quotes = _mask(led, _QUOTE)
        inside = _inside(quotes)
        if not _quotes_enclose_cells(led, quotes, inside, quotes | cuts | ends):
            return False
        if (ends & inside).any() and lines_are_rows(led, delimiter, width):
            return False
        cuts &= ~inside
        ends &= ~inside
    if none_short:
        return _count(cuts) == rows * (width - 1) and _count(ends) == rows + 1
    return np.array_equal(_count_before(cuts, _places(ends)), np.arange(rows + 1) * (width - 1))


def lines_are_rows(text: bytes, delimiter: str, width: int) -> bool:
    """Whether every line would be a whole row, if quotes were plain text. The lines on which the first long cell
    starts and ends must also have numbers in the same places, since prose can have just enough commas by chance."""
    cut = delimiter.encode()
    halves = islice((line.split(cut) for line in io.BytesIO(text) if line.count(b'"') % 2), 2)
    for cells in zip(*halves, strict=False):
        kinds = {bool(_NUMBER.fullmatch(cell)) for cell in cells if cell.strip() and b'"' not in cell}
        if len(kinds) > 1:
            return False
    return width > 1 and all(line.count(cut) == width - 1 for line in io.BytesIO(text) if line.strip())


def regular_rows(led: bytes) -> list[bytes]:
    """The rows of a regular block, whose quoted cells may hold line breaks."""
    ends = _places(_mask(led, _LF) & ~_inside(_mask(led, _QUOTE)))
    return [led[start + 1 : end] for start, end in pairwise(ends.tolist())]


def padding(delimiter: str) -> bytes:
    """The pattern of the spaces that may stand beside a quoted cell."""
    return b"" if delimiter == " " else b" *+"


def last_row_end(led: bytes, delimiter: str) -> int:
    """Where the last whole row ends, among whole lines that start outside any cell."""
    last, spaces = led.rfind(b'"') + 1, padding(delimiter)
    # Read backwards, this is an odd run of quotes that cannot open a cell. What follows is as the rest of a plain one.
    closing = rb'(?<!")"(?:"")*+%b[^%b\n" ]' % (spaces, re.escape(delimiter.encode()))
    for match in re.finditer(closing, led[max(last - _NEAR_END, 0) : last][::-1]):
        if not match.start():
            return len(led)
        after = last - match.start()
        if (end := _last_unquoted_end(_PLAIN_START + led[after:], delimiter)) > len(_PLAIN_START):
            return after + end - len(_PLAIN_START)
    return _last_unquoted_end(led, delimiter)


def _last_unquoted_end(led: bytes, delimiter: str) -> int:
    quotes, ends = _mask(led, _QUOTE), _mask(led, _LF)
    inside = _inside(quotes)
    if (quotes & inside & ~_moved_on(quotes | ends | _mask(led, ord(delimiter)))).any():
        # Counting quotes fails where one stands inside a plain cell, as in 12" pipe.
        cell = rb"(?<![^%b\n]) *+%b" % (re.escape(delimiter.encode()), QUOTED_CELL)
        return re.sub(cell, lambda match: b" " * len(match[0]), led).rfind(b"\n") + 1
    ends &= ~inside
    word = int(np.flatnonzero(ends)[-1])
    return word * 64 + int(ends[word]).bit_length()


def unquoted_places(text: bytes, marks: bytes, starts_quoted: bool) -> tuple[Array, bool]:
    """Where these bytes stand outside quotes, and whether the text ends inside them."""
    inside = _inside(_mask(text, _QUOTE))
    if starts_quoted:
        inside = ~inside
    found = np.bitwise_or.reduce([_mask(text, mark) for mark in marks])
    return _places(found & ~inside), bool(inside[-1] >> 63)


def _mask(data: bytes, byte: int) -> Array:
    text, words = np.frombuffer(data, np.uint8), np.zeros(len(data) // 64 + 1, "<u8")
    for start in range(0, len(text), _CACHED_BYTES):
        bits = np.packbits(text[start : start + _CACHED_BYTES] == byte, bitorder="little")
        words.view(np.uint8)[start // 8 :][: len(bits)] = bits
    return words


def _count(mask: Array) -> int:
    return int(np.bitwise_count(mask).sum())


def _places(mask: Array) -> Array:
    return np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little").view(bool))


def _count_before(mask: Array, places: Array) -> Array:
    from_place_on = mask.take(places >> 6) >> (places & 63).astype(np.uint64)
    return np.bitwise_count(mask).cumsum(dtype=np.int64).take(places >> 6) - np.bitwise_count(from_place_on)


def _inside(quotes: Array) -> Array:
    """Set from each opening quote up to the one that closes it: the running parity of the quotes."""
    parity = quotes ^ (quotes << 1)
    for distance in (2, 4, 8, 16, 32):
        parity ^= parity << distance
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return parity


def _moved_on(mask: Array) -> Array:
    moved = mask << 1
    moved[1:] |= mask[:-1] >> 63
    return moved


def _quotes_enclose_cells(led: bytes, quotes: Array, inside: Array, marks: Array) -> bool:
    """A doubled quote counts as one that closes beside one that opens. A block starts and ends with a line end."""
    if inside[-1] >> 63 or (quotes & inside & ~_moved_on(marks)).any():
        return False
    after_closing = _moved_on(quotes & ~inside) & ~marks
    if after_closing.any():
        returns = after_closing & _mask(led, _CR)
        after_closing = (after_closing & ~returns) | (_moved_on(returns) & ~marks)
    return not after_closing.any()
