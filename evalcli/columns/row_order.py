"""Evidence that tables which are paired by position have their rows in different orders."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from evalcli.columns.checked import CheckedRows
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.join import first_repeat
from evalcli.formats.table import InputTable, fold
from evalcli.text import quoted

# Each model has these for itself, as the same values in another order.
_PER_MODEL = re.compile("rank|centile|quantile|decile")
_SEARCHED_COLUMNS, _READ_COLUMNS = 100, 4
_MANY_VALUES = 20

SameColumn = tuple[Column, Column]  # in the first table, and in another


def telling_columns(tables: Sequence[InputTable], taken: Collection[Column]) -> list[SameColumn]:
    """Of the columns that another table shares with the first, those that could best tell rows apart."""
    first, found = tables[0], []
    own = {it.place for it in taken if it.table is first}
    for other in tables[1:]:
        pairs = [
            (Column(first, at, Kind.TEXT), Column(other, places[0], Kind.TEXT))
            for at, name in enumerate(first.columns[: min(first.width, _SEARCHED_COLUMNS)])
            if at not in own and not _PER_MODEL.search(fold(name)) and len(places := other.named(name)) == 1
        ]
        promise = {pair: _promise(*pair) for pair in pairs}
        found += sorted(filter(lambda pair: promise[pair][0], pairs), key=promise.__getitem__)[-_READ_COLUMNS:]
    return found


def _promise(one: Column, other: Column) -> tuple[bool, bool, bool, int]:
    cells = one.table.head(one.place)
    is_measured = DistinctValues(cells[:20]).is_fractional
    return len(set(cells)) > 1, not is_measured, cells != other.table.head(other.place), len(set(cells))


def refuse_other_order(rows: CheckedRows, pairs: Sequence[SameColumn]) -> None:
    for one, other in reversed(pairs):
        first, second = rows.series(one.expr), rows.series(other.expr)
        if first.equals(second):
            continue
        is_key = first_repeat(first) is None and first_repeat(second) is None and not (first == "").any()
        if (is_key and _overlap_much(first, second)) or _hold_the_same(first, second):
            row = (first != second).arg_true()[0]
            problem = (
                f"{quoted(second[row])} stands where {one.table.name} has {quoted(first[row])}, so the rows are in "
                "another order. Join them on a named key with --id, or pair them as they stand with --by-position"
            )
            raise other.fault(
                rows.source(other.table, row), problem, *(["--id", one.name] if is_key and one.name else [])
            ).error()


def _overlap_much(first: pl.Series, second: pl.Series) -> bool:
    return 2 * first.is_in(second.implode()).sum() > max(len(first), 8)


def _hold_the_same(first: pl.Series, second: pl.Series) -> bool:
    """A few values, such as right and wrong, can have the same counts in two models' files by chance."""
    has_many = first.n_unique() > max(min(_MANY_VALUES, len(first) // 2), 2)
    return has_many and first.hash().sort().equals(second.hash().sort())
