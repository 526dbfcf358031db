"""One streaming pass over a table, which turns the columns in use into a checked frame."""

from collections.abc import Collection
from typing import NamedTuple, cast

import polars as pl

from evalcli import limits
from evalcli.columns.checked import REPEATS, CheckedRows, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.conversion import checked_numbers
from evalcli.columns.decimal_mark import decimal_mark
from evalcli.columns.store import BlockStore
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, Request, RowBlock, key
from evalcli.formats.table import Fault, InputTable
from evalcli.options.shared import InputOptions

_FEW_CLASSES = 4
_FEWEST_COUNTED_ROWS = 20_000


class _CheckedBlock(NamedTuple):
    """Rows are counted from the block's start."""

    frame: pl.DataFrame
    rows: int
    words: dict[Column, Fault]
    gaps: dict[Column, Fault]
    stop: Fault | None


def read_columns(
    table: InputTable,
    columns: Collection[Column],
    options: InputOptions,
    spare: Collection[Column] = (),
    is_streamed: bool = False,
) -> CheckedRows:
    """A word among numbers ends the reading, unless the column is `spare`. If the rows are only to be streamed
    through queries, and need no order, equal ones may be counted, and a long table waits on disk."""
    checker = _BlockChecker(table, sorted(set(columns), key=lambda it: (it.place, it.key)), options, is_streamed)
    store = BlockStore(table, is_streamed)
    words: dict[Column, Fault] = {}
    gaps: dict[Column, Fault] = {}
    stop = None
    for block in table.scan(checker.check, checker.request.columns):
        start = sum(store.block_rows)
        for found, own in ((words, block.words), (gaps, block.gaps)):
            for column, fault in own.items():
                found.setdefault(column, fault._replace(row=start + fault.row))
        store.add(block.frame, block.rows)
        stop = next((fault for column, fault in words.items() if column not in spare), None)
        if stop is None and block.stop:
            stop = block.stop._replace(row=start + block.stop.row)
        if stop:
            break
    if not store.size:
        raise stop.error() if stop else UsageError(f"{table.name} has a header but no rows.")
    return CheckedRows(
        store.finish(),
        store.size,
        checker.names(),
        words,
        gaps,
        {table: checker.request.decimal},
        {table: store.block_rows},
        stopped_by=stop,
        has_every_name=stop is None,
        has_repeats=store.has_repeats,
    )


class _BlockChecker:
    """Parses and converts one block at a time, on any thread."""

    def __init__(self, table: InputTable, columns: list[Column], options: InputOptions, may_count: bool) -> None:
        self.table, self.columns = table, columns
        numbers = [it.place for it in columns if it.kind is Kind.NUMBERS]
        texts = [it.place for it in columns if it.kind is not Kind.NUMBERS]
        classes = [it for it in columns if it.kind is Kind.CLASSES]
        mark = options.decimal or decimal_mark(table, numbers, [it.place for it in classes])
        self.request = Request(frozenset(texts if columns else [0]), frozenset(numbers), mark)
        self._counts_repeats = may_count and _head_has_repeats(table, self.request.columns)
        self._types = {it: pl.Categorical(pl.Categories.random()) for it in columns if it.is_coded}
        heads = {it: sorted(set(table.parts[0].head(it.place))) for it in classes}
        self._few = {it: names for it, names in heads.items() if len(names) <= _FEW_CLASSES and "" not in names}
        # These take the first codes, in order. And polars forgets a set of categories once no series uses it.
        self._first = [pl.Series(self._few.get(it, []), dtype=pl.String).cast(kind) for it, kind in self._types.items()]

    def names(self) -> dict[Column, pl.Series]:
        return {
            it: kind.categories.to_series().str.strip_chars().str.normalize("NFC") for it, kind in self._types.items()
        }

    def check(self, block: RowBlock) -> _CheckedBlock:
        cells, problem = block.parse(self.request)
        stop = Fault(self.table, len(cells), None, problem) if problem else None
        checked = _CheckedBlock(pl.DataFrame(), len(cells), {}, {}, stop)
        columns = []
        if self._counts_repeats and (counted := _counted(cells)) is not None:
            cells, columns = counted, [counted["row"].alias(source_row(self.table)), counted[REPEATS]]
        columns += [self._converted(column, cells, checked).alias(column.key) for column in self.columns]
        frame = pl.DataFrame(columns) if columns else pl.DataFrame(height=len(cells))
        for column in self._types:
            is_past_limit = column.kind is Kind.CLASSES and cast(int, frame[column.key].max() or 0) >= limits.CLASSES
            # So many numbers may yet be the values of a regression.
            if is_past_limit and self._holds_words(column):
                problem = f"the column has more than the limit of {limits.CLASSES:,} classes"
                stop = stop or Fault(self.table, checked.rows, column.place, problem, is_at_row=False)
        return checked._replace(frame=frame, stop=stop)

    def _converted(self, column: Column, frame: pl.DataFrame, checked: _CheckedBlock) -> pl.Series:
        cells = frame[key(column.place)]
        if column.kind is Kind.TEXT:
            return cells.str.strip_chars().fill_null("")
        if column.is_coded:
            return self._codes(column, cells.fill_null("") if cells.has_nulls() else cells)
        numbers, word, gap = checked_numbers(column, cells, self.request.decimal)
        for found, fault in ((checked.words, word), (checked.gaps, gap)):
            if fault:
                found[column] = fault._replace(row=frame["row"][fault.row]) if "row" in frame else fault
        return numbers

    def _codes(self, column: Column, cells: pl.Series) -> pl.Series:
        """Their order depends on thread timing, so anything shown must go by name."""
        # Comparing with a few names is several times as fast as hashing.
        matches = [cells == name for name in self._few.get(column, ())]
        if matches and sum(match.sum() for match in matches) == len(cells):
            later = [match.cast(pl.UInt8) * place for place, match in enumerate(matches) if place]
            return sum(later[1:], later[0]) if later else pl.zeros(len(cells), pl.UInt8, eager=True)
        return cells.cast(self._types[column]).to_physical().shrink_dtype()

    def _holds_words(self, column: Column) -> bool:
        categories = self._types[column].categories
        return not DistinctValues(str(categories[code]).strip() for code in range(HEAD_ROWS)).is_numeric


def _head_has_repeats(table: InputTable, columns: list[int]) -> bool:
    rows = list(zip(*map(table.head_cells, columns), strict=True))
    return len(set(rows)) < 0.95 * len(rows)


def _counted(cells: pl.DataFrame) -> pl.DataFrame | None:
    """Each distinct row once, where that saves much. All later work is then on a small table."""
    if len(cells) < _FEWEST_COUNTED_ROWS:
        return None
    groups = cells.lazy().with_row_index("row").group_by(cells.columns)
    counted = groups.agg(pl.col("row").min(), pl.len().cast(pl.Float64).alias(REPEATS)).collect()
    return counted.sort("row") if 4 * len(counted) <= len(cells) else None
