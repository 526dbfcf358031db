"""Whether cells meet a condition of --where: as numbers, as times or as text, by its value and its column."""

import re
from datetime import datetime

import polars as pl

from evalcli.columns.class_names import DistinctValues
from evalcli.columns.numbers import are_missing_words, checked_numbers, not_a_number
from evalcli.columns.spellings import BOOLEANS
from evalcli.columns.times import clock_times, in_format, iso_8601, parse_times, refuse_ambiguous
from evalcli.errors import UsageError
from evalcli.formats.part import Request, key
from evalcli.formats.table import InputTable, RowTest
from evalcli.options.conditions import COMPARISONS, Condition
from evalcli.options.shared import Filtered
from evalcli.text import PLAIN_NUMBER, quoted

# A float would take 007 for 7, and two long ids for one.
CODE = re.compile(r"[-+]?(?:0[0-9]+|[0-9]{16,})")
_DATE_LIKE = (
    r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T]\d|$)|^\d{1,2}[ -]\pL{3,9}[ -]\d{2,4}|^\pL{3,9} \d{1,2},? \d{4}|^\d{4}年"
)


def row_test(table: InputTable, condition: Condition, options: Filtered) -> "ConditionTest":
    place = table.index(condition.column, "--where")
    head = pl.Series(table.head(place), dtype=pl.String)
    values, value = DistinctValues(head), condition.value
    has_times = bool(values.real) and (options.time_format or head.str.contains(_DATE_LIKE).any())
    if condition.is_on_missing:
        return _MissingTest(table, place, condition, options)
    if has_times and (time := iso_8601(pl.Series([value]))[0]):
        return _TimeTest(table, place, condition, options, time)
    is_code = condition.is_quoted or CODE.fullmatch(value) or (values.real and not values.is_numeric)
    if PLAIN_NUMBER.fullmatch(value) and (condition.is_ordering or not is_code):
        return _NumberTest(table, place, condition, options)
    if condition.is_ordering and (values.is_numeric or has_times):
        spelling = "a number, such as 1000.5" if values.is_numeric else "a time, such as 2026-03-02 or 2026-03-02 14:30"
        raise UsageError(f"--where {quoted(str(condition))} needs {spelling}: its column has {quoted(head[0])}.")
    return _TextTest(table, place, condition, options)


class ConditionTest(RowTest):
    bound: float | datetime | None = None  # for an engine that compares by itself

    def __init__(self, table: InputTable, place: int, condition: Condition, options: Filtered) -> None:
        self.table, self.place, self.condition, self.options = table, place, condition, options
        self.compare = COMPARISONS[condition.sign]

    def __str__(self) -> str:
        return str(self.condition)

    def _judged(self, meets: pl.Series, is_missing: pl.Series) -> pl.Series:
        """An empty cell differs from every value, and is neither under nor over any."""
        return meets.set(is_missing, self.condition.sign == "!=") if is_missing.any() else meets


class _MissingTest(ConditionTest):
    def __init__(self, table: InputTable, place: int, condition: Condition, options: Filtered) -> None:
        super().__init__(table, place, condition, options)
        self._has_numbers = DistinctValues(table.head(place)).is_numeric and not options.na_is_class

    def holds(self, cells: pl.Series) -> pl.Series:
        return self.compare(are_missing_words(cells) if self._has_numbers else _trimmed(cells) == "", True)


class _NumberTest(ConditionTest):
    reads_numbers = True

    def __init__(self, table: InputTable, place: int, condition: Condition, options: Filtered) -> None:
        super().__init__(table, place, condition, options)
        self.bound = float(condition.value)

    def holds(self, cells: pl.Series) -> pl.Series:
        numbers = checked_numbers(cells, self.table.decimal)
        meets = self._judged(self.compare(numbers, self.bound), numbers.is_null())
        if cells.dtype != pl.String:
            return meets
        is_word = numbers.is_nan().fill_null(False)
        # A word is plainly not the number, unless it is a number under another decimal mark.
        return meets.set(is_word if self.condition.is_ordering else is_word & cells.str.contains(r"\d,\d"), None)

    def problem(self, cell: str) -> str:
        return not_a_number(self.table.decimal, cell)


class _TextTest(ConditionTest):
    def holds(self, cells: pl.Series) -> pl.Series:
        cells = cells.fill_null("")
        distinct = cells.unique()
        names, value = (_trimmed(it).str.normalize("NFC") for it in (distinct, pl.Series([self.condition.value])))
        folded, own = (it.str.to_lowercase().replace(BOOLEANS) for it in (names, value))
        is_boolean = own[0] in BOOLEANS.values()
        if self.options.match == "loose" or (is_boolean and not self.options.match):
            names, value = folded, own
        meets = self.compare(names, value[0])
        if self.condition.is_ordering:
            meets = self._judged(meets, names == "")
        elif not self.options.match:
            meets = meets.set((folded == own[0]) & (names != value[0]), None)
        if meets.has_nulls():
            return cells.replace_strict(distinct, meets)
        return cells == distinct.filter(meets)[0] if meets.sum() == 1 else cells.is_in(distinct.filter(meets).implode())

    def problem(self, cell: str) -> str:
        return (
            f"{quoted(cell)} and {quoted(self.condition.value)} differ only in letter case. "
            "Use --match loose if they are one value, or --match exact if they are two"
        )


class _TimeTest(ConditionTest):
    """A value without a zone is set against each cell's own clock, as it is written."""

    def __init__(self, table: InputTable, place: int, condition: Condition, options: Filtered, time: datetime) -> None:
        super().__init__(table, place, condition, options)
        self.bound = time
        self._known: tuple[pl.Series, pl.Series] | None = None
        if not options.time_format and iso_8601(pl.Series(table.head(place))).is_null().all():
            self._known = self._every_time()

    def _every_time(self) -> tuple[pl.Series, pl.Series]:
        """Only the whole column shows whether 03/04/2026 is in March."""
        request = Request(texts=frozenset({self.place}))
        blocks = self.table.scan(lambda it: it.parse(request).frame.to_series().unique(maintain_order=True), request)
        names = _trimmed(pl.concat(blocks)).unique(maintain_order=True)
        names = names.filter(~are_missing_words(names)).alias(key(self.place))
        return names, refuse_ambiguous(parse_times(names, None, None), names, self.table, self.place)

    def holds(self, cells: pl.Series) -> pl.Series:
        assert isinstance(self.bound, datetime)
        has_zone = self.bound.tzinfo is not None
        if self._known:
            times = _trimmed(cells).replace_strict(*self._known, default=None)
        elif self.options.time_format:
            times = in_format(_trimmed(cells), self.options.time_format)
        else:
            times = iso_8601(_trimmed(cells), has_zone) if has_zone else clock_times(cells)
        if not isinstance(times.dtype, pl.Datetime) or (times.dtype.time_zone is not None) != has_zone:
            times = pl.Series([self.bound]).clear(len(cells))
        meets = self.compare(times, self.bound)
        return self._judged(meets, are_missing_words(cells)) if meets.has_nulls() else meets

    def problem(self, cell: str) -> str:
        lacking = (
            "time with a zone" if isinstance(self.bound, datetime) and self.bound.tzinfo else "time like the others"
        )
        return f"{quoted(cell)} is no {lacking}. See --time-format"


def _trimmed(cells: pl.Series) -> pl.Series:
    return cells.fill_null("").str.strip_chars()
