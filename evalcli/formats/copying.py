"""Copying a table for a split: each row as it was written, with cells added, or only some of the rows."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.formats.frames import FramePart
from evalcli.formats.part import RowBlock
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import TextPart
from evalcli.parallel import in_parallel


class Copier(ABC):
    def __init__(self, table: InputTable, block_rows: list[int]) -> None:
        self.table, self._block_rows = table, block_rows
        self._hashes: Array | None = None

    @abstractmethod
    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None: ...

    @abstractmethod
    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        """Each row as often as `counts` says."""

    def row_hashes(self) -> Array:
        """Equal for identical rows. They come free with a copy of text."""
        if self._hashes is None:
            for _ in self._each_block(lambda frame, rows: b""):
                pass
        assert self._hashes is not None
        return self._hashes

    def _rows_in(self, block: RowBlock, place: int) -> int:
        if place >= len(self._block_rows):
            raise self.table.changed()
        return self._block_rows[place]

    def _each_block(self, work: Callable[[pl.DataFrame, slice], bytes]) -> Iterator[bytes]:
        hashes = np.empty(sum(self._block_rows), np.uint64) if self._hashes is None else None

        def one(located: tuple[RowBlock, slice]) -> bytes:
            block, rows = located
            frame = block.records(rows.stop - rows.start)
            if len(frame) != rows.stop - rows.start:
                raise self.table.changed()
            if hashes is not None and len(frame):
                hashes[rows] = (frame.to_series().hash() if frame.width == 1 else frame.hash_rows()).to_numpy()
            return work(frame, rows)

        yield from self.table.tracked(in_parallel(one, self._located_blocks()), "Writing")
        if hashes is not None:
            self._hashes = hashes

    def _located_blocks(self) -> Iterator[tuple[RowBlock, slice]]:
        start, total = 0, sum(self._block_rows)
        for place, block in enumerate(self.table.blocks(None)):
            end = start + self._rows_in(block, place)
            if end > total:
                raise self.table.changed()
            yield block, slice(start, end)
            start = end
        if start < total:
            raise self.table.changed()


class TextCopier(Copier):
    """It keeps the input's delimiter, line ends and encoding."""

    @property
    def _first(self) -> TextPart:
        first = self.table.parts[0]
        assert isinstance(first, TextPart)
        return first

    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None:
        self._copy(lambda records, rows: self._first.with_cells(records.to_series(), added[rows]), added.columns, out)

    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        self._copy(lambda records, rows: records[np.repeat(np.arange(len(records)), counts[rows])], [], out)

    def _copy(self, change: Callable[[pl.DataFrame, slice], pl.DataFrame], names: list[str], out: IO[bytes]) -> None:
        first = self._first

        def as_bytes(records: pl.DataFrame, rows: slice) -> bytes:
            buffer, separator = io.BytesIO(), first.delimiter or ","
            change(records, rows).write_csv(
                buffer, include_header=False, separator=separator, line_terminator=first.line_end, quote_style="never"
            )
            return buffer.getvalue()

        try:
            out.writelines(first.file.encoded(chain([first.header_with(names)], self._each_block(as_bytes))))
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object[error.start]!r} cannot be written in {first.encoding}.") from None


class ParquetCopier(Copier):
    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None:
        plain = added.select(pl.selectors.enum().cast(pl.String), pl.selectors.integer().cast(pl.Int32))
        self._sink(self._beside(plain), out)

    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        mark = "_" + max(self.table.columns, key=len)
        marked = self._beside(pl.DataFrame({mark: counts.astype(np.uint32)})).filter(pl.nth(-1) > 0)
        repeated = marked.with_columns(pl.int_ranges(pl.nth(-1)).alias(mark)).explode(pl.selectors.last())
        self._sink(repeated.drop(pl.selectors.last()), out)

    def _rows_in(self, block: RowBlock, place: int) -> int:
        return block.length()

    def _beside(self, added: pl.DataFrame) -> pl.LazyFrame:
        rows = pl.concat([part.frame.lazy() for part in self.table.parts if isinstance(part, FramePart)])
        return pl.concat([rows, added.lazy()], how="horizontal")

    def _sink(self, frame: pl.LazyFrame, out: IO[bytes]) -> None:
        path = self.table.parts[0].path
        try:
            # The file's own metadata is kept, but for its Arrow schema, which lacks the added columns.
            metadata = pl.read_parquet_metadata(path) if path else {}
            metadata.pop("ARROW:schema", None)
            frame.sink_parquet(out, metadata=metadata or None)
        except pl.exceptions.PolarsError as error:
            raise UsageError(f"Cannot copy {self.table.name}: {str(error).splitlines()[0]}") from None
