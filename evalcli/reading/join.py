"""Lining up the rows of several tables by id."""

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.reading.columns import DROP_IT, Columns
from evalcli.reading.groups import first_repeat
from evalcli.reading.table import Fault
from evalcli.text import quoted

SEPARATOR = "\x1f"


def join_rows(reads: list[Columns], ids: list[pl.Series], drop_missing: bool, may_repeat: bool) -> list[Array] | None:
    """For each table, its row for each id of any table, or -1. None if the rows are lined up already."""
    are_lined_up = all(len(other) == len(ids[0]) and ids[0].equals(other) for other in ids[1:])
    for read, own in () if are_lined_up and may_repeat else zip(reads, ids, strict=True):
        if (row := first_repeat(own)) is not None:
            raise read.table.error(Fault(row, None, f"the id {_shown(own[row])} is repeated, so rows cannot be joined"))
    if are_lined_up:
        return None
    known, rows = ids[0], [np.arange(len(ids[0]))]
    for own in ids[1:]:
        matched = _matches(known, own)
        is_new = np.ones(len(own), bool)
        is_new[matched[matched >= 0]] = False
        known = pl.concat([known, own.filter(is_new)])
        rows = [np.append(earlier, np.full(is_new.sum(), -1)) for earlier in rows]
        rows.append(np.append(matched, np.flatnonzero(is_new)))
    if not drop_missing:
        _refuse_unmatched(reads, ids, rows)
    return rows


def _matches(known: pl.Series, own: pl.Series) -> Array:
    """For each known id, its row among these, or -1. An empty id matches nothing."""
    # An inner join in any order takes under half the time of a full one that keeps the order.
    left, right = (ids.to_frame("id").lazy().with_row_index(name) for name, ids in (("known", known), ("own", own)))
    right = right.filter(pl.col("id") != "") if (own == "").any() else right
    pairs = left.join(right, on="id").select("known", "own").collect(engine="in-memory")
    matched = np.full(len(known), -1)
    matched[pairs["known"].to_numpy()] = pairs["own"].to_numpy()
    return matched


def _refuse_unmatched(reads: list[Columns], ids: list[pl.Series], rows: list[Array]) -> None:
    unmatched = np.flatnonzero(np.logical_or.reduce([own < 0 for own in rows]))
    if len(unmatched):
        found = [int(own[unmatched[0]]) for own in rows]
        has, lacks = next(place for place, row in enumerate(found) if row >= 0), found.index(-1)
        others = f", and {len(unmatched) - 1:,} more ids are not in every file" if len(unmatched) > 1 else ""
        problem = f"the id {_shown(ids[has][found[has]])} is not in {reads[lacks].table.name}{others}. {DROP_IT}"
        raise reads[has].table.error(Fault(found[has], None, problem, ("--drop-missing",)))


def _shown(key: str) -> str:
    return quoted(key.partition(SEPARATOR)[0])
