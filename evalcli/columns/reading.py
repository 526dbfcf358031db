"""One streaming pass over a table, which turns the columns in use into a checked frame."""

from collections.abc import Iterable
from typing import NamedTuple, cast

import polars as pl

from evalcli import limits
from evalcli.columns.checked import CheckedRows, looked_up, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.decimal_mark import decimal_mark, late_decimal_mark, mark_of_names
from evalcli.columns.garbling import refuse_garbled
from evalcli.columns.groups import matched_keys
from evalcli.columns.missing import first_word, refuse_faults
from evalcli.columns.numbers import checked_numbers
from evalcli.columns.repeats import counted, numbered, repeats_much
from evalcli.columns.spellings import OUTCOMES
from evalcli.columns.store import BlockStore
from evalcli.columns.tag_lists import tag_lists
from evalcli.columns.times import without_clock
from evalcli.columns.totals import find_totals
from evalcli.columns.where import chosen, no_rows_left, with_tested
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, REPEATS, Request, RowBlock, key
from evalcli.formats.table import Fault, InputTable
from evalcli.options.shared import InputOptions, PredictionOptions

_WIDE = 32
_FEW_CLASSES = 4
_MANY_KEYS = 0.98 * HEAD_ROWS
_FEWEST_COUNTED_ROWS = 20_000


class _CheckedBlock(NamedTuple):
    frame: pl.DataFrame
    rows: int
    flawed: list[Column]
    stop: Fault | None
    left_out: pl.DataFrame


class _Plan(NamedTuple):
    columns: list[Column]
    required: list[Column]
    aside: list[Column]
    options: InputOptions
    streamed: bool
    na: NaWords


def read_columns(
    table: InputTable,
    required: list[Column],
    options: InputOptions,
    others: Iterable[Column] = (),
    streamed: bool = False,
    na: NaWords = NaWords.AMONG_NUMBERS_AND_PAIRS,
    aside: Iterable[Column] = (),
) -> CheckedRows:
    """A broken row, or a word among `required` numbers, stops the command at once. If the rows are only to be
    `streamed` through queries, and need no order, equal ones may be counted, and a long table waits on disk.
    Of the rows that --where leaves out, the columns `aside` are kept."""
    columns = sorted({*required, *others}, key=lambda it: (it.place, it.key))
    plan = _Plan(columns, required, list(aside), options, streamed, NaWords.NOWHERE if options.na_is_class else na)
    rows, stop = _read(table, plan)
    if table.decimal is None and (mark := late_decimal_mark(rows)):
        rows, stop = _read(table, plan, mark)
    is_cut_short = bool(stop) or any(first_word(rows, column) for column in required)
    totals = find_totals(rows, columns) if options.skip_footer != 0 and not table.engine else None
    if is_cut_short:
        refuse_faults(rows, required, options.drop_missing, [totals, stop])
    if totals:
        raise totals.error()
    refuse_garbled((table, names) for names in rows.names.values())
    return rows


def _read(table: InputTable, plan: _Plan, decimal: str | None = None) -> tuple[CheckedRows, Fault | None]:
    numbers, classes = ([it.place for it in plan.columns if it.kind is kind] for kind in (Kind.NUMBERS, Kind.CLASSES))
    table.decimal = decimal or plan.options.decimal or decimal_mark(table, numbers, classes) or table.decimal
    # Text is cut into the same blocks at each reading, so those that are known to have no kept row need no other.
    table.block_rows = [] if plan.aside or not all(it.encoding for it in table.parts) else list(table.passed_over)
    table.filtered = table.rows
    checker, store = _BlockChecker(table, plan), BlockStore(table, plan.streamed)
    flawed, stop, left_out = set(), None, []
    for block in table.scan(checker.check, checker.request, skip=len(table.block_rows)):
        stop = block.stop and block.stop._replace(row=table.rows + block.stop.row)
        store.add(block.frame, block.rows)
        flawed.update(block.flawed)
        table.filtered += int(block.left_out[REPEATS].sum()) if REPEATS in block.left_out else len(block.left_out)
        left_out += [block.left_out] if plan.aside and table.tests else []
        if stop or any(block.frame[it.key].is_nan().any() for it in block.flawed if it in plan.required):
            break
    if not store.size:
        raise stop.error() if stop else _no_rows(table)
    frame, spellings = checker.coded(store.finish())
    names = {column: matched_keys(column, _tidied(own), plan.options.match) for column, own in spellings.items()}
    rows = CheckedRows(frame, store.size, [table], names, flawed, plan.na, has_repeats=store.has_repeats)
    return rows._replace(left_out=pl.concat(left_out) if left_out else None), stop


def _no_rows(table: InputTable) -> UsageError:
    if table.conditions and table.rows:
        return no_rows_left(table)
    return UsageError(f"{table.name} has a header but no rows.")


def as_numbers(rows: CheckedRows, columns: list[Column]) -> CheckedRows:
    """Columns that were read as classes, also as numbers. Only their distinct names need converting."""
    for column in columns:
        table = column.table
        table.decimal = table.decimal or decimal_mark(table, [it.place for it in columns if it.table is table])
        table.decimal = table.decimal or mark_of_names(table, column.place, rows.names[column])
        numbers = checked_numbers(rows.names[column], table.decimal)
        rows = rows.with_numbers(column.read_as(Kind.NUMBERS), looked_up(numbers, column.expr))
    return rows


