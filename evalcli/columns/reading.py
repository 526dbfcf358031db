"""One streaming pass over a table, which turns the columns in use into a checked frame."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, cast

import polars as pl

from evalcli import limits
from evalcli.columns.checked import REPEATS, CheckedRows, looked_up, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.decimal_mark import decimal_mark, late_decimal_mark, mark_of_names
from evalcli.columns.garbling import refuse_garbled
from evalcli.columns.groups import matched_keys
from evalcli.columns.missing import first_word, refuse_faults
from evalcli.columns.numbers import checked_numbers
from evalcli.columns.store import BlockStore
from evalcli.columns.totals import find_totals
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, Request, RowBlock, key
from evalcli.formats.table import Fault, InputTable
from evalcli.options.shared import InputOptions

_WIDE = 32
_FEW_CLASSES = 4
_FEWEST_COUNTED_ROWS = 20_000


class _CheckedBlock(NamedTuple):
    frame: pl.DataFrame
    rows: int
    flawed: list[Column]
    stop: Fault | None


def read_columns(
    table: InputTable,
    required: list[Column],
    options: InputOptions,
    others: Iterable[Column] = (),
    streamed: bool = False,
    na: NaWords = NaWords.AMONG_NUMBERS_AND_PAIRS,
) -> CheckedRows:
    """A broken row, or a word among `required` numbers, stops the command at once. If the rows are only to be
    `streamed` through queries, and need no order, equal ones may be counted, and a long table waits on disk."""
    na = NaWords.NOWHERE if options.na_is_class else na
    columns = sorted({*required, *others}, key=lambda it: (it.place, it.key))
    rows, stop = _read(table, columns, required, options, streamed, na)
    if table.decimal is None and (mark := late_decimal_mark(rows)):
        table.block_rows.clear()
        rows, stop = _read(table, columns, required, options, streamed, na, mark)
    is_cut_short = bool(stop) or any(first_word(rows, column) for column in required)
    totals = find_totals(rows, columns) if options.skip_footer != 0 else None
    if is_cut_short:
        refuse_faults(rows, required, options.drop_missing, [totals, stop])
    if totals:
        raise totals.error()
    refuse_garbled((table, names) for names in rows.names.values())
    return rows


def _read(
    table: InputTable,
    columns: list[Column],
    required: list[Column],
    options: InputOptions,
    streamed: bool,
    na: NaWords,
    decimal: str | None = None,
) -> tuple[CheckedRows, Fault | None]:
    numbers, classes = ([it.place for it in columns if it.kind is kind] for kind in (Kind.NUMBERS, Kind.CLASSES))
    table.decimal = decimal or options.decimal or decimal_mark(table, numbers, classes)
    checker, store, flawed, stop = _BlockChecker(table, columns, streamed), BlockStore(table, streamed), set(), None
    for block in table.scan(checker.check, checker.request.columns):
        stop = block.stop and block.stop._replace(row=table.rows + block.stop.row)
        store.add(block.frame, block.rows)
        flawed.update(block.flawed)
        if stop or any(block.frame[it.key].is_nan().any() for it in block.flawed if it in required):
            break
    if not store.size:
        raise stop.error() if stop else UsageError(f"{table.name} has a header but no rows.")
    names = {column: matched_keys(column, own, options.match) for column, own in checker.names().items()}
    rows = CheckedRows(store.finish(), store.size, [table], names, flawed, na, has_repeats=store.has_repeats)
    return rows, stop


def as_numbers(rows: CheckedRows, columns: list[Column]) -> CheckedRows:
    """Columns that were read as classes, also as numbers. Only their distinct names need converting."""
    for column in columns:
        table = column.table
        table.decimal = table.decimal or decimal_mark(table, [it.place for it in columns if it.table is table])
        table.decimal = table.decimal or mark_of_names(table, column.place, rows.names[column])
        numbers = checked_numbers(rows.names[column], table.decimal)
        rows = rows.with_numbers(column.read_as(Kind.NUMBERS), looked_up(numbers, column.expr))
    return rows


class _BlockChecker:
    """Parses and converts one block at a time, on any thread."""

    def __init__(self, table: InputTable, columns: list[Column], may_count: bool) -> None:
        self.table, self.columns = table, columns
        numbers = [it.place for it in columns if it.kind is Kind.NUMBERS]
        texts = [it.place for it in columns if it.kind is not Kind.NUMBERS]
        classes = [it for it in columns if it.kind is Kind.CLASSES]
        self.request = Request(frozenset(texts if columns else [0]), frozenset(numbers), table.decimal)
        self._counts_repeats = may_count and _repeats_much(table, self.request.columns)
        self._types = {it: pl.Categorical(pl.Categories.random()) for it in columns if it.is_coded}
        heads = {it: sorted(set(table.head_cells(it.place))) for it in classes}
        self._few = {it: names for it, names in heads.items() if len(names) <= _FEW_CLASSES and "" not in names}
        # These take the first codes, in order. And polars forgets a set of categories once no series uses it.
        self._first = [pl.Series(self._few.get(it, []), dtype=pl.String).cast(kind) for it, kind in self._types.items()]

    def names(self) -> dict[Column, pl.Series]:
        spelled = {column: kind.categories.to_series() for column, kind in self._types.items()}
        return {column: names.str.strip_chars().str.normalize("NFC") for column, names in spelled.items()}

    def check(self, block: RowBlock) -> _CheckedBlock:
        cells, problem = block.parse(self.request)
        rows, columns = len(cells), []
        if self._counts_repeats and rows >= _FEWEST_COUNTED_ROWS:
            # All later work is then on a small table.
            row, groups = source_row(self.table), cells.lazy().with_row_index().group_by(cells.columns)
            cells = groups.agg(pl.min("index").alias(row), pl.len().alias(REPEATS)).sort(row).collect()
            columns = [cells[row], cells[REPEATS].cast(pl.Float64)]
        # Polars parses a block in pieces, which for many columns would be a great many.
        by_key, flawed = (cells.rechunk() if cells.width > _WIDE else cells).to_dict(), []
        for column in self.columns:
            given = by_key[key(column.place)]
            values = self._converted(column, given)
            if column.kind is Kind.NUMBERS and (values.has_nulls() or (values is not given and values.is_nan().any())):
                flawed.append(column)
            columns.append(values.alias(column.key))
        frame = pl.DataFrame(columns) if columns else pl.DataFrame(height=rows)
        stop = Fault(self.table, rows, None, problem) if problem else self._too_many_classes(frame, rows)
        return _CheckedBlock(frame, rows, flawed, stop)

    def _converted(self, column: Column, cells: pl.Series) -> pl.Series:
        if column.kind is Kind.NUMBERS:
            return checked_numbers(cells, self.request.decimal)
        cells = cells.fill_null("") if cells.has_nulls() else cells
        if column.kind is Kind.TEXT:
            return cells.str.strip_chars()
        # Comparing with a few names is several times as fast as hashing.
        matches = [cells == name for name in self._few.get(column, ())]
        if len(matches) > 1 and sum(match.sum() for match in matches) == len(cells):
            later = [match.cast(pl.UInt8) * place for place, match in enumerate(matches) if place]
            return sum(later[1:], later[0])
        # The order of the codes depends on thread timing, so anything shown must go by name.
        return cells.cast(self._types[column]).to_physical().shrink_dtype()

    def _too_many_classes(self, frame: pl.DataFrame, rows: int) -> Fault | None:
        for column, kind in self._types.items():
            is_past_limit = column.kind is Kind.CLASSES and cast(int, frame[column.key].max() or 0) >= limits.CLASSES
            # So many numbers may yet be the values of a regression.
            if is_past_limit and not DistinctValues(str(kind.categories[at]) for at in range(HEAD_ROWS)).is_numeric:
                problem = f"the column has more than the limit of {limits.CLASSES:,} classes"
                return Fault(self.table, rows, column.place, problem, is_at_row=False)
        return None


def _repeats_much(table: InputTable, columns: list[int]) -> bool:
    """Whether nearly all of the first rows are repeats, or many different ones repeat."""
    times = Counter(Counter(zip(*map(table.head_cells, columns), strict=False)).values())
    return times[1] < HEAD_ROWS // 20 or times.total() - times[1] > HEAD_ROWS // 20
