"""What every input format provides. A table is made of parts (files), and a part is read in blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from evalcli.formats.stored import StoredFile

HEAD_ROWS = 1000
# A column that says how many equal rows of the table a row of a frame stands for.
REPEATS = "repeats"


def key(index: int) -> str:
    """A column's name inside a frame. Users' own names may repeat, or look like patterns to polars."""
    return f"c{index}"


class Request(NamedTuple):
    """Columns by index. Those in `numbers` come as Float64 where that is quick and safe, and otherwise as text."""

    texts: frozenset[int] = frozenset()
    numbers: frozenset[int] = frozenset()
    decimal: str | None = None
    # Nested columns, each with a type that has the fields in use. They come so, or as they are stored, or as text.
    shapes: Mapping[int, pl.DataType] = {}
    days: frozenset[int] = frozenset()  # among `texts`, times whose clock is of no use

    @property
    def columns(self) -> list[int]:
        return sorted(self.texts.union(self.numbers, self.shapes))

    def without(self, places: Collection[int]) -> "Request":
        shapes = {at: shape for at, shape in self.shapes.items() if at not in places}
        return self._replace(
            texts=self.texts.difference(places), numbers=self.numbers.difference(places), shapes=shapes
        )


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

    @abstractmethod
    def head_values(self, index: int) -> pl.Series:
        """A column's first values as they are stored, which may be as lists or maps."""

    def expected_blocks(self) -> int | None:
        return None

    def last_lines(self, count: int) -> str:
        """Of a text that has been read to its end, footer included."""
        return ""

    @abstractmethod
    def blocks(self, request: Request) -> Iterator[RowBlock]:
        """Blocks that can serve this request."""


class CountingPart(TablePart):
    """Rows that another engine holds. They have no order, and a block has each distinct one once, with its REPEATS."""

    @abstractmethod
    def distinct(self, index: int) -> pl.Series: ...

    @abstractmethod
    def keep_among(self, index: int, values: pl.Series) -> None: ...

    @abstractmethod
    def keep_compared(self, index: int, compare: Callable[[Any, Any], Any], value: float | datetime) -> bool:
        """False if the column's type does not allow it."""

    @abstractmethod
    def left_out(self, count: int | None) -> float:
        """How many rows are not kept, or their sum in a column of counts."""

    @abstractmethod
    def id_counts(self, index: int) -> tuple[int, str | None]:
        """How many ids there are, and one that is repeated."""
