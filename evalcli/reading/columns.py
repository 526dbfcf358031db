"""One streaming pass over a table, which turns the columns in use into arrays."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli import limits
from evalcli.arrays import Array, Spool, count_codes, derive, first_row
from evalcli.errors import UsageError
from evalcli.options.shared import Reading
from evalcli.reading.decimal_mark import decimal_mark
from evalcli.reading.numbers import is_missing, looks_numeric, to_numbers
from evalcli.reading.parts import Piece, Request, key
from evalcli.reading.table import Fault, Table
from evalcli.text import quoted

_FEW_CLASSES = 4
DROP_IT = "Mend it, or drop such rows with --drop-missing"


@dataclass
class Wanted:
    """Columns by index. A tuple of number columns is read as one matrix."""

    numbers: set[int | tuple[int, ...]] = field(default_factory=set)
    classes: set[int] = field(default_factory=set)  # few distinct values, under the limit on classes
    keys: set[int] = field(default_factory=set)  # values that repeat
    texts: set[int] = field(default_factory=set)  # values that mostly do not
    # Number columns in which a missing value is no fault.
    optional: set[int] = field(default_factory=set)

    @property
    def number_columns(self) -> list[int]:
        return sorted({at for entry in self.numbers for at in (entry if isinstance(entry, tuple) else (entry,))})


class Coded(NamedTuple):
    """Text as codes. Their order depends on thread timing, so anything shown must be recoded by name."""

    codes: Array
    names: pl.Series  # trimmed, so two codes can share a name; "" is an empty cell

    def present(self) -> list[str]:
        return self.names.filter(count_codes(self.codes, len(self.names)) > 0).to_list()

    def recode(self, lookup: Array) -> Array:
        return derive(lookup.take, self.codes)

    def first(self, is_hit: Array) -> int | None:
        """The first row whose name is one of those marked."""
        return first_row(is_hit.take, self.codes) if is_hit.any() else None

    def name_at(self, row: int) -> str:
        return self.names[int(self.codes[row])]


@dataclass
class Columns:
    """A missing number is NaN. If there are faults, the arrays may stop short of the table's end."""

    table: Table
    rows: int
    numbers: dict[int | tuple[int, ...], Array]
    coded: dict[int, Coded]
    texts: dict[int, pl.Series]
    faults: list[Fault]
    piece_rows: list[int]

    def raise_first_fault(self) -> None:
        if self.faults:
            raise self.table.error(min(self.faults, key=lambda fault: fault.row))
        if not self.rows:
            raise UsageError(f"{self.table.name} has a header but no rows.")

    def missing_fault(self, row: int | None, column: int, cell: str = "") -> None:
        if row is not None:
            self.faults.append(missing_value(row, column, cell))


def missing_value(row: int, column: int, cell: str) -> Fault:
    what = f"{quoted(cell)} is no usable value" if cell else "the cell is empty"
    return Fault(row, column, f"{what}. {DROP_IT}", ("--drop-missing",))


class _Converted(NamedTuple):
    rows: int
    numbers: dict[int | tuple[int, ...], Array]
    codes: dict[int, Array]
    texts: dict[int, pl.Series]
    faults: list[Fault]


def read_columns(table: Table, wanted: Wanted, options: Reading) -> Columns:
    converter = _Converter(table, wanted, options)
    numbers: dict[int | tuple[int, ...], Spool] = {}
    codes: dict[int, Spool] = {}
    texts: dict[int, list[pl.Series]] = {at: [] for at in wanted.texts}
    piece_rows: list[int] = []
    faults: list[Fault] = []
    for piece in table.scan(converter.convert, converter.request.columns):
        if not piece_rows:
            expected = int(1.05 * piece.rows * sum(part.expected_pieces or 1 for part in table.parts))
            numbers, codes = {at: Spool(expected) for at in piece.numbers}, {at: Spool(expected) for at in piece.codes}
        for entry, values in piece.numbers.items():
            numbers[entry].append(values)
        for at, values in piece.codes.items():
            codes[at].append(values)
        for at, cells in piece.texts.items():
            texts[at].append(cells)
        faults = [fault._replace(row=fault.row + sum(piece_rows)) for fault in piece.faults]
        piece_rows.append(piece.rows)
        if faults:
            break
    if not piece_rows:
        raise UsageError(f"{table.name} has no rows.")
    return Columns(
        table,
        sum(piece_rows),
        {entry: spool.finish() for entry, spool in numbers.items()},
        {at: Coded(spool.finish(), converter.names(at)) for at, spool in codes.items()},
        {at: pl.concat(pieces) for at, pieces in texts.items()},
        faults,
        piece_rows,
    )


