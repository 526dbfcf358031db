"""What every input format provides. A table is made of parts (files), and a part is read in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import polars as pl

HEAD_ROWS = 1000


def key(index: int) -> str:
    """A column's name inside a frame. Users' own names may repeat, or look like patterns to polars."""
    return f"c{index}"


@dataclass(frozen=True)
class Request:
    """Columns by index. Those in `numbers` come as Float64 where that is quick and safe, and otherwise as text."""

    texts: frozenset[int] = frozenset()
    numbers: frozenset[int] = frozenset()
    decimal: str | None = None

    @property
    def columns(self) -> list[int]:
        return sorted(self.texts | self.numbers)


class Batch(NamedTuple):
    """A piece's rows up to its first broken one, and what is wrong with that one."""

    frame: pl.DataFrame
    problem: str | None = None


class Piece(Protocol):
    def parse(self, request: Request) -> Batch: ...

    def offset(self, row: int) -> int:
        """How many lines of the piece come before a row."""

    def length(self) -> int:
        """How many lines it has."""

    def records(self, rows: int) -> pl.DataFrame:
        """Its rows, whole and as they were written. `rows` is their number at the first reading."""


class Part(Protocol):
    name: str
    path: Path | None
    suffix: str
    columns: list[str]
    notes: list[str]
    delimiter: str | None
    encoding: str | None
    # What a message calls a position, "line" or "row", and the position of the first piece.
    unit: str
    start: int
    expected_pieces: int | None

    def head(self, index: int) -> list[str]:
        """The first cells of a column, as text."""

    def pieces(self, columns: list[int] | None) -> Iterator[Piece]:
        """Pieces that hold at least these columns, or all for None."""


def text_batch(rows: list[list[str]], columns: list[int], problem: str | None = None) -> Batch:
    return Batch(pl.DataFrame([pl.Series(key(at), [row[at] for row in rows], pl.String) for at in columns]), problem)
