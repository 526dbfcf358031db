"""What every input format provides. A table is made of parts (files), and a part is read in blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evalcli.formats.stored import StoredFile

HEAD_ROWS = 1000


def key(index: int) -> str:
    """A column's name inside a frame. Users' own names may repeat, or look like patterns to polars."""
    return f"c{index}"


class Request(NamedTuple):
    """Columns by index. Those in `numbers` come as Float64 where that is quick and safe, and otherwise as text."""

    texts: frozenset[int] = frozenset()
    numbers: frozenset[int] = frozenset()
    decimal: str | None = None

    @property
    def columns(self) -> list[int]:
        return sorted(self.texts | self.numbers)


class ParsedRows(NamedTuple):
    """A block's rows up to its first broken one, and what is wrong with that one."""

    frame: pl.DataFrame
    problem: str | None = None

    @classmethod
    def of_cells(cls, rows: list[list[str]], columns: list[int], problem: str | None) -> "ParsedRows":
        return cls(pl.DataFrame([pl.Series(key(at), [row[at] for row in rows], pl.String) for at in columns]), problem)


class RowBlock(ABC):
    @abstractmethod
    def parse(self, request: Request) -> ParsedRows: ...

    @abstractmethod
    def offset(self, row: int) -> int:
        """How many lines of the block come before a row."""

    @abstractmethod
    def length(self) -> int:
        """How many lines it has."""


class TablePart(ABC):
    name: str
    stored: StoredFile | None  # None for a data frame
    suffix: str
    columns: list[str]
    has_optional_columns = False  # each row names its own, in any order
    partition: Mapping[str, str] = {}  # further columns, whose one value the file's folders give
    types: Sequence[pl.DataType] = ()  # in a format that has types
    notes: list[str]
    delimiter: str | None = None
    encoding: str | None = None
    # What a message calls a position, and the position of the first block.
    unit = "line"
    start = 1
    expected_blocks: int | None = None

    @abstractmethod
    def head(self, index: int) -> list[str]:
        """The first cells of a column, as text. None at all if it holds no plain values."""

    def last_lines(self, count: int) -> str:
        """Of a text that has been read to its end, footer included."""
        return ""

    @abstractmethod
    def blocks(self, columns: list[int]) -> Iterator[RowBlock]:
        """Blocks that hold at least these columns."""
