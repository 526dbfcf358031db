"""Writing a split: each row's own text, with the added cells after it, in the input's delimiter and encoding."""

import codecs
import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.parallel import in_parallel
from evalcli.reading.delimited import DelimitedPart
from evalcli.reading.frames import FramePart
from evalcli.reading.json_lines import JsonLinesPart
from evalcli.reading.parts import Piece
from evalcli.reading.table import Table
from evalcli.reading.text_file import SWAP_CR_LF, TextFile
from evalcli.text import quoted

Change = Callable[[pl.DataFrame, slice], pl.DataFrame]


class Copier:
    """Copies a table, with columns added or rows chosen."""

    def __init__(self, table: Table, piece_rows: list[int]) -> None:
        self.table, self.first, self._piece_rows = table, table.parts[0], piece_rows
        self._hashes: Array | None = None
        if any((part.suffix, part.delimiter) != (self.first.suffix, self.first.delimiter) for part in table.parts):
            raise UsageError(f"The parts of {table.name} differ in format or delimiter, so they cannot be one file.")

    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None:
        if isinstance(self.first, FramePart):
            self._sink(pl.concat([self._lazy(), added.lazy()], how="horizontal"), out)
        elif isinstance(self.first, JsonLinesPart):
            self._copy(lambda lines, rows: _with_keys(lines, added[rows]), b"", out)
        else:
            self._copy(lambda lines, rows: _with_cells(lines, added[rows]), self._header(added.columns), out)

    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        """Each row as often as `counts` says."""

        def choose(frame: pl.DataFrame, rows: slice) -> pl.DataFrame:
            return frame[np.repeat(np.arange(len(frame)), counts[rows])]

        if isinstance(self.first, FramePart):
            mark = "_" + max(self.table.columns, key=len)
            marked = pl.concat([self._lazy(), pl.LazyFrame({mark: counts.astype(np.uint32)})], how="horizontal")
            repeated = (
                marked.filter(pl.nth(-1) > 0)
                .with_columns(pl.int_ranges(pl.nth(-1)).alias(mark))
                .explode(pl.selectors.last())
            )
            self._sink(repeated.drop(pl.selectors.last()), out)
        else:
            self._copy(choose, self._header([]), out)

    def row_hashes(self) -> Array:
        """Equal for identical rows. They come free with a copy."""
        if self._hashes is None:
            for _ in self._each_piece(lambda frame, rows: None):
                pass
        assert self._hashes is not None
        return self._hashes

    def _lazy(self) -> pl.LazyFrame:
        return pl.concat([part.frame.lazy() for part in self.table.parts if isinstance(part, FramePart)])

    def _sink(self, frame: pl.LazyFrame, out: IO[bytes]) -> None:
        try:
            # The file's own metadata is kept, but for its Arrow schema, which lacks the added columns.
            stored = pl.read_parquet_metadata(self.first.path) if self.first.path else {}
            frame.sink_parquet(
                out, metadata={name: it for name, it in stored.items() if name != "ARROW:schema"} or None
            )
        except pl.exceptions.PolarsError as error:
            raise UsageError(f"Cannot copy {self.table.name}: {str(error).splitlines()[0]}") from None

    def _each_piece(self, work: Callable[[pl.DataFrame, slice], bytes | None]) -> Iterator[bytes | None]:
        hashes = np.empty(sum(self._piece_rows), np.uint64) if self._hashes is None else None

        def one(located: tuple[Piece, slice]) -> bytes | None:
            piece, rows = located
            frame = piece.records(rows.stop - rows.start)
            if len(frame) != rows.stop - rows.start:
                raise self._changed()
            if hashes is not None and len(frame):
                hashes[rows] = (frame.to_series().hash() if frame.width == 1 else frame.hash_rows()).to_numpy()
            return work(frame, rows)

        yield from self.table.tracked(in_parallel(one, self._located_pieces()), "Writing")
        self._hashes = self._hashes if hashes is None else hashes

    def _located_pieces(self) -> Iterator[tuple[Piece, slice]]:
        start, known, total = 0, iter(self._piece_rows), sum(self._piece_rows)
        for piece in self.table.pieces(None):
            end = start + (piece.length() if isinstance(self.first, FramePart) else next(known, total + 1))
            if end > total:
                raise self._changed()
            yield piece, slice(start, end)
            start = end
        if start < total:
            raise self._changed()

    def _changed(self) -> UsageError:
        return UsageError(f"{self.table.name} changed while it was being read.")

    @property
    def _line_end(self) -> str:
        return "\r\n" if isinstance(self.first, DelimitedPart) and self.first.header.endswith(b"\r\n") else "\n"

    def _header(self, names: list[str]) -> bytes:
        if not isinstance(self.first, DelimitedPart):
            return b""
        cells = io.StringIO()
        csv.writer(cells, delimiter=self.first.separator, lineterminator=self._line_end).writerow(
            ["", *names] if names else []
        )
        return self.first.preamble + self.first.header.rstrip(b"\r\n") + cells.getvalue().encode()

    def _copy(self, change: Change, header: bytes, out: IO[bytes]) -> None:
        assert isinstance(self.first, DelimitedPart | JsonLinesPart)

        def as_bytes(lines: pl.DataFrame, rows: slice) -> bytes:
            buffer, separator = io.BytesIO(), self.first.delimiter or ","
            change(lines, rows).write_csv(
                buffer, include_header=False, separator=separator, line_terminator=self._line_end, quote_style="never"
            )
            return buffer.getvalue()

        blocks = (block for blocks in ([header], self._each_piece(as_bytes)) for block in blocks if block)
        try:
            out.writelines(_encoded(blocks, self.first.file))
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object[error.start]!r} cannot be written in {self.first.encoding}.") from None


def _with_cells(lines: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([lines.to_series(), *(column.alias(str(place)) for place, column in enumerate(added))])


def _with_keys(lines: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    text = lines.to_series().str.strip_suffix("}")
    for column in added:
        mentions = lines.to_series().filter(text.str.contains(json.dumps(column.name), literal=True))
        if any(column.name in json.loads(line) for line in mentions):
            raise UsageError(f"Some rows already have the key {quoted(column.name)}. Name the new one with --column.")
        value = column.cast(pl.String) if column.dtype.is_integer() else '"' + column.cast(pl.String) + '"'
        text = text + f", {json.dumps(column.name)}: " + value.fill_null("null")
    return (text.str.replace(r"^\{\s*, ", "{") + "}").to_frame()


def _encoded(blocks: Iterable[bytes], like: TextFile) -> Iterator[bytes]:
    encoding, mark = like.encoding, ""
    if encoding in ("utf-8-sig", "utf-16", "utf-32"):
        order = "" if like.is_utf8 else "-be" if like.big_endian else "-le"
        encoding, mark = encoding.removesuffix("-sig") + order, "\ufeff"
    encoder = codecs.getincrementalencoder(encoding)()
    yield encoder.encode(mark)
    for block in blocks:
        text = block.translate(SWAP_CR_LF) if like.mac_line_ends else block
        yield text if like.is_utf8 else encoder.encode(text.decode())
    yield encoder.encode("", final=True)
