"""Reading a column of times into numbers that sort, or into calendar days."""

import re

import polars as pl

from evalcli.columns.checked import CheckedRows
from evalcli.columns.column import Column, Kind
from evalcli.columns.numbers import are_missing_words, decimal_evidence, to_numbers
from evalcli.columns.repeats import numbered
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.text import listed, quoted

_OTHER_DATES = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%y", "%m", "%d"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y", "%Y年%m月%d日"),
)
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
# As numbers, these would sort by day or month before year.
_DATES_LIKE_NUMBERS = {r"^[01]?\d\.(?:19|20)\d\d$": ["%m.%Y"], r"^[0-3]?\d[0-3]\d(?:19|20)\d\d$": ["%d%m%Y", "%m%d%Y"]}
_ZONE = r"(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
_ZONED = rf"\d:\d\d(?:[.:]\d+)* ?{_ZONE}$"
_FIXED_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d(?:([ T])\d\d:\d\d:\d\d(?:\.((?:\d{{3}}){{1,3}}))?({_ZONE})?)?")
_CLOCK = r"(?:T|,? +)\d{1,2}:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?(?: ?" + _ZONE + ")?$"


def with_time_ranks(rows: CheckedRows, column: Column, time_format: str | None, decimal: str | None) -> CheckedRows:
    """With a column of text also as numbers: each row's rank among the distinct times."""
    cells = rows.series(column.expr)
    distinct, codes = numbered(cells)
    names = distinct.filter(is_time := ~are_missing_words(distinct))
    times = parse_times(names, time_format, decimal) if len(names) else names
    times = refuse_ambiguous(times, names, column.table, column.place)
    if times.has_nulls():
        cell = names.filter(times.is_null())[0]
        expected = f"--time-format {time_format}" if time_format else "the others, or ISO 8601. See --time-format"
        row = rows.source(column.table, (cells == cell).arg_true()[0])
        raise column.fault(row, f"{quoted(cell)} is no time like {expected}").error()
    ranks = pl.Series(dtype=pl.UInt32).clear(len(distinct)).scatter(is_time.arg_true(), times.rank("dense") - 1)
    return rows.with_numbers(column.read_as(Kind.NUMBERS), ranks.gather(codes))


def refuse_ambiguous(times: pl.Series | list[str], names: pl.Series, table: InputTable, place: int) -> pl.Series:
    if isinstance(times, list):
        raise UsageError(
            f"The times in column {quoted(table.columns[place])} of {table.name}, "
            f"such as {quoted(names.sort()[0])}, can be read as {listed(times)}. Choose with --time-format.",
            ["--time-format", times[0]],
        )
    return times


def no_time(cell: str) -> str:
    return f"{quoted(cell)} is no date like the others, or ISO 8601. Give its spelling with --time-format"


def without_clock(cells: pl.Series, time_format: str | None) -> pl.Series:
    """Each time's day, as it is written. A cell that is no time stays as it is."""
    cells = cells.str.strip_chars()
    if not time_format:
        return cells.str.replace(_CLOCK, "")
    dates = in_format(cells, time_format).dt.to_string("%Y-%m-%d")
    if dates.has_nulls():
        # A file may have the clock that the format leaves out.
        dates = dates.fill_null(in_format(cells.str.replace(_CLOCK, ""), time_format).dt.to_string("%Y-%m-%d"))
    return dates.fill_null(cells.zip_with(are_missing_words(cells), "not in the format " + cells))


def clock_times(cells: pl.Series) -> pl.Series:
    """ISO 8601 times as they are written, whatever their zones."""
    times = _in_first_layout(cells)
    if len(others := times.is_null().arg_true()):
        unzoned = cells[others].str.strip_chars().str.replace(r"(:\d\d(?:\.\d+)?) ?" + _ZONE + "$", "$1")
        times = times.scatter(others, iso_8601(unzoned, has_zone=False))
    return times


