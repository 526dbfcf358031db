"""Lining up the rows of several tables, by id or else by position."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import polars as pl

from evalcli.arrays import Array, filled, map_chunks, sort_in_place
from evalcli.columns.checked import CheckedRows, absent
from evalcli.columns.missing import DROP_IT
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS
from evalcli.formats.table import Fault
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
        has_every_name=all(read.has_every_name for read in reads),
        predicted={column for read in reads for column in read.predicted},
    )


def joined(reads: Sequence[CheckedRows], ids: list[pl.Series], drop_missing: bool, may_repeat: bool) -> CheckedRows:
    """A row for each id of any table, in the order of first appearance. With `may_repeat`, tables that are lined up
    already may repeat their ids in step."""

    @cache
    def refuse_repeats() -> None:
        for read, own, place in zip(reads, ids, in_parallel(first_repeat, ids), strict=True):
            if place is not None:
                raise _fault(read, place, f"the id {_shown(own[place])} is repeated, so rows cannot be joined").error()

    if all(_are_in_step(ids[0], other) for other in ids[1:]):
        if not may_repeat:
            refuse_repeats()
        return side_by_side(reads)
    # Where every row finds exactly one partner, no id can be repeated, and a search for repeats is spared.
    places = _places(ids, refuse_repeats)
    if any(own.has_nulls() for own in places):
        refuse_repeats()
        if not drop_missing:
            raise _unmatched(reads, ids, places)
    return _gathered(reads, places, moves_first=places[0].has_nulls())


def _are_in_step(one: pl.Series, other: pl.Series) -> bool:
    """Polars compares to the end, though the first rows mostly settle it."""
    return len(one) == len(other) and one.head(HEAD_ROWS).equals(other.head(HEAD_ROWS)) and one.equals(other)


def joined_samples(
    reads: Sequence[CheckedRows], ids: list[pl.Series], slices: list[pl.Series], drop_missing: bool
) -> CheckedRows:
    """Each id's rows are lined up in their order. Where a table has fewer, its first stands in, marked as absent."""
    keys = [_numbered(own, where) for own, where in zip(ids, slices, strict=True)]
    places = _places(keys, lambda: None)
    every = pl.select(pl.coalesce(own.gather(rows) for own, rows in zip(ids, places, strict=True))).to_series()
    whole = []
    for own, rows in zip(ids, places, strict=True):
        firsts = (own.is_first_distinct() & (own != "")).arg_true()
        whole.append(
            rows.fill_null(every.replace_strict(own[firsts], firsts, default=None)) if rows.has_nulls() else rows
        )
    if any(own.has_nulls() for own in whole) and not drop_missing:
        raise _unmatched(reads, ids, [own.filter(every.is_first_distinct()) for own in whole])
    both = _gathered(reads, whole, moves_first=True)
    marks = {absent(read.tables[0]): rows.is_null() for read, rows in zip(reads, places, strict=True)}
    return both._replace(frame=both.frame.with_columns(**marks))


def _numbered(ids: pl.Series, slices: pl.Series) -> pl.Series:
    keys = (ids + SEPARATOR + slices).to_frame("key")
    return keys.select(pl.col("key") + SEPARATOR + pl.int_range(pl.len()).over("key").cast(pl.String)).to_series()


def _gathered(reads: Sequence[CheckedRows], places: list[pl.Series], moves_first: bool) -> CheckedRows:
    frames = [reads[0].frame.gather(places[0]) if moves_first else reads[0].frame]
    for read, own in zip(reads[1:], places[1:], strict=True):
        # Only the first table's ids are looked at again.
        frames.append(read.frame.drop(pl.selectors.string()).collect().rechunk().lazy().gather(own).collect().lazy())
    return side_by_side(
        [it._replace(frame=frame, size=len(places[0])) for it, frame in zip(reads, frames, strict=True)]
    )


def first_repeat(ids: pl.Series) -> int | None:
    """The first row whose id an earlier row has. Empty ids are passed over."""
    if row := _first_repeat(ids.head(HEAD_ROWS)):
        return row
    sort_in_place(hashes := filled(len(ids), np.uint64, lambda own: ids[own].hash().to_numpy()))
    if (hashes[1:] != hashes[:-1]).all():
        return None
    return _first_repeat(ids)


