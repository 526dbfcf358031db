"""Reading a column of times into numbers that sort."""

import polars as pl

from evalcli.columns.checked import CheckedRows
from evalcli.columns.column import Column, Kind
from evalcli.columns.numbers import are_missing_words, decimal_evidence, to_numbers
from evalcli.errors import UsageError
from evalcli.text import listed, quoted

_OTHER_DATES = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%y", "%m", "%d"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y", "%Y年%m月%d日"),
)
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
# As numbers, these would sort by day or month before year.
_DATES_LIKE_NUMBERS = {r"^[01]?\d\.(?:19|20)\d\d$": ["%m.%Y"], r"^[0-3]?\d[0-3]\d(?:19|20)\d\d$": ["%d%m%Y", "%m%d%Y"]}
_ZONED = r"\d:\d\d(?:[.:]\d+)* ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


def with_time_ranks(rows: CheckedRows, column: Column, time_format: str | None, decimal: str | None) -> CheckedRows:
    """A whole table's rows, with a column of text also as numbers: each row's rank among the distinct times."""
    cells = rows.series(column.expr)
    names = cells.unique(maintain_order=True)
    names = names.filter(~are_missing_words(names))
    times = _parse(names, time_format, decimal) if len(names) else names
    if isinstance(times, list):
        raise UsageError(
            f"The times in column {quoted(column.name)} of {column.table.name}, "
            f"such as {quoted(names[0])}, can be read as {listed(times)}. Choose with --time-format.",
            ["--time-format", times[0]],
        )
    if times.has_nulls():
        cell = names.filter(times.is_null())[0]
        expected = f"--time-format {time_format}" if time_format else "the others, or ISO 8601. See --time-format"
        raise column.fault((cells == cell).arg_true()[0], f"{quoted(cell)} is no time like {expected}").error()
    ranks = times.rank("dense") - 1
    by_row = ranks if len(names) == len(cells) else cells.replace_strict(names, ranks, default=None)
    return rows.with_numbers(column.read_as(Kind.NUMBERS), by_row.cast(pl.Float64))


def _parse(names: pl.Series, time_format: str | None, decimal: str | None) -> pl.Series | list[str]:
    """The times, null where one does not fit; or the formats, if several fit and disagree."""
    if time_format:
        return _in_format(names, time_format)
    for pattern, formats in _DATES_LIKE_NUMBERS.items():
        if names.str.contains(pattern).all() and not names.str.contains(r"^(?:19|20)\d\d[01]\d[0-3]\d$").all():
            return formats
    # Nanoseconds since 1970 have more digits than a float holds.
    if not (integers := names.cast(pl.Int64, strict=False)).has_nulls():
        return integers
    numbers = to_numbers(names, decimal or decimal_evidence(names.head(1000))[0])
    if numbers[0] is not None:
        return numbers
    if (iso := _iso_8601(names))[0] is not None:
        return iso
    first = names.head(1)
    fitting = [date for date in _OTHER_DATES if _with_any_clock(first, date)[0] is not None]
    readings = {date: _with_any_clock(names, date) for date in fitting}
    whole = {date: times for date, times in readings.items() if not times.has_nulls()}
    if any(not times.equals(next(iter(whole.values()))) for times in whole.values()):
        return [next(date + clock for clock in _CLOCKS if _in_format(first, date + clock)[0]) for date in whole]
    return min(readings.values(), key=pl.Series.null_count, default=numbers.clear(len(names)))


def _iso_8601(names: pl.Series) -> pl.Series:
    spaced = names.str.replace("T", " ", literal=True).str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
    spaced = spaced.str.replace(r"^(\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
    # A time without a zone cannot be ordered against one that has a zone, so a mix leaves nulls.
    if not spaced.head(1).str.contains(_ZONED)[0]:
        return _with_any_clock(spaced, "%Y-%m-%d")
    offsets = spaced.str.replace(" ?(?:Z|UTC)$", "+00:00")
    return _first_fit(offsets, ["%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M%#z"])


def _with_any_clock(names: pl.Series, date: str) -> pl.Series:
    times = _first_fit(names, [date + clock for clock in _CLOCKS])
    # %Y would take the 24 of 1/2/24 for a year of the first century.
    return times.set(times.dt.year().fill_null(0) < 1000, None) if "%Y" in date else times


def _first_fit(names: pl.Series, formats: list[str]) -> pl.Series:
    times = _in_format(names, formats[0])
    for other in formats[1:]:
        if times.has_nulls():
            times = times.zip_with(times.is_not_null(), _in_format(names, other))
    return times


def _in_format(names: pl.Series, time_format: str) -> pl.Series:
    try:
        return names.str.to_datetime(time_format, time_unit="us", strict=False, cache=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise UsageError(f"--time-format {quoted(time_format)} is no format such as '%d/%m/%Y %H:%M'.") from None
