"""The other columns of a table of predictions, which could say where a model goes wrong."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from evalcli import limits
from evalcli.columns import advice, roles
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.row_tests import CODE
from evalcli.columns.times import iso_8601, without_clock
from evalcli.errors import UsageError
from evalcli.formats.paths import containers, keys_of
from evalcli.formats.table import InputTable
from evalcli.formats.trec import TrecPart

IDS, OUTPUTS = "ids or free text", "the model's outputs"
_ID_NAME = re.compile(r"|unnamed: \d+|index|idx|__index_level_\d+__|(?:.*[_ .])?(?:id|no|nr|key)|.*#", re.IGNORECASE)
_LONGEST_LEVEL = 80
_DEEPEST = 3


class FoundFeatures(NamedTuple):
    columns: dict[str, list[Column]]  # each in every table that has it
    left_out: dict[str, str]  # with the reason


def find_features(
    tables: Sequence[InputTable], named: Sequence[str], excluded: Sequence[str], match: str | None
) -> FoundFeatures:
    def everywhere(name: str, flag: str) -> list[tuple[InputTable, int]]:
        found = [(table, at) for table in tables if (at := table.find(name)) is not None]
        return found or [(tables[0], tables[0].index(name, flag))]

    unwanted = {table.columns[at] for name in excluded for table, at in everywhere(name, "--exclude")}
    names = named or [
        name for table in tables if not isinstance(table.parts[0], TrecPart) for name in _plain_names(table, unwanted)
    ]
    found = FoundFeatures({}, {})
    for name in dict.fromkeys(names):
        places = everywhere(name, "--features")
        table, place = places[0]
        if table.columns[place] in unwanted:
            continue
        if not named and (reason := _unfit(table, place)):
            found.left_out[name] = reason
        else:
            kind = _kind(table, place, match)
            found.columns[table.columns[place]] = [Column(*it, kind) for it in places]
        if len(found.columns) > limits.SEARCHED_COLUMNS:
            raise UsageError(
                f"There are more than the limit of {limits.SEARCHED_COLUMNS} columns to search. Choose with --features."
            )
    return found


def _plain_names(table: InputTable, unwanted: set[str]) -> Iterator[str]:
    """With the paths into maps. A name that two columns have would say nothing in a condition."""

    def below(name: str, place: int, depth: int) -> Iterator[str]:
        keys = keys_of(containers(table.head_values(place).head(100))) if table.is_nested(place) else []
        if not keys or depth == _DEEPEST or name in unwanted or advice.sounds_like_output(name):
            yield name
            return
        for path in (f"{name}.{key}" for key in keys):
            if (inner := table.find(path)) is not None:
                yield from below(path, inner, depth + 1)

    for place, name in enumerate(table.columns[: table.width]):
        if name and len(table.named(name)) == 1:
            yield from below(name, place, 1)


def _unfit(table: InputTable, place: int) -> str | None:
    name, cells = table.columns[place], table.head(place)
    if advice.sounds_like_output(name) or place in roles.candidates(table, "score"):
        return OUTPUTS
    if table.is_nested(place):
        return "lists"
    are_distinct = len(set(cells)) > max(0.95 * len(cells), 3)
    if _kind(table, place, None) is Kind.CATEGORIES:
        return IDS if are_distinct or sum(map(len, cells)) > _LONGEST_LEVEL * len(cells) else None
    return IDS if (are_distinct and _ID_NAME.fullmatch(name)) or advice.counts_rows(table, place) else None


def _kind(table: InputTable, place: int, match: str | None) -> Kind:
    values = DistinctValues(table.head(place))
    if values.real and values.numbers == values.real and not any(map(CODE.fullmatch, values.real)):
        return Kind.NUMBERS
    days = without_clock(pl.Series(sorted(values.real), dtype=pl.String), table.time_format)
    if len(days) and days.str.contains(r"^\d{4}-\d\d-\d\d$").all() and not iso_8601(days).has_nulls():
        return Kind.DAYS
    return Kind.KEYS if match else Kind.CATEGORIES
