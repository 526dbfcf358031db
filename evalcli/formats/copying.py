"""Copying a table for a split: each row as it was written, with cells added, or only some of the rows."""

import io
import os
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, chain, pairwise
from typing import IO, Any, TypeAlias, cast

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.formats.frames import FramePart, explained
from evalcli.formats.part import Request
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import TextPart
from evalcli.parallel import in_parallel


class TextCopier:
    """It keeps the input's delimiter, line ends and encoding."""

    def __init__(self, table: InputTable) -> None:
        self.table, self._first = table, cast(TextPart, table.parts[0])
        self._hashes: Array | None = None

    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None:
        self._copy(lambda records, rows: self._first.with_cells(records, added[rows]), added.columns, out)

    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        """Each row as often as `counts` says."""
        self._copy(lambda records, rows: records[np.repeat(np.arange(len(records)), counts[rows])].to_frame(), [], out)

    def row_hashes(self) -> Array:
        """Equal for identical rows. They come free with a copy."""
        if self._hashes is None:
            list(self._each_block(lambda records, rows: b""))
        return cast(Array, self._hashes)

    def _copy(self, change: Callable[[pl.Series, slice], pl.DataFrame], names: list[str], out: IO[bytes]) -> None:
        first = self._first
        style: dict[str, Any] = {"separator": first.delimiter or ",", "line_terminator": first.line_end}

        def as_bytes(records: pl.Series, rows: slice) -> bytes:
            change(records, rows).write_csv(buffer := io.BytesIO(), include_header=False, quote_style="never", **style)
            return buffer.getvalue()

        try:
            out.writelines(first.file.encoded(chain([first.header_with(names)], self._each_block(as_bytes))))
        except UnicodeEncodeError as error:
            raise UsageError(f"{error.object[error.start]!r} cannot be written in {first.encoding}.") from None

    def _each_block(self, work: Callable[[pl.Series, slice], bytes]) -> Iterator[bytes]:
        table, hashes = self.table, np.empty(self.table.rows, np.uint64) if self._hashes is None else None

        def one(located: tuple[Any, tuple[int, int]]) -> bytes:
            block, (start, end) = located
            if len(records := block.records(end - start)) != end - start:
                raise table.changed()
            if hashes is not None:
                hashes[start:end] = records.hash().to_numpy()
            return work(records, slice(start, end))

        spans = pairwise(accumulate(table.block_rows, initial=0))
        yield from table.tracked(in_parallel(one, zip(table.blocks(Request()), spans, strict=False)), "Writing")
        table.check_unchanged()
        self._hashes = self._hashes if hashes is None else hashes


class FrameCopier:
    def __init__(self, table: InputTable) -> None:
        self.table = table
        self._rows = pl.concat(_with_partition(cast(FramePart, part)) for part in table.parts)

    def with_columns(self, added: pl.DataFrame, out: IO[bytes]) -> None:
        plain = added.lazy().select(pl.selectors.enum().cast(pl.String), pl.selectors.integer().cast(pl.Int32))
        self._sink(pl.concat([self._rows, plain], how="horizontal"), out)

    def chosen(self, counts: Array, out: IO[bytes]) -> None:
        mark = "_" + max(self.table.columns, key=len)
        marked = pl.concat([self._rows, pl.LazyFrame({mark: counts.astype(np.uint32)})], how="horizontal")
        repeated = marked.filter(pl.nth(-1) > 0).with_columns(pl.int_ranges(pl.nth(-1)).alias(mark))
        self._sink(repeated.explode(pl.selectors.last()).drop(pl.selectors.last()), out)

    def row_hashes(self) -> Array:
        with explained(f"Cannot read {self.table.name}"):
            return self._rows.select(pl.struct(pl.all()).hash()).collect().to_series().to_numpy(writable=True)

    def _sink(self, frame: pl.LazyFrame, out: IO[bytes]) -> None:
        try:
            cast(FramePart, self.table.parts[0]).write_alike(frame, out)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            # Polars wraps a full disk in an error of its own, but that is for the caller, who knows the path.
            if code := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
            with explained(f"Cannot copy {self.table.name}"):
                raise
        self.table.check_unchanged()


def _with_partition(part: FramePart) -> pl.LazyFrame:
    return part.frame.with_columns(pl.lit(cell or None, pl.String).alias(name) for name, cell in part.partition.items())


Copier: TypeAlias = TextCopier | FrameCopier