def _in_first_layout(cells: pl.Series) -> pl.Series:
    """As written, those ISO 8601 times that are laid out like the first, with the same zone. Polars reads a format of
    fixed width six times as fast as any other."""
    layout = _FIXED_ISO.fullmatch(cells.drop_nulls().first() or "")  # type: ignore[arg-type]
    if not layout:
        return pl.Series(dtype=pl.Datetime("us")).clear(len(cells))
    gap, fraction, zone = layout.groups("")
    clock = f"{gap}%H:%M:%S" if gap else ""
    return _of_whole_years(in_format(cells, f"%Y-%m-%d{clock}{f'.%{len(fraction)}f' if fraction else ''}{zone}"))


def calendar_days(names: pl.Series, table: InputTable, place: int) -> pl.Series:
    """For what `without_clock` gave. Null where a name is no day, as a plain number is none."""
    nothing = pl.Series(dtype=pl.Date).clear(len(names))
    if not len(names):
        return nothing
    # The first name decides the spelling, and the order of names is that of threads.
    ordered = names.sort().str.replace(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", "$1-$2-$3")
    order = ordered.str.contains(r"^\d").arg_sort(descending=True)
    days = refuse_ambiguous(parse_times(ordered[order], None, None), ordered[order], table, place)
    return names.replace_strict(names.sort()[order], days).dt.date() if days.dtype.is_temporal() else nothing


def parse_times(names: pl.Series, time_format: str | None, decimal: str | None) -> pl.Series | list[str]:
    """The times, null where one does not fit; or the formats, if several fit and disagree."""
    if time_format:
        return in_format(names, time_format)
    if not (alike := _in_first_layout(names)).has_nulls():
        return alike
    for pattern, formats in _DATES_LIKE_NUMBERS.items():
        if names.str.contains(pattern).all() and not names.str.contains(r"^(?:19|20)\d\d[01]\d[0-3]\d$").all():
            return formats
    # Nanoseconds since 1970 have more digits than a float holds.
    if not (integers := names.cast(pl.Int64, strict=False)).has_nulls():
        return integers
    first, decimal = names.head(1), decimal or decimal_evidence(names.head(1000))[0]
    if (number := to_numbers(first, decimal))[0] is not None:
        return to_numbers(names, decimal)
    if (iso := iso_8601(names))[0] is not None:
        return iso
    fitting = [date for date in _OTHER_DATES if _with_any_clock(first, date)[0] is not None]
    readings = {date: _with_any_clock(names, date) for date in fitting}
    whole = {date: times for date, times in readings.items() if not times.has_nulls()}
    if any(not times.equals(next(iter(whole.values()))) for times in whole.values()):
        return [next(date + clock for clock in _CLOCKS if in_format(first, date + clock)[0]) for date in whole]
    return min(readings.values(), key=pl.Series.null_count, default=number.clear(len(names)))


def iso_8601(names: pl.Series, has_zone: bool | None = None) -> pl.Series:
    spaced = names.str.replace("T", " ", literal=True).str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
    spaced = spaced.str.replace(r"^(\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
    # A time without a zone cannot be ordered against one that has a zone, so a mix leaves nulls.
    if has_zone is None:
        has_zone = spaced.head(1).str.contains(_ZONED).any()
    if not has_zone:
        return _with_any_clock(spaced, "%Y-%m-%d")
    offsets = spaced.str.replace(" ?(?:Z|UTC)$", "+00:00")
    return _first_fit(offsets, ["%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M%#z"])


def _with_any_clock(names: pl.Series, date: str) -> pl.Series:
    times = _first_fit(names, [date + clock for clock in _CLOCKS])
    return _of_whole_years(times) if "%Y" in date else times


def _of_whole_years(times: pl.Series) -> pl.Series:
    """%Y would take the 24 of 1/2/24 for a year of the first century."""
    return times.set(times.dt.year().fill_null(0) < 1000, None)


def _first_fit(names: pl.Series, formats: list[str]) -> pl.Series:
    times = in_format(names, formats[0])
    for other in formats[1:]:
        if times.has_nulls():
            times = times.zip_with(times.is_not_null(), in_format(names, other))
    return times


def in_format(names: pl.Series, time_format: str) -> pl.Series:
    try:
        return names.str.to_datetime(time_format, time_unit="us", strict=False, cache=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise UsageError(f"--time-format {quoted(time_format)} is no format such as '%d/%m/%Y %H:%M'.") from None
