"""Lining up the rows of several tables by id."""

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.reading.columns import DROP_IT, Columns
from evalcli.reading.groups import first_repeat
from evalcli.reading.table import Fault
from evalcli.text import quoted

SEPARATOR = "\x1f"


def join_rows(reads: list[Columns], ids: list[pl.Series], drop_missing: bool) -> list[Array] | None:
    """For each table, its row for each id of any table, or -1. None if the rows are lined up already."""
    if all(ids[0].equals(other) for other in ids[1:]):
        return None
    for read, own in zip(reads, ids, strict=True):
        if (row := first_repeat(own)) is not None:
            raise read.table.error(Fault(row, None, f"the id {_shown(own[row])} is repeated, so rows cannot be joined"))
    joined = _numbered(ids[0], 0)
    for place, own in enumerate(ids[1:], start=1):
        joined = joined.join(_numbered(own, place), on="id", how="full", coalesce=True, maintain_order="left_right")
    rows = [joined[str(place)].cast(pl.Int64).fill_null(-1).to_numpy() for place in range(len(ids))]
    if not drop_missing:
        _refuse_unmatched(reads, joined["id"], rows)
    return rows


def _numbered(ids: pl.Series, place: int) -> pl.DataFrame:
    """An empty id becomes null, which matches nothing."""
    return ids.replace("", None).to_frame("id").with_row_index(str(place))


def _refuse_unmatched(reads: list[Columns], ids: pl.Series, rows: list[Array]) -> None:
    unmatched = np.flatnonzero(np.minimum.reduce(rows) < 0)
    if len(unmatched):
        at = int(unmatched[0])
        has = next(place for place, own in enumerate(rows) if own[at] >= 0)
        lacks = next(place for place, own in enumerate(rows) if own[at] < 0)
        others = f", and {len(unmatched) - 1:,} more ids are in one file only" if len(unmatched) > 1 else ""
        problem = f"the id {_shown(ids[at])} is not in {reads[lacks].table.name}{others}. {DROP_IT}"
        raise reads[has].table.error(Fault(int(rows[has][at]), None, problem, ("--drop-missing",)))


def _shown(key: str) -> str:
    return quoted(key.partition(SEPARATOR)[0])
