"""Input that has types already: Parquet files, and polars or pandas frames."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, TablePart, key
from evalcli.formats.stored import StoredFile
from evalcli.formats.text_file import PartSource
from evalcli.text import quoted, visible

_BLOCK_ROWS = 1 << 18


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

    def head(self, index: int) -> list[str]:
        """A column that polars cannot load is no obstacle until it is used."""
        try:
            if self._head is None:
                column = self.frame.select(pl.nth(index)).head(HEAD_ROWS).collect().to_series()
            else:
                column = self._head.to_series(index)
            return _as_text(column, self.name).fill_null("").to_list()
        except (pl.exceptions.PolarsError, UsageError):
            return []

    def blocks(self, columns: list[int]) -> Iterator["FrameBlock"]:
        with explained(f"Cannot read {self.name}"):
            for frame in self.frame.select(pl.nth(columns)).collect_batches(chunk_size=_BLOCK_ROWS):
                yield FrameBlock(dict(zip(columns, frame, strict=True)), self.name)


class FrameBlock(RowBlock):
    def __init__(self, columns: dict[int, pl.Series], source: str) -> None:
        self.columns, self.source = columns, source

    def parse(self, request: Request) -> ParsedRows:
        return ParsedRows(pl.DataFrame([self._column(at, request).alias(key(at)) for at in request.columns]))

    def _column(self, index: int, request: Request) -> pl.Series:
        column = self.columns[index]
        if index not in request.texts and (column.dtype.is_integer() or column.dtype in (pl.Float64, pl.Boolean)):
            return column.cast(pl.Float64)
        # Float32 and Decimal go by their spelling too, so that a Float32 0.3 is at a threshold of 0.3.
        text = _as_text(column, self.source)
        return text.cast(pl.Float64) if index not in request.texts and column.dtype.is_numeric() else text

    def offset(self, row: int) -> int:
        return row

    def length(self) -> int:
        return len(next(iter(self.columns.values())))


def _as_text(column: pl.Series, source: str) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime) and (column.dtype.time_zone or "").startswith(("+", "-")):
        # Polars cannot spell a time in a zone that is only an offset.
        column = column.to_physical().cast(pl.Datetime(column.dtype.time_unit, "UTC"))
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise UsageError(f"Column {quoted(column.name)} of {source} holds {column.dtype}, not plain values.") from None


def from_pandas(frame: Any) -> pl.DataFrame:
    """Converted column by column, because polars' own conversion needs pyarrow."""
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise UsageError("The data frame has two columns of the same name.")
    return pl.DataFrame([_from_pandas(frame.iloc[:, place]).alias(name) for place, name in enumerate(names)])


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "isnative", False) and column.dtype.kind in "biufM":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if hasattr(column.dtype, "categories"):
        return (
            _from_pandas(column.cat.categories.to_series()).extend_constant(None, 1).gather(column.cat.codes.to_numpy())
        )
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