class _Converter:
    """Parses and converts one piece at a time, on any thread."""

    def __init__(self, table: Table, wanted: Wanted, options: Reading) -> None:
        self.table, self.wanted, self.drop_missing = table, wanted, options.drop_missing
        numbers, texts = wanted.number_columns, wanted.classes | wanted.keys | wanted.texts
        self.decimal = options.decimal or decimal_mark(table, numbers)
        self.request = Request(frozenset(texts if texts or numbers else {0}), frozenset(numbers), self.decimal)
        self.categories = {at: pl.Categorical(pl.Categories.random()) for at in wanted.classes | wanted.keys}
        heads = {at: list(dict.fromkeys(table.parts[0].head(at))) for at in wanted.classes - wanted.keys}
        self._few = {at: names for at, names in heads.items() if len(names) <= _FEW_CLASSES and "" not in names}
        # These take the first codes, in order. And polars forgets a set of categories once no series uses it.
        self._first = [pl.Series(self._few.get(at, []), dtype=pl.String).cast(it) for at, it in self.categories.items()]

    def names(self, index: int) -> pl.Series:
        names = self.categories[index].categories.to_series()
        return (
            (names if index in self.wanted.keys else names.head(limits.CLASSES + 2))
            .str.strip_chars()
            .str.normalize("NFC")
        )

    def convert(self, piece: Piece) -> _Converted:
        frame, problem = piece.parse(self.request)
        faults = [Fault(len(frame), None, problem)] if problem else []
        numbers = {entry: self._numbers(frame, entry, faults) for entry in self.wanted.numbers}
        codes = {at: self._codes(frame[key(at)], at, faults) for at in self.categories}
        texts = {at: frame[key(at)].str.strip_chars().fill_null("") for at in self.wanted.texts}
        return _Converted(len(frame), numbers, codes, texts, sorted(faults, key=lambda it: (it.row, it.column or 0)))

    def _codes(self, cells: pl.Series, index: int, faults: list[Fault]) -> Array:
        filled = cells.fill_null("") if cells.has_nulls() else cells
        if (codes := _among_few(filled, self._few.get(index, []))) is not None:
            return codes
        codes = filled.cast(self.categories[index]).to_physical().to_numpy()
        if index in self.wanted.classes and codes.max(initial=0) >= limits.CLASSES:
            problem = f"the column has more than the limit of {limits.CLASSES:,} classes"
            faults.append(Fault(len(codes), index, problem, is_at_row=False))
        return codes if index in self.wanted.keys else np.minimum(codes, limits.CLASSES + 1).astype(np.uint16)

    def _numbers(self, frame: pl.DataFrame, entry: int | tuple[int, ...], faults: list[Fault]) -> Array:
        if isinstance(entry, int):
            return self._number_column(frame[key(entry)], entry, faults)
        cells = frame[[key(at) for at in entry]]
        if all(dtype == pl.Float64 for dtype in cells.dtypes) and np.isfinite(matrix := cells.to_numpy()).all():
            return np.ascontiguousarray(matrix)
        return np.column_stack([self._number_column(frame[key(at)], at, faults) for at in entry])

    def _number_column(self, cells: pl.Series, index: int, faults: list[Fault]) -> Array:
        is_text = cells.dtype == pl.String
        numbers = to_numbers(cells, self.decimal) if is_text else cells
        values = numbers.to_numpy()
        if (finite := np.isfinite(values)).all():
            return values
        if is_text and len(words := (numbers.is_null() & ~is_missing(cells)).arg_true()):
            faults.append(Fault(words[0], index, self._not_a_number(cells[words[0]].strip())))
        if not (self.drop_missing or index in self.wanted.optional):
            row = int(finite.argmin())
            faults.append(missing_value(row, index, str(cells[row] or "").strip()))
        return np.where(finite, values, np.nan)

    def _not_a_number(self, cell: str) -> str:
        if looks_numeric(cell):
            mark = self.decimal or "."
            return f"{quoted(cell)} is not a number if {mark!r} is the decimal mark, which --decimal can change"
        return f"{quoted(cell)} is not a number"


def _among_few(cells: pl.Series, names: list[str]) -> Array | None:
    """Each cell's place among a few names, if all are among them. Comparing is several times as fast as hashing."""
    matches = [cells == name for name in names]
    if not names or sum(match.sum() for match in matches) != len(cells):
        return None
    codes = np.zeros(len(cells), np.uint16)
    for place, match in enumerate(matches[1:], start=1):
        codes += match.to_numpy() * np.uint16(place)
    return codes
