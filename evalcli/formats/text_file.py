"""A text file as blocks of UTF-8 that end where records end, whatever its encoding and compression."""

import codecs
import io
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.part import TablePart
from evalcli.formats.quotes import Quotes
from evalcli.formats.regularity import last_row_end
from evalcli.formats.stored import StoredFile, TableEncoding
from evalcli.options.shared import InputOptions

_SMALL_BLOCK, _LARGE_BLOCK = 1 << 21, 1 << 23
HEAD_BYTES = 1 << 17
_TAIL_BYTES = 1 << 14
# Swapping the two turns old Mac line ends into ordinary ones, and back, with no loss.
SWAP_CR_LF = bytes.maketrans(b"\r\n", b"\n\r")
# An empty line before each block stops polars from taking text that starts with x^ for compressed data.
LEAD = b"\n"
TOO_LONG = "the line is over the limit of 16 MiB, or a quote that opens here is never closed"


class TextBlock(NamedTuple):
    led: bytes  # LEAD, then whole lines
    is_first: bool
    is_last: bool
    problem: str | None = None

    def length(self) -> int:
        return self.led.count(b"\n") - 1

    def lines(self) -> list[bytes]:
        return self.led.split(b"\n")[1:-1]

    def series(self) -> pl.Series:
        """A row for each line."""
        return pl.read_lines(self.led).to_series().slice(1)