def as_results(rows: CheckedRows, columns: list[Column]) -> CheckedRows:
    """The same, with true and false, or pass and fail, as 1 and 0."""
    spelled = {it: rows.names[it].str.to_lowercase().replace(OUTCOMES) for it in columns}
    return as_numbers(rows._replace(names={**rows.names, **spelled}), columns)._replace(names=rows.names)


class _BlockChecker:
    """Parses and converts one block at a time, on any thread."""

    def __init__(self, table: InputTable, plan: _Plan) -> None:
        self.table, self.plan, columns = table, plan, plan.columns
        numbers = {it.place for it in columns if it.kind is Kind.NUMBERS}
        texts = {it.place for it in columns if it.kind not in (Kind.NUMBERS, Kind.TAGS)} if columns else {0}
        days = texts - {it.place for it in columns if it.kind is not Kind.DAYS} if columns else set()
        classes = [it for it in columns if it.kind is Kind.CLASSES]
        self._delimiter = plan.options.tags if isinstance(plan.options, PredictionOptions) else None
        shapes = {it.place: pl.String() for it in columns if it.kind is Kind.TAGS}
        self._own = Request(frozenset(texts), frozenset(numbers), table.decimal, shapes, frozenset(days))
        self.request = with_tested(table, self._own)
        may_count = plan.streamed and not (table.engine or shapes or any(it.kind is Kind.TEXT for it in columns))
        self._counts_repeats = may_count and repeats_much(table, self._own.columns)
        self._coded_later = [it for it in columns if not plan.streamed and it not in plan.aside and _are_many_keys(it)]
        self._types = {
            it: pl.Categorical(pl.Categories.random()) for it in columns if it.is_coded and it not in self._coded_later
        }
        heads = {it: sorted(set(table.head_cells(it.place))) for it in classes}
        self._few = {it: names for it, names in heads.items() if len(names) <= _FEW_CLASSES and "" not in names}
        # These take the first codes, in order. And polars forgets a set of categories once no series uses it.
        self._first = [pl.Series(self._few.get(it, []), dtype=pl.String).cast(kind) for it, kind in self._types.items()]

    def coded(self, rows: pl.LazyFrame) -> tuple[pl.LazyFrame, dict[Column, pl.Series]]:
        """All rows, and the spelling of each code."""
        spellings = {column: kind.categories.to_series() for column, kind in self._types.items()}
        for column in self._coded_later:
            spellings[column], codes = numbered(rows.select(column.expr).collect().to_series())
            rows = rows.with_columns(pl.Series(column.key, codes)).collect().lazy()
        return rows, spellings

    def check(self, block: RowBlock) -> _CheckedBlock:
        cells, problem = block.parse(self.request)
        rows, row, left_out = len(cells), source_row(self.table), pl.DataFrame()
        stop = Fault(self.table, rows, None, problem) if problem else None
        if self.table.tests:
            keeps, unreadable = chosen(self.table, cells)
            left_out, stop = self._left_out(cells, keeps), unreadable or stop
            used = [*map(key, self._own.columns), *([REPEATS] if REPEATS in cells else [])]
            cells = cells[used].with_row_index(row).filter(keeps)
        # Polars parses a block in pieces, which for many columns would be a great many.
        by_key, flawed = (cells.rechunk() if cells.width > _WIDE else cells).to_dict(), []
        columns = [by_key[name] for name in (row, REPEATS) if name in by_key]
        for column in self.plan.columns:
            given = by_key[key(column.place)]
            values = self._converted(column, given)
            if column.kind is Kind.NUMBERS and (values.has_nulls() or (values is not given and values.is_nan().any())):
                flawed.append(column)
            columns.append(values.alias(column.key))
        frame = pl.DataFrame(columns) if columns else pl.DataFrame(height=rows)
        if self._counts_repeats and len(frame) >= _FEWEST_COUNTED_ROWS:
            frame = counted(frame, row)
        return _CheckedBlock(frame, rows, flawed, stop or self._too_many_classes(frame, rows), left_out)

    def _left_out(self, cells: pl.DataFrame, keeps: pl.Series) -> pl.DataFrame:
        columns = [self._converted(it, cells[key(it.place)].filter(~keeps)).alias(it.key) for it in self.plan.aside]
        if REPEATS in cells:
            columns.append(cells[REPEATS].filter(~keeps))
        return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(keeps) - int(keeps.sum()))

    def _converted(self, column: Column, cells: pl.Series) -> pl.Series:
        if column.kind is Kind.NUMBERS:
            return checked_numbers(cells, self.request.decimal)
        if column.kind is Kind.TAGS:
            return tag_lists(cells, self._delimiter).cast(pl.List(self._types[column])).to_physical()
        cells = cells.fill_null("") if cells.has_nulls() else cells
        if column in self._coded_later:
            return cells
        if column.kind is Kind.TEXT:
            return cells.str.strip_chars()
        if column.kind is Kind.DAYS:
            cells = without_clock(cells, self.table.time_format)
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


def _are_many_keys(column: Column) -> bool:
    return column.kind is Kind.KEYS and len(set(column.table.head_cells(column.place))) > _MANY_KEYS


def _tidied(names: pl.Series) -> pl.Series:
    trimmed = names.str.strip_chars()
    return trimmed if trimmed.str.len_bytes().equals(trimmed.str.len_chars()) else trimmed.str.normalize("NFC")
