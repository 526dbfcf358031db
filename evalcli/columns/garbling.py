"""Stopping where an encoding may have made two names of one."""

from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.text import quoted

_EACH = "Give --encoding once for each input, in order, with --truth last"


def refuse_garbled(columns: Iterable[tuple[InputTable, pl.Series]]) -> None:
    """For columns whose names are to match each other."""
    columns = list(columns)
    if not any(map(_may_garble, (table for table, _ in columns))):
        return
    foreign: dict[InputTable, set[str]] = {}
    for table, names in columns:
        foreign.setdefault(table, set()).update(names.filter(names.str.len_bytes() != names.str.len_chars()))
    for table in filter(_may_garble, foreign):
        _refuse_misread_utf8(table, foreign)
        if table.is_encoding_guessed:
            _refuse_mismatch(table, foreign)


def _may_garble(table: InputTable) -> bool:
    return bool(table.encoding) and not str(table.encoding).startswith("utf")


def _refuse_misread_utf8(table: InputTable, foreign: dict[InputTable, set[str]]) -> None:
    for name in sorted(foreign[table]):
        with suppress(UnicodeError):
            meant = name.encode(str(table.encoding)).decode()
            start = f"{table.name}, read as {table.encoding}, has {quoted(name)}, which is {quoted(meant)} in UTF-8."
            if meant in foreign[table]:
                raise UsageError(f"{start} It has both, so it mixes encodings. Save all of it in one.")
            if any(meant in names for names in foreign.values()):
                raise UsageError(f"{start} {_EACH}.")


def _refuse_mismatch(table: InputTable, foreign: dict[InputTable, set[str]]) -> None:
    """A misread name is in one table only, and so is its right spelling."""
    for other, names in foreign.items():
        if (own := foreign[table] - names) and (theirs := names - foreign[table]):
            raise UsageError(
                f"{table.name} has {quoted(min(own))} and {other.name} has {quoted(min(theirs))}, which do not match. "
                f"That the first is in {table.encoding} was a guess. {_EACH}."
            )
