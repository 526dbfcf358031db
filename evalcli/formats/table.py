"""A table in any format: its columns, its blocks, and where a row stands in the user's file."""

import unicodedata
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple, TypeVar

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.part import Request, RowBlock, TablePart
from evalcli.formats.partitions import blocks_of, head_of
from evalcli.parallel import in_parallel, thread_count
from evalcli.progress import tracked
from evalcli.text import listed, nearest, quoted

R = TypeVar("R")

_serials = count()


class InputTable:
    def __init__(self, name: str, parts: list[TablePart], is_encoding_guessed: bool = False) -> None:
        self.name, self.parts = name, parts
        self.serial = next(_serials)  # rises in the order of opening
        self.paths = [part.stored.path for part in parts if part.stored]
        self.columns = _common_columns(name, parts)
        limits.check(len(self.columns), limits.COLUMNS, f"columns in {name}")
        # None for UTF-8, and for what is no text.
        self.encoding = next((it.encoding for it in parts if it.encoding not in (None, "utf-8", "utf-8-sig")), None)
        self.is_encoding_guessed = bool(self.encoding) and is_encoding_guessed
        self.notes = [note for part in parts[:3] for note in part.notes]
        if self.is_encoding_guessed:
            self.notes.insert(0, f"Read {name} as {self.encoding}; --encoding overrides.")
        # What the reading finds: the rows in each block, and the decimal mark.
        self.block_rows: list[int] = []
        self.decimal: str | None = None
        self._folded = [fold(column) for column in self.columns]
        # numpy writes its header as a comment.
        self._folded[:1] = [name.removeprefix("# ") for name in self._folded[:1]]

    @property
    def rows(self) -> int:
        return sum(self.block_rows)

    def check_unchanged(self) -> None:
        if any(part.stored and part.stored.has_changed() for part in self.parts):
            raise self.changed()

    def head(self, index: int) -> list[str]:
        """A column's first cells, trimmed. Empty ones are left out."""
        return [cell.strip() for cell in self.head_cells(index) if cell.strip()]

    def head_cells(self, index: int) -> list[str]:
        return next(filter(None, (head_of(part, index) for part in self.parts)), [])

    def stored_type(self, index: int) -> pl.DataType | None:
        types = self.parts[0].types
        return types[index] if index < len(types) else None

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

    def blocks(self, columns: list[int]) -> Iterator[RowBlock]:
        return (block for part in self.parts for block in blocks_of(part, columns))

    def scan(self, work: Callable[[RowBlock], R], columns: list[int]) -> Iterator[R]:
        # These threads mostly wait for polars' own, so a few more than the cores keep those busy.
        yield from self.tracked(in_parallel(work, self.blocks(columns), thread_count() + 1), "Reading")
        self.check_unchanged()

    def tracked(self, results: Iterator[R], doing: str) -> Iterator[R]:
        expected = [part.expected_blocks for part in self.parts]
        return tracked(results, doing, None if None in expected else sum(filter(None, expected)))

    def locate(self, row: int, column: int | None) -> tuple[str, str]:
        """Where a row stands, and its cell. This reads the table again, so that a clean read need not count lines."""
        self.check_unchanged()
        request = Request(texts=frozenset({column or 0}))
        for part in self.parts:
            position, blocks = part.start, blocks_of(part, request.columns)
            for block, parsed in in_parallel(lambda block: (block, block.parse(request)), blocks):
                if row < len(parsed.frame) or parsed.problem:
                    cell = parsed.frame.item(row, 0) if row < len(parsed.frame) else None
                    return f"{part.name}, {part.unit} {position + block.offset(row)}", (cell or "").strip()
                row -= len(parsed.frame)
                position += block.length()
        raise self.changed()

    def changed(self) -> UsageError:
        return UsageError(f"{self.name} changed while it was being read.")


def _common_columns(name: str, parts: list[TablePart]) -> list[str]:
    if all(part.has_optional_columns for part in parts):
        keys = list(dict.fromkeys(column for part in parts for column in part.columns))
        for part in parts:
            part.columns = keys
    first, *others = ([*part.columns, *part.partition] for part in parts)
    for part, columns in zip(parts[1:], others, strict=True):
        if columns != first:
            raise UsageError(
                f"The parts of {name} differ: {part.name} has the columns {listed(columns)}, "
                f"but {parts[0].name} has {listed(first)}."
            )
    return first


class Fault(NamedTuple):
    """Something wrong at a row of a table, counted from 0 over all parts."""

    table: InputTable
    row: int
    column: int | None
    problem: str | Callable[[str], str]  # a function is given the cell as it was written
    fix: tuple[str, ...] = ()
    is_at_row: bool = True  # if not, it is about the column, and was noticed by this row

    def error(self) -> UsageError:
        place, cell = self.table.locate(self.row, self.column) if self.is_at_row else (self.table.name, "")
        if self.column is not None:
            place += f", column {quoted(self.table.columns[self.column])}"
        return UsageError(
            f"{place}: {self.problem if isinstance(self.problem, str) else self.problem(cell)}.", self.fix
        )


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
