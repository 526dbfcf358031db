"""Input that has types already: Parquet and Arrow files, and frames."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO, Any

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, TablePart, key
from evalcli.formats.stored import StoredFile
from evalcli.formats.text_file import PartSource
from evalcli.text import quoted, visible

_BLOCK_ROWS = 1 << 18
HOLDS_NESTED = (
    "holds lists or maps, not plain values. Name one value in them by its path, such as COLUMN.KEY or COLUMN.0"
)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UsageError(f"{failure}: {visible(str(error).partition(chr(10))[0])}") from None


def open_parquet(source: PartSource) -> "FramePart | None":
    file = source.stored
    if not file.is_parquet:
        return None
    return FramePart(pl.scan_parquet(file.path.resolve(), glob=False, hive_partitioning=False), file.name, file)


def open_arrow(source: PartSource) -> "ArrowPart | None":
    file = source.stored
    if file.is_arrow_file:
        return ArrowPart(pl.scan_ipc(file.path.resolve(), glob=False, hive_partitioning=False), file.name, file)
    if not file.is_arrow_stream:
        return None
    with explained(f"Cannot read {file.name}"):
        return ArrowPart(pl.read_ipc_stream(file.path).lazy(), file.name, file)


class FramePart(TablePart):
    unit = "row"
    suffix = ".parquet"

    def __init__(self, frame: pl.LazyFrame, name: str, stored: StoredFile | None = None) -> None:
        self.frame, self.name, self.stored, self.notes = frame, name, stored, []
        with explained(f"Cannot read {name}"):
            schema = frame.collect_schema()
        self.columns, self.types = schema.names(), schema.dtypes()

    @cached_property
    def _head(self) -> pl.DataFrame | None:
        with suppress(pl.exceptions.PolarsError):
            return self.frame.head(HEAD_ROWS).collect()
        return None

    def head_values(self, index: int) -> pl.Series:
        """A column that polars cannot load is no obstacle until it is used."""
        if self._head is not None:
            return self._head.to_series(index)
        with suppress(pl.exceptions.PolarsError):
            return self.frame.select(pl.nth(index)).head(HEAD_ROWS).collect().to_series()
        return pl.Series(dtype=pl.String)

    def blocks(self, request: Request) -> Iterator["FrameBlock"]:
        start = 0
        with explained(f"Cannot read {self.name}"):
            for frame in self.selected(request).collect_batches(chunk_size=_BLOCK_ROWS):
                yield FrameBlock(frame, self, start)
                start += len(frame)

    def selected(self, request: Request) -> pl.LazyFrame:
        shapes = request.shapes
        return self.frame.select(
            _pruned(pl.nth(at), self.types[at], shapes.get(at)).alias(key(at)) for at in request.columns
        )

    def write_alike(self, frame: pl.LazyFrame, out: IO[bytes]) -> None:
        # The file's own metadata is kept, but for its Arrow schema, which lacks the added columns.
        metadata = pl.read_parquet_metadata(self.stored.path) if self.stored else {}
        metadata.pop("ARROW:schema", None)
        frame.sink_parquet(out, metadata=metadata or None)


class ArrowPart(FramePart):
    suffix = ".arrow"

    def write_alike(self, frame: pl.LazyFrame, out: IO[bytes]) -> None:
        if self.stored and self.stored.is_arrow_stream:
            frame.collect().write_ipc_stream(out, compat_level=pl.CompatLevel.oldest())
        else:
            frame.sink_ipc(out, compat_level=pl.CompatLevel.oldest())


def _pruned(column: pl.Expr, stored: Any, shape: Any) -> pl.Expr:
    """Without the fields that are not in use, which are then never read."""
    if not (isinstance(stored, pl.Struct) and isinstance(shape, pl.Struct)):
        return column
    wanted = shape.to_schema()
    fields = [(at, it) for at, it in enumerate(stored.fields) if it.name in wanted]
    if not fields:
        return column
    return pl.struct(_pruned(column.struct[at], it.dtype, wanted[it.name]).alias(it.name) for at, it in fields)


class FrameBlock(RowBlock):
    def __init__(self, frame: pl.DataFrame, part: TablePart, start: int = 0) -> None:
        self.frame, self.part, self.start = frame, part, start

    def _having(self, request: Request) -> pl.DataFrame:
        if set(map(key, request.columns)) <= set(self.frame.columns):
            return self.frame
        assert isinstance(self.part, FramePart)
        with explained(f"Cannot read {self.part.name}"):
            return self.part.selected(request).slice(self.start, len(self.frame)).collect()

    def parse(self, request: Request) -> ParsedRows:
        frame, names = self._having(request), self.part.columns
        plain = [
            as_requested(frame[key(at)].alias(names[at]), at not in request.texts, self.part.name).alias(key(at))
            for at in request.texts | request.numbers
        ]
        return ParsedRows(frame.with_columns(plain))

    def offset(self, row: int) -> int:
        return row

    def length(self) -> int:
        return len(self.frame)


def as_requested(column: pl.Series, as_numbers: bool, source: str) -> pl.Series:
    if as_numbers and (column.dtype.is_integer() or column.dtype in (pl.Float64, pl.Boolean)):
        return column.cast(pl.Float64)
    if column.dtype.is_nested():
        raise UsageError(f"Column {quoted(column.name)} of {source} {HOLDS_NESTED}.")
    # Float32 and Decimal go by their spelling too, so that a Float32 0.3 is at a threshold of 0.3.
    text = _as_text(column, source)
    return text.cast(pl.Float64) if as_numbers and column.dtype.is_numeric() else text


def plain_cells(column: pl.Series) -> list[str]:
    """None at all if it holds no plain values."""
    with suppress(UsageError):
        return as_requested(column, False, "").fill_null("").to_list()
    return []


def _as_text(column: pl.Series, source: str) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime) and (column.dtype.time_zone or "").startswith(("+", "-")):
        # Polars cannot spell a time in a zone that is only an offset.
        column = column.to_physical().cast(pl.Datetime(column.dtype.time_unit, "UTC"))
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise UsageError(f"Column {quoted(column.name)} of {source} holds {column.dtype}, not plain values.") from None
