"""A column of a user's table, and what its cells are read as."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import polars as pl

from evalcli.formats.table import Fault, InputTable

ROW_NUMBER = -1  # the place of a column that is not stored


class Kind(Enum):
    NUMBERS = auto()
    TEXT = auto()  # values that mostly differ, such as ids
    # The rest are held as codes, beside the name of each code.
    KEYS = auto()  # groups and folds: only an empty cell is missing
    DAYS = auto()  # times without their clock
    TAGS = auto()  # a list of codes in each row
    CATEGORIES = auto()  # NA and its kin may be missing too
    CLASSES = auto()  # categories under the limit on classes


class NaWords(Enum):
    """Where NA, None and their kin are missing values, and not classes."""

    AMONG_NUMBERS_AND_PAIRS = auto()
    AMONG_NUMBERS = auto()
    NOWHERE = auto()


class Column(NamedTuple):
    table: InputTable
    place: int
    kind: Kind

    @property
    def name(self) -> str:
        return "row number" if self.place == ROW_NUMBER else self.table.columns[self.place]

    @property
    def key(self) -> str:
        """Its name in a checked frame, which may hold several tables, and one column read in several ways."""
        return f"{self.table.serial}:{self.place}:{self.kind.name}"

    @property
    def expr(self) -> pl.Expr:
        return pl.col(self.key)

    @property
    def is_coded(self) -> bool:
        return self.kind not in (Kind.NUMBERS, Kind.TEXT)

    def read_as(self, kind: Kind) -> "Column":
        return self._replace(kind=kind)

    def fault(self, row: int, problem: str | Callable[[str], str], *fix: str) -> Fault:
        return Fault(self.table, row, self.place, problem, fix)