class TextFile:
    def __init__(self, stored: StoredFile, encoding: TableEncoding) -> None:
        self.stored, self.name, self.encoding = stored, stored.name, codecs.lookup(encoding.name).name
        start = stored.start(HEAD_BYTES)
        self.has_mark = start.startswith(codecs.BOM_UTF8)
        self.big_endian = start.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        first_end = re.search(rb"\r+\n?|\n", start if self.is_utf8 else next(self._transcoded(_LARGE_BLOCK), b""))
        self.mac_line_ends = bool(first_end and not first_end[0].endswith(b"\n"))
        # Each block has a fixed cost, but the threads wait for the first ones.
        self.block_bytes = min(max(stored.size >> 4, _SMALL_BLOCK), _LARGE_BLOCK)
        self.head = self._head()
        self.tail = b""  # the last lines, once they have been read

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    def expected_blocks(self) -> int | None:
        return None if self.stored.is_packed else self.stored.size // self.block_bytes + 1

    def head_lines(self, most: int) -> list[bytes]:
        """Each with its line end."""
        return list(islice(io.BytesIO(self.head), most))

    def _head(self) -> bytes:
        """The first lines, whole."""
        data = b""
        for chunk in self._chunks(HEAD_BYTES * 4):
            data += chunk
            if len(data) >= HEAD_BYTES and (data.count(b"\n") > 20 or len(data) > limits.LINE_BYTES):
                data = data[: data.rfind(b"\n", 0, max(HEAD_BYTES, len(data) - len(chunk) // 2)) + 1] or data
                break
        data = data.removesuffix(b"\n") + b"\n"
        if data.index(b"\n") > limits.LINE_BYTES:
            raise UsageError(f"{self.name}, line 1: {TOO_LONG}.")
        return data

    def blocks(self, skip_bytes: int, quotes: Quotes | None, footer: int) -> Iterator[TextBlock]:
        """`quotes` is given if quoted cells can span lines. The last `footer` lines are left out."""
        held, is_first = LEAD, True
        for data in _whole_records(self._chunks(self.block_bytes), skip_bytes, quotes):
            if data is None:
                yield TextBlock(held, is_first, False, TOO_LONG)
                return
            if held == LEAD:
                held = data
            elif data.isspace() or (footer and data.rstrip().count(b"\n") <= footer):
                held += data[len(LEAD) :]
            else:
                yield TextBlock(held, is_first, False)
                held, is_first = data, False
        self.tail = held[-_TAIL_BYTES:]
        if footer:
            held = held.rstrip().rsplit(b"\n", footer)[0] + b"\n"
        yield TextBlock(held, is_first, True)

    def encoded(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """UTF-8 text as this file would store it: the same encoding, byte order mark and kind of line end."""
        encoding, mark = self.encoding, ""
        if self.is_utf8:
            encoding, mark = "utf-8", "\ufeff" if self.has_mark else ""
        elif encoding in ("utf-16", "utf-32"):
            encoding, mark = encoding + ("-be" if self.big_endian else "-le"), "\ufeff"
        encoder = codecs.getincrementalencoder(encoding)()
        yield encoder.encode(mark)
        for block in blocks:
            text = block.translate(SWAP_CR_LF) if self.mac_line_ends else block
            yield text if self.is_utf8 else encoder.encode(text.decode())
        yield encoder.encode("", final=True)

    def _chunks(self, size: int) -> Iterator[bytes]:
        chunks = self.stored.chunks(size) if self.is_utf8 else self._transcoded(size)
        for place, chunk in enumerate(chunks):
            text = chunk if place else chunk.removeprefix(codecs.BOM_UTF8)
            yield text.translate(SWAP_CR_LF) if self.mac_line_ends else text

    def _transcoded(self, size: int) -> Iterator[bytes]:
        # An undecodable byte becomes invalid UTF-8, which the parser then reports with its line.
        codecs.register_error("evalcli", lambda error: ("\udc80", getattr(error, "end", 0)))
        try:
            for text in codecs.iterdecode(self.stored.chunks(size), self.encoding, "evalcli"):
                yield text.encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise UsageError(f"{self.name} is not {self.encoding} text ({error}). Check --encoding.") from None


@dataclass
class PartSource:
    """What a format is given to open."""

    stored: StoredFile
    encoding: TableEncoding
    options: InputOptions

    @cached_property
    def text(self) -> TextFile:
        return TextFile(self.stored, self.encoding)


class TextPart(TablePart):
    """A part whose records are lines of text. Its blocks also have `records(rows)`: their rows as they were written,
    given how many there were at the first reading."""

    line_end = "\n"

    def __init__(self, source: PartSource) -> None:
        self.file, self.stored, self.options = source.text, source.stored, source.options
        self.name, self.encoding, self.notes = source.stored.name, self.file.encoding, []

    def expected_blocks(self) -> int | None:
        return self.file.expected_blocks()

    def last_lines(self, count: int) -> str:
        return b"\n".join(self.file.tail.rstrip().split(b"\n")[-count:]).decode(errors="replace")

    def header_with(self, names: list[str]) -> bytes:
        """What stands above the first record, with more columns named."""
        return b""

    @abstractmethod
    def with_cells(self, records: pl.Series, added: pl.DataFrame) -> pl.DataFrame:
        """Records with more cells, as columns to be written with the delimiter between them."""

    @abstractmethod
    def with_partition(self, records: pl.Series) -> pl.Series:
        """Records with the cells that their folders gave them."""


def _whole_records(chunks: Iterator[bytes], skip_bytes: int, quotes: Quotes | None) -> Iterator[bytes | None]:
    """None stands for a record that is too long."""
    rest = b""
    for chunk in chunks:
        chunk, skip_bytes = chunk[skip_bytes:], max(skip_bytes - len(chunk), 0)
        if len(rest) + (chunk.find(b"\n") + 1 or len(chunk)) > limits.LINE_BYTES + 2:
            yield None
            return
        end = chunk.rfind(b"\n") + 1
        if not end:
            rest += chunk
            continue
        data, rest = b"".join([LEAD, rest, memoryview(chunk)[:end]]), chunk[end:]
        if quotes and b'"' in data:
            data = quotes.hidden(data)
            end = last_row_end(data, quotes.delimiter)
            data, rest = data[:end], data[end:] + rest
        if data != LEAD:
            yield data
    if rest:
        data = LEAD + rest.removesuffix(b"\n") + b"\n"
        yield quotes.hidden(data) if quotes else data
