"""Input that has types already: Parquet files, and polars or pandas frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, TablePart, key
from evalcli.text import quoted, visible

_BLOCK_ROWS = 1 << 18


def is_parquet(magic: bytes) -> bool:
    return magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable()


def parquet_part(path: Path, name: str) -> "FramePart":
    return FramePart(pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False), name, path)


class FramePart(TablePart):
    unit = "row"
    suffix = ".parquet"

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, name: str, path: Path | None = None) -> None:
        self.frame, self.name, self.path = frame, name, path
        with self._explained():
            schema = frame.collect_schema()
        self.columns, self.types = schema.names(), schema.dtypes()
        limits.check(len(self.columns), limits.COLUMNS, f"columns in {name}")

    @cached_property
    def _head(self) -> pl.DataFrame:
        with self._explained():
            return self.frame.lazy().head(HEAD_ROWS).collect()

    def head(self, index: int) -> list[str]:
        return _as_text(self._head.to_series(index), self.name).fill_null("").to_list()

    def blocks(self, columns: list[int] | None) -> Iterator["FrameBlock"]:
        chosen = range(len(self.columns)) if columns is None else columns
        with self._explained():
            narrow = self.frame if columns is None else self.frame.select(pl.nth(columns))
            if isinstance(narrow, pl.DataFrame):
                frames = narrow.iter_slices(_BLOCK_ROWS)
            else:
                frames = narrow.collect_batches(chunk_size=_BLOCK_ROWS)
            yield from (
                FrameBlock(frame, {at: place for place, at in enumerate(chosen)}, self.name) for frame in frames
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise UsageError(f"Cannot read {self.name}: {visible(str(error).partition(chr(10))[0])}") from None


class FrameBlock(RowBlock):
    def __init__(self, frame: pl.DataFrame, places: dict[int, int], source: str) -> None:
        self.frame, self.places, self.source = frame, places, source

    def parse(self, request: Request) -> ParsedRows:
        return ParsedRows(pl.DataFrame([self._column(at, request).alias(key(at)) for at in request.columns]))

    def _column(self, index: int, request: Request) -> pl.Series:
        column = self.frame.to_series(self.places[index])
        if index not in request.texts and (column.dtype.is_integer() or column.dtype in (pl.Float64, pl.Boolean)):
            return column.cast(pl.Float64)
        # Float32 and Decimal go by their spelling too, so that a Float32 0.3 is at a threshold of 0.3.
        text = _as_text(column, self.source)
        return text.cast(pl.Float64) if index not in request.texts and column.dtype.is_numeric() else text

    def offset(self, row: int) -> int:
        return row

    def length(self) -> int:
        return len(self.frame)

    def records(self, rows: int) -> pl.DataFrame:
        return self.frame


def _as_text(column: pl.Series, source: str) -> pl.Series:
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
