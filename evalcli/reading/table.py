"""A table in any format: its columns, its pieces, and where a row stands in the user's file."""

import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import polars as pl

from evalcli.errors import UsageError
from evalcli.parallel import in_parallel, thread_count
from evalcli.progress import tracked
from evalcli.reading.frames import FramePart
from evalcli.reading.parts import Part, Piece, Request
from evalcli.text import listed, nearest, quoted

R = TypeVar("R")


class Fault(NamedTuple):
    """Something wrong at a row, counted from 0 over all parts."""

    row: int
    column: int | None
    problem: str
    fix: tuple[str, ...] = ()
    is_at_row: bool = True  # if not, it is about the column, and was noticed by this row


class Table:
    def __init__(self, name: str, parts: list[Part]) -> None:
        self.name, self.parts = name, parts
        self.columns = parts[0].columns
        self.notes = [note for part in parts[:3] for note in part.notes]
        self._folded = [fold(column) for column in self.columns]
        # numpy writes its header as a comment.
        self._folded[:1] = [name.removeprefix("# ") for name in self._folded[:1]]
        for part in parts[1:]:
            if part.columns != self.columns:
                raise UsageError(
                    f"The parts of {name} differ: {part.name} has the columns {listed(part.columns)}, "
                    f"but {parts[0].name} has {listed(self.columns)}."
                )

    @property
    def paths(self) -> list[Path]:
        return [part.path for part in self.parts if part.path]

    def head(self, index: int) -> list[str]:
        """A column's first cells, trimmed. Empty ones are left out."""
        return [cell.strip() for cell in self.head_cells(index) if cell.strip()]

    def head_cells(self, index: int) -> list[str]:
        return next(filter(None, (part.head(index) for part in self.parts)), [])

    def stored_type(self, index: int) -> pl.DataType | None:
        """A column's type, in a format that has types."""
        first = self.parts[0]
        return first.types[index] if isinstance(first, FramePart) else None

    def named(self, *names: str) -> list[int]:
        """The columns that have one of these names, in any letter case."""
        wanted = set(map(fold, names))
        return [index for index, column in enumerate(self._folded) if column in wanted]

    def find(self, name: str) -> int | None:
        matches = [index for index, column in enumerate(self.columns) if column == name] or self.named(name)
        if len(matches) > 1:
            raise UsageError(f"{self.name} has {len(matches)} columns named {quoted(name)}. Rename all but one.")
        return matches[0] if matches else None

    def index(self, name: str, flag: str) -> int:
        if (index := self.find(name)) is None:
            raise UsageError(
                f"{flag} names the column {quoted(name)}, which {self.name} does not have."
                f"{nearest(name, self.columns[:2000])} Its columns are {listed(self.columns, 40)}."
            )
        return index

    def pieces(self, columns: list[int] | None) -> Iterator[Piece]:
        return (piece for part in self.parts for piece in part.pieces(columns))

    def scan(self, work: Callable[[Piece], R], columns: list[int] | None) -> Iterator[R]:
        # These threads mostly wait for polars' own, so a few more than the cores keep those busy.
        return self.tracked(in_parallel(work, self.pieces(columns), thread_count() + 2), "Reading")

    def tracked(self, results: Iterator[R], doing: str) -> Iterator[R]:
        expected = [part.expected_pieces for part in self.parts]
        return tracked(results, doing, None if None in expected else sum(filter(None, expected)))

    def error(self, fault: Fault) -> UsageError:
        column = "" if fault.column is None else f", column {quoted(self.columns[fault.column])}"
        place = self.place(fault.row, fault.column) if fault.is_at_row else self.name
        return UsageError(f"{place}{column}: {fault.problem}.", fault.fix)

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row stands. This reads the table again, so that a clean read need not count lines."""
        request = Request(texts=frozenset({column or 0}))
        for part in self.parts:
            position = part.start
            for piece, batch in in_parallel(lambda piece: (piece, piece.parse(request)), part.pieces(request.columns)):
                if row < len(batch.frame) or batch.problem:
                    return f"{part.name}, {part.unit} {position + piece.offset(row)}"
                row -= len(batch.frame)
                position += piece.length()
        raise UsageError(f"{self.name} changed while it was being read.")


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
