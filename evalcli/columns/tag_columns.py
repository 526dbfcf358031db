"""Finding where a table has a set of tags for each row: in one column, or in a column for each tag."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from evalcli.columns.column import Column, Kind
from evalcli.columns.proba_columns import columns_like
from evalcli.columns.spellings import by_value
from evalcli.errors import UsageError
from evalcli.formats.paths import containers
from evalcli.formats.table import InputTable
from evalcli.text import counted, listed, quoted

PATTERN = "{class}"


class TagColumns(NamedTuple):
    """Either a column of lists, or each tag's own column."""

    name: str
    listing: Column | None = None
    each: tuple[tuple[str, Column], ...] = ()

    @property
    def used(self) -> list[Column]:
        return [self.listing] if self.listing else [column for _, column in self.each]


def holds_sets(table: InputTable, place: int) -> bool:
    """Lists that all have one item are more likely classes in brackets."""
    if not table.is_nested(place):
        return False
    lists = containers(table.head_values(place))
    return (
        2 * len(lists) > len(table.head(place))
        and all(isinstance(it, list) for it in lists)
        and set(map(len, lists)) != {1}
    )


def marks_of(table: InputTable, place: int) -> list[list[str]]:
    """The first lists, if they are all of one length and only of 0 and 1, and so mark the tags by position."""
    lists = [[by_value(str(it)) for it in own] for own in containers(table.head_values(place)) if isinstance(own, list)]
    is_marking = len(set(map(len, lists))) == 1 and all(set(it) <= {"0", "1"} and len(it) > 1 for it in lists)
    return lists if is_marking else []


def of_one_column(table: InputTable, place: int, order: Sequence[str], are_scores: bool) -> TagColumns:
    name = table.columns[place]
    is_map = table.is_nested(place) and not isinstance(containers(table.head_values(place))[0], list)
    if not (are_scores or is_map or marks_of(table, place)):
        return TagColumns(name, Column(table, place, Kind.TAGS))
    if not (members := table.members(place)):
        raise UsageError(f"In the first rows of {table.name}, the lists or maps in {quoted(name)} name no tag.")
    if order and table.is_list(place):
        if not len(order) == len(set(order)) == len(members):
            given, held = counted(len(set(order)), "tag"), counted(len(members), "value")
            raise UsageError(f"--classes names {given}, but the lists in {quoted(name)} have {held}.")
        members = dict(zip(order, members.values(), strict=True))
    return _of_each(table, name, members, are_scores)


def of_pattern(
    table: InputTable, pattern: str, flag: str, taken: Collection[int | None], are_scores: bool
) -> TagColumns:
    found = columns_like(table, *pattern.partition(PATTERN)[::2], taken)
    if not found:
        raise UsageError(f"{flag} {quoted(pattern)} fits no column among {listed(table.columns, 40)}.")
    return _of_each(table, pattern, {tag: at for at, tag in found.items()}, are_scores)


def _of_each(table: InputTable, name: str, places: dict[str, int], are_scores: bool) -> TagColumns:
    def kind(place: int) -> Kind:
        has_words = not are_scores and any(cell[:1].isalpha() for cell in table.head(place)[:20])
        return Kind.CATEGORIES if has_words else Kind.NUMBERS

    return TagColumns(name, None, tuple((tag, Column(table, at, kind(at))) for tag, at in places.items()))