def _first_repeat(ids: pl.Series) -> int | None:
    return next(iter((~ids.is_first_distinct() & (ids != "")).arg_true()), None)


def _places(ids: list[pl.Series], refuse_repeats: Callable[[], None]) -> list[pl.Series]:
    """For each table, its row for each id of any table, or null."""
    known, places = ids[0], [pl.int_range(len(ids[0]), dtype=pl.UInt32, eager=True)]
    for own in ids[1:]:
        matched = _matches(known, own)
        new = _other_rows(matched, len(own))
        if len(own) - len(new) < matched.count():
            refuse_repeats()
        if len(new):
            known, matched = pl.concat([known, own.gather(new)]), pl.concat([matched, new])
            places = [earlier.extend_constant(None, len(new)) for earlier in places]
        places.append(matched)
    return places


def _other_rows(rows: pl.Series, size: int) -> pl.Series:
    is_other = np.ones(size, bool)
    map_chunks(lambda own: is_other.put(rows[own].drop_nulls().to_numpy(), False), len(rows))
    return pl.Series(is_other).arg_true()


def _matches(known: pl.Series, own: pl.Series) -> pl.Series:
    """For each known id, its row among these, or null. An empty id matches nothing."""
    guesses = pl.LazyFrame({"id": known, "row": _rows_by_hash(known, own)})
    is_right = (pl.col("id") == pl.lit(own.rechunk()).gather("row")) & (pl.col("id") != "")
    matched = guesses.select(pl.when(is_right).then("row")).collect().to_series()
    if not matched.has_nulls():
        return matched
    # What is left has no partner, or shares its hash with another id.
    left, free = matched.is_null().arg_true(), _other_rows(matched, len(own))
    partners = pl.DataFrame({"id": own.gather(free), "own": free}).filter(pl.col("id") != "").unique("id")
    pairs = pl.DataFrame({"id": known.gather(left), "known": left}).join(partners, on="id")
    return matched.scatter(pairs["known"], pairs["own"])


def _rows_by_hash(known: pl.Series, own: pl.Series) -> Array:
    """For each known id, the row of `own` with the nearest hash. Each hash is sorted with its row in its low bits."""
    row_mask = np.uint64((1 << max(len(known), len(own)).bit_length()) - 1)

    def packed(ids: pl.Series) -> Array:
        def of_chunk(own: slice) -> Array:
            return ids[own].hash().to_numpy() & ~row_mask | np.arange(own.start, own.stop, dtype=np.uint64)

        sort_in_place(values := filled(len(ids), np.uint64, of_chunk))
        return values

    def line_up(chunk: slice) -> None:
        hashes = left[chunk] & ~row_mask
        start, stop = right.searchsorted(hashes[[0, -1]])
        nearest = start + right[start:stop].searchsorted(hashes)
        rows[(left[chunk] & row_mask).view(np.int64)] = right.take(nearest, mode="clip") & row_mask

    left, right, rows = packed(known), packed(own), np.empty(len(known), np.uint32)
    map_chunks(line_up, len(known))
    return rows


def _unmatched(reads: Sequence[CheckedRows], ids: list[pl.Series], places: list[pl.Series]) -> UsageError:
    unmatched = pl.select(pl.any_horizontal(own.is_null() for own in places)).to_series().arg_true()
    found = [own[unmatched[0]] for own in places]
    has, lacks = next(at for at, row in enumerate(found) if row is not None), found.index(None)
    others = f", and {len(unmatched) - 1:,} more ids are not in every file" if len(unmatched) > 1 else ""
    problem = f"the id {_shown(ids[has][found[has]])} is not in {reads[lacks].tables[0].name}{others}. {DROP_IT}"
    return _fault(reads[has], found[has], problem, "--drop-missing").error()


def _fault(read: CheckedRows, place: int, problem: str, *fix: str) -> Fault:
    return Fault(read.tables[0], read.source(read.tables[0], place), None, problem, fix)


def _shown(key: str) -> str:
    return quoted(key.partition(SEPARATOR)[0])
