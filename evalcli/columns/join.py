"""Lining up the rows of several tables, by id or else by position."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import polars as pl

from evalcli.columns.checked import CheckedRows
from evalcli.columns.missing import DROP_IT
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.parallel import in_parallel
from evalcli.text import quoted

SEPARATOR = "\x1f"  # between an id and its repeat


def side_by_side(reads: Sequence[CheckedRows]) -> CheckedRows:
    first = reads[0]
    if other := next((read for read in reads if read.size != first.size), None):
        raise UsageError(
            f"{first.tables[0].name} has {first.size:,} rows, but {other.tables[0].name} has {other.size:,}. "
            "Name a column to join them on with --id."
        )
    return first._replace(
        frame=pl.concat([read.frame for read in reads], how="horizontal"),
        tables=[table for read in reads for table in read.tables],
        names={column: names for read in reads for column, names in read.names.items()},
        flawed={column for read in reads for column in read.flawed},
    )


def joined(reads: Sequence[CheckedRows], ids: list[pl.Series], drop_missing: bool, may_repeat: bool) -> CheckedRows:
    """A row for each id of any table, in the order of first appearance. With `may_repeat`, tables that are lined up
    already may repeat their ids in step."""
    tables = [read.tables[0] for read in reads]

    @cache
    def refuse_repeats() -> None:
        for table, own, row in zip(tables, ids, in_parallel(first_repeat, ids), strict=True):
            if row is not None:
                raise Fault(
                    table, row, None, f"the id {_shown(own[row])} is repeated, so rows cannot be joined"
                ).error()

    if all(len(other) == len(ids[0]) and ids[0].equals(other) for other in ids[1:]):
        if not may_repeat:
            refuse_repeats()
        return side_by_side(reads)
    # Where every row finds exactly one partner, no id can be repeated, and a search for repeats is spared.
    places = _places(ids, refuse_repeats)
    if any(own.has_nulls() for own in places):
        refuse_repeats()
        if not drop_missing:
            raise _unmatched(tables, ids, places)
    frames = [reads[0].frame.gather(places[0]) if places[0].has_nulls() else reads[0].frame]
    for read, own in zip(reads[1:], places[1:], strict=True):
        # Only the first table's ids are looked at again.
        frames.append(read.frame.drop(pl.selectors.string()).gather(own).collect().lazy())
    return side_by_side(
        [it._replace(frame=frame, size=len(places[0])) for it, frame in zip(reads, frames, strict=True)]
    )


def first_repeat(ids: pl.Series) -> int | None:
    """The first row whose id an earlier row has. Empty ids are passed over."""
    hashes = ids.hash().to_numpy(writable=True)
    hashes.sort()
    if (hashes[1:] != hashes[:-1]).all():
        return None
    return next(iter((~ids.is_first_distinct() & (ids != "")).arg_true()), None)


def _places(ids: list[pl.Series], refuse_repeats: Callable[[], None]) -> list[pl.Series]:
    """For each table, its row for each id of any table, or null."""
    known, places = ids[0], [pl.int_range(len(ids[0]), dtype=pl.UInt32, eager=True)]
    for own in ids[1:]:
        matched, is_new = _matches(known, own, refuse_repeats), np.ones(len(own), bool)
        is_new[matched.drop_nulls().to_numpy()] = False
        if len(new := pl.Series(is_new).arg_true()):
            known, matched = pl.concat([known, own.gather(new)]), pl.concat([matched, new])
            places = [earlier.extend_constant(None, len(new)) for earlier in places]
        places.append(matched)
    return places


def _matches(known: pl.Series, own: pl.Series, refuse_repeats: Callable[[], None]) -> pl.Series:
    """For each known id, its row among these, or null. An empty id matches nothing."""
    left, right = (ids.to_frame("id").lazy().with_row_index(name) for name, ids in (("known", known), ("own", own)))
    right = right.filter(pl.col("id") != "") if (own == "").any() else right
    # Joining hashes takes a third of the time of joining text. The ids are then compared, in case two share a hash.
    for key in (pl.col("id").hash(), pl.col("id")):
        query = left.with_columns(key).join(right.with_columns(key), on="id").select("known", "own")
        if len(pairs := query.head(len(known) + 1).collect()) != len(known):
            refuse_repeats()
        matched = pl.Series(dtype=pl.UInt32).clear(len(known)).scatter(pairs["known"], pairs["own"])
        found = pl.LazyFrame({"id": known, "row": matched}).select(pl.col("id") == pl.lit(own.rechunk()).gather("row"))
        if found.sum().collect().item() == len(pairs):
            break
    return matched


def _unmatched(tables: list[InputTable], ids: list[pl.Series], places: list[pl.Series]) -> UsageError:
    unmatched = pl.select(pl.any_horizontal(own.is_null() for own in places)).to_series().arg_true()
    found = [own[unmatched[0]] for own in places]
    has, lacks = next(at for at, row in enumerate(found) if row is not None), found.index(None)
    others = f", and {len(unmatched) - 1:,} more ids are not in every file" if len(unmatched) > 1 else ""
    problem = f"the id {_shown(ids[has][found[has]])} is not in {tables[lacks].name}{others}. {DROP_IT}"
    return Fault(tables[has], found[has], None, problem, ("--drop-missing",)).error()


def _shown(key: str) -> str:
    return quoted(key.partition(SEPARATOR)[0])
