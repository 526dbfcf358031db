"""A table in any format: its columns, its blocks, and where a row stands in the user's file."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple, TypeVar

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.cells import as_cell
from evalcli.formats.frames import plain_cells
from evalcli.formats.nested import NestedBlock, Unnesting, inner_values
from evalcli.formats.part import CountingPart, Request, RowBlock, TablePart, key
from evalcli.formats.partitions import blocks_of, head_of
from evalcli.formats.paths import InnerColumn, Step, containers, keys_of, members_of, steps_of
from evalcli.options.conditions import Condition
from evalcli.parallel import in_parallel, thread_count
from evalcli.progress import tracked
from evalcli.text import listed, nearest, quoted

R = TypeVar("R")

_serials = count()


class RowTest(ABC):
    """A condition on one column, which a row must meet to be read."""

    place: int
    reads_numbers = False

    @abstractmethod
    def holds(self, cells: pl.Series) -> pl.Series:
        """Null where a cell cannot be compared."""

    def problem(self, cell: str) -> str:
        return f"{quoted(cell)} cannot be compared"


class InputTable:
    """Its columns are those that are stored, and then the inner ones that paths have named."""

    def __init__(self, name: str, parts: list[TablePart], is_encoding_guessed: bool = False) -> None:
        self.name, self.parts = name, parts
        self.serial = next(_serials)  # rises in the order of opening
        self.paths = [part.stored.path for part in parts if part.stored]
        self.columns = _common_columns(name, parts)
        self.width = len(self.columns)
        limits.check(self.width, limits.COLUMNS, f"columns in {name}")
        self.inner: dict[int, InnerColumn] = {}
        self.engine = parts[0] if isinstance(parts[0], CountingPart) else None
        self.is_rereadable = all(part.stored for part in parts)  # by its name
        self.given_name: str | None = None  # what a Python caller calls its model
        # What --where asks, the tests of that which are made here, and the rows of the first blocks that fail them.
        self.conditions: list[Condition] = []
        self.tests: list[RowTest] = []
        self.passed_over: list[int] = []
        self.forget_head()
        # None for UTF-8, and for what is no text.
        self.encoding = next((it.encoding for it in parts if it.encoding not in (None, "utf-8", "utf-8-sig")), None)
        self.is_encoding_guessed = bool(self.encoding) and is_encoding_guessed
        self.notes = [note for part in parts[:3] for note in part.notes]
        if self.is_encoding_guessed:
            self.notes.insert(0, f"Read {name} as {self.encoding}; --encoding overrides.")
        # What the reading finds: the rows in each block, how many --where left out, and the decimal mark.
        self.block_rows: list[int] = []
        self.filtered = 0
        self.decimal: str | None = None
        self.time_format: str | None = None
        self._folded = [fold(column) for column in self.columns]
        # numpy writes its header as a comment.
        self._folded[:1] = [name.removeprefix("# ") for name in self._folded[:1]]
        self._all_names = "\n".join(["", *self._folded])

    @property
    def rows(self) -> int:
        return sum(self.block_rows)

    def require_rows(self) -> None:
        """An engine gives only counts."""
        if self.engine:
            raise UsageError(
                f"This needs the rows themselves, so write {self.name} to Parquet, or convert it to polars."
            )

    def check_unchanged(self) -> None:
        if any(part.stored and part.stored.has_changed() for part in self.parts):
            raise self.changed()

    def head(self, index: int) -> list[str]:
        """A column's first cells, trimmed. Empty ones are left out."""
        return [cell.strip() for cell in self.head_cells(index) if cell.strip()]

    def head_cells(self, index: int) -> list[str]:
        """None at all if the column holds no plain values."""
        if index not in self._cells:
            self._cells[index] = plain_cells(self.head_values(index))
        return self._cells[index]

    def head_values(self, index: int) -> pl.Series:
        """Of the rows that are kept."""
        if index in self.inner:
            return inner_values(self.head_values(self.inner[index].root), self.inner[index].steps)
        if self._later_head is not None:
            return self._later_head[key(index)]
        values = self.first_values(index)
        return values if self._head_rows is None or not len(values) else values[self._head_rows]

    def first_values(self, index: int) -> pl.Series:
        """Of the first rows, kept or not."""
        if index in self.inner:
            return inner_values(self.first_values(self.inner[index].root), self.inner[index].steps)
        return next(filter(len, (head_of(part, index) for part in self.parts)), pl.Series(dtype=pl.String))

    def forget_head(self) -> None:
        self._cells: dict[int, list[str]] = {}
        self._members: dict[int, dict[str, int]] = {}
        self._head_rows: pl.Series | None = None
        self._later_head: pl.DataFrame | None = None

    def take_head(self, rows: pl.Series, start: int, block: RowBlock | None) -> None:
        """Some of the first rows stand for the table from now on, or some of a later block."""
        self.forget_head()
        self._head_rows = rows + start
        if block:
            self._later_head = block.parse(Request(shapes=dict.fromkeys(range(self.width), pl.String()))).frame[rows]

    def row_of_head(self, place: int) -> int:
        return place if self._head_rows is None else self._head_rows[place]

    def is_nested(self, index: int) -> bool:
        return bool(containers(self.head_values(index).drop_nulls().head(20)))

    def members(self, index: int) -> dict[str, int]:
        """A column for each member of a column's maps, by key, or of its lists, by position."""
        if index not in self._members:
            ways = members_of(containers(self.head_values(index))) if self.is_nested(index) else {}
            names, own = tuple(ways), self.columns[index]
            self._members[index] = {name: self._add(f"{own}.{name}", index, ways[name], names) for name in names}
        return self._members[index]

    def is_list(self, index: int) -> bool:
        return all(isinstance(self.inner[at].steps[-1], int) for at in self.members(index).values())

    def _add(self, name: str, outer: int, steps: tuple[Step, ...], siblings: tuple[str, ...] = ()) -> int:
        root, before = (self.inner[outer].root, self.inner[outer].steps) if outer in self.inner else (outer, ())
        self.inner[len(self.columns)] = InnerColumn(name, root, before + steps, siblings)
        self.columns.append(name)
        return len(self.columns) - 1

    def stored_type(self, index: int) -> pl.DataType | None:
        types = self.parts[0].types
        return types[index] if index < len(types) else None

    def named(self, *names: str) -> list[int]:
        """The columns that have one of these names, in any letter case."""
        wanted = set(map(fold, names))
        return [index for index, column in enumerate(self._folded) if column in wanted]

    def has_name_starting(self, start: str) -> bool:
        return f"\n{start}" in self._all_names

    def find(self, name: str) -> int | None:
        """By its name, or else by a path into a nested column."""
        index = self._stored(name)
        return self._by_path(name) if index is None else index

    def _stored(self, name: str) -> int | None:
        matches = [index for index in range(self.width) if self.columns[index] == name] or self.named(name)
        if len(matches) > 1:
            raise UsageError(f"{self.name} has {len(matches)} columns named {quoted(name)}. Rename all but one.")
        return matches[0] if matches else None

    def _by_path(self, name: str) -> int | None:
        known = (at for at, it in self.inner.items() if it.name == name and not it.siblings)
        if (index := next(known, None)) is not None:
            return index
        for root, rest in self._roots(name):
            values = containers(self.head_values(root))
            if steps := steps_of(rest, values) or members_of(values).get(rest):
                return self._add(name, root, steps)
        return None

    def _roots(self, path: str) -> Iterator[tuple[int, str]]:
        """The columns that a path could start at, with the rest of it."""
        for dot in reversed([at for at, letter in enumerate(path) if letter == "."]):
            if dot and (root := self._stored(path[:dot])) is not None:
                yield root, path[dot + 1 :]

    def index(self, name: str, flag: str) -> int:
        if (index := self.find(name)) is not None:
            return index
        start = f"{flag} names the column {quoted(name)}, which {self.name} does not have."
        outer = self.find(name.rpartition(".")[0]) if "." in name[1:] else None
        if outer is not None and (values := containers(self.head_values(outer))):
            keys = keys_of(values) or list(members_of(values))
            held = f"In its first rows, {quoted(self.columns[outer])} has {listed(keys, 40)}."
            raise UsageError(f"{start}{nearest(name.rpartition('.')[2], keys)} {held}")
        stored = self.columns[: self.width]
        raise UsageError(f"{start}{nearest(name, stored[:2000])} Its columns are {listed(stored, 40)}.")

    def blocks(self, request: Request) -> Iterator[RowBlock]:
        return (block for part in self.parts for block in self._blocks_of(part, request))

    def _blocks_of(self, part: TablePart, request: Request) -> Iterator[RowBlock]:
        if self.inner.keys().isdisjoint(request.columns):
            return blocks_of(part, request)
        outer = Unnesting(request, self.inner, part.name).outer
        return (NestedBlock(block, self.inner, part.name) for block in blocks_of(part, outer))

    def scan(self, work: Callable[[RowBlock], R], request: Request, skip: int = 0) -> Iterator[R]:
        # These threads mostly wait for polars' own, so a few more than the cores keep those busy.
        blocks = islice(self.blocks(request), skip, None)
        yield from self.tracked(in_parallel(work, blocks, thread_count() + 1), "Reading")
        self.check_unchanged()

    def tracked(self, results: Iterator[R], doing: str) -> Iterator[R]:
        expected = [part.expected_blocks() for part in self.parts]
        return tracked(results, doing, None if None in expected else sum(filter(None, expected)))

    def locate(self, row: int, column: int | None) -> tuple[str, str]:
        """Where a row stands, and its cell. This reads the table again, so that a clean read need not count lines."""
        self.check_unchanged()
        request = Request(shapes={column or 0: pl.String()})
        if self.engine and column is None:
            return self.name, ""
        for part in self.parts:
            position, blocks = part.start, self._blocks_of(part, request)
            for block, parsed in in_parallel(lambda block: (block, block.parse(request)), blocks):
                if row < len(parsed.frame) or parsed.problem:
                    cell = _spelled(parsed.frame[key(column)][row : row + 1]) if column is not None else ""
                    place = "" if self.engine else f", {part.unit} {position + block.offset(row)}"
                    return part.name + place, cell.strip()
                row -= len(parsed.frame)
                position += block.length()
        raise self.changed()

    def positions(self, rows: list[int | None]) -> list[tuple[str | None, int | None]]:
        """For a table that has been read: each row's file, if there are several, and its line."""
        wanted, found = sorted({row for row in rows if row is not None}), {}
        start, sizes = 0, iter(self.block_rows)
        for part in self.parts:
            position = part.start
            for block in blocks_of(part, Request(shapes={0: pl.String()})) if wanted else ():
                lines = block.length()
                size = next(sizes) if part.encoding else lines
                while wanted and (row := wanted[0] - start) < size:
                    offset = row if lines == size else block.offset(row)
                    found[wanted.pop(0)] = part.name if len(self.parts) > 1 else None, position + offset
                start, position = start + size, position + lines
        return [(None, None) if row is None else found[row] for row in rows]

    def changed(self) -> UsageError:
        return UsageError(f"{self.name} changed while it was being read.")


def _spelled(cell: pl.Series) -> str:
    return next(iter(plain_cells(cell) or map(as_cell, cell.to_list())), "")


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
