"""What --by names: a column's own values, its calendar periods, or its quantile bins."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array, code_type
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.groups import Levels, levels_of, named_levels
from evalcli.columns.missing import first_word
from evalcli.columns.numbers import are_missing_words
from evalcli.columns.times import calendar_days, no_time
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.conditions import MISSING
from evalcli.text import quoted, shortest

_PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
_MOST_BINS = 1000


class Slicing(NamedTuple):
    column: str
    cut: str = ""  # a period, or q and a number of bins

    @property
    def kind(self) -> Kind:
        if not self.cut:
            return Kind.KEYS
        return Kind.DAYS if self.cut in _PERIODS else Kind.NUMBERS

    def title(self, column: Column) -> str:
        return f"{column.name}:{self.cut}" if self.cut else column.name


def slicings(text: str, tables: list[InputTable]) -> list[Slicing]:
    """A column whose own name has the comma or the colon wins."""

    def is_column(name: str) -> bool:
        return any(table.find(name) is not None for table in tables)

    if is_column(text):
        return [Slicing(text)]
    name, _, cut = text.rpartition(":")
    if is_column(name) and name and "," not in cut:
        return [Slicing(name, _checked_cut(cut.strip().lower(), text))]
    if "," in text.strip(","):
        return [each for piece in text.split(",") if piece.strip() for each in slicings(piece.strip(), tables)]
    return [Slicing(name if cut in _PERIODS or re.fullmatch(r"q\d+", cut) else text)]


def _checked_cut(cut: str, text: str) -> str:
    if cut in _PERIODS or (re.fullmatch("q[1-9][0-9]{0,3}", cut) and 2 <= int(cut[1:]) <= _MOST_BINS):
        return cut
    raise UsageError(
        f"--by {quoted(text)} must end in :{', :'.join(_PERIODS)}, or :q2 to :q{_MOST_BINS} for quantiles."
    )


def slice_levels(rows: CheckedRows, column: Column, cut: str, count: pl.Expr | None) -> Levels:
    if column.kind is Kind.KEYS:
        return levels_of(rows, column)
    if column.kind is Kind.DAYS:
        return _periods(rows, column, _PERIODS[cut])
    if fault := first_word(rows, column):
        raise fault.error()
    return _quantile_bins(rows, column.expr, int(cut[1:]), count)


def _periods(rows: CheckedRows, column: Column, spelling: str) -> Levels:
    names = rows.names[column]
    filled = names.filter(~are_missing_words(names))
    days = calendar_days(filled, column.table, column.place)
    periods = names.replace_strict(filled, days.dt.to_string(spelling).fill_null("?"), default="")
    if fault := rows.first_fault(column, looked_up(periods == "?", column.expr), no_time):
        raise fault.error()
    return named_levels(periods, column)


def bin_ends(values: Array, counts: Array | None, bins: int) -> Array:
    """Bin j ends at the value of rank ceil(j n / bins). Equal values share a bin, so there may be fewer."""
    total = len(values) if counts is None else int(counts.sum())
    ranks = np.array([-(-place * total // bins) for place in range(1, bins + 1)])
    if counts is None:
        return np.unique(np.sort(values)[ranks - 1])
    order = np.argsort(values)
    return np.unique(values[order[np.searchsorted(counts[order].cumsum(), ranks)]])


def _quantile_bins(rows: CheckedRows, values: pl.Expr, bins: int, count: pl.Expr | None) -> Levels:
    present = (
        rows.frame.filter(values.is_not_null()).select(values, *([] if count is None else [count.alias("n")])).collect()
    )
    if present.is_empty():
        return Levels(pl.repeat(0, pl.len()), [(MISSING,)])
    numbers = present.to_series().to_numpy()
    ends = bin_ends(numbers, None if count is None else present["n"].to_numpy(), bins)
    starts = np.full(len(ends), np.inf)
    np.minimum.at(starts, np.searchsorted(ends, numbers), numbers)
    names = [(name,) for name in _ranges(starts.tolist(), ends.tolist())]
    codes = pl.lit(pl.Series(ends)).search_sorted(values, "left")
    narrow = pl.Series(np.zeros(0, code_type(len(ends)))).dtype
    return Levels(pl.when(values.is_null()).then(len(ends)).otherwise(codes).cast(narrow), [*names, (MISSING,)])


def _ranges(starts: list[float], ends: list[float]) -> list[str]:
    """Each bin's least and greatest value, in as few digits as tell them all apart."""
    values = {*starts, *ends}
    for digits in range(5, 18):
        spelled = {it: shortest(it if it.is_integer() else float(f"{it:.{digits}g}")) for it in values}
        if len(set(spelled.values())) == len(values):
            break
    pairs = zip(starts, ends, strict=True)
    return [spelled[end] if start == end else f"{spelled[start]} to {spelled[end]}" for start, end in pairs]
