"""Lining up the rows of several tables, by id or else by position."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.missing import DROP_IT
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.parallel import in_parallel
from evalcli.text import quoted

SEPARATOR = "\x1f"  # between an id and its repeat


def side_by_side(reads: Sequence[CheckedRows]) -> CheckedRows:
    first = reads[0]
    for other in reads[1:]:
        if other.size != first.size:
            raise UsageError(
                f"{_table(first).name} has {first.size:,} rows, but {_table(other).name} has {other.size:,}. "
                "Name a column to join them on with --id."
            )
    return _merged(reads, [read.frame for read in reads], first.size)


def joined(reads: Sequence[CheckedRows], ids: list[pl.Series], drop_missing: bool, may_repeat: bool) -> CheckedRows:
    """A row for each id of any table, in the order of first appearance. With `may_repeat`, tables that are lined up
    already may repeat their ids in step."""
    are_lined_up = all(len(other) == len(ids[0]) and ids[0].equals(other) for other in ids[1:])
    if not (are_lined_up and may_repeat):
        for read, own, row in zip(reads, ids, in_parallel(first_repeat, ids), strict=True):
            if row is not None:
                problem = f"the id {_shown(own[row])} is repeated, so rows cannot be joined"
                raise Fault(_table(read), row, None, problem).error()
    if are_lined_up:
        return side_by_side(reads)
    places = _places(ids)
    if not drop_missing:
        _refuse_unmatched(reads, ids, places)
    frames = [reads[0].frame.gather(places[0]) if places[0].has_nulls() else reads[0].frame]
    for read, own in zip(reads[1:], places[1:], strict=True):
        # Only the first table's ids are looked at again.
        frames.append(read.frame.drop(pl.selectors.string()).gather(own).collect().lazy())
    return replace(_merged(reads, frames, len(places[0])), has_unmatched=any(own.has_nulls() for own in places))


def first_repeat(ids: pl.Series) -> int | None:
    """The first row whose id an earlier row has. Empty ids are passed over."""
    hashes = np.sort(ids.hash().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return None
    repeats = (~ids.is_first_distinct() & (ids != "")).arg_true()
    return repeats[0] if len(repeats) else None


def _places(ids: list[pl.Series]) -> list[pl.Series]:
    """For each table, its row for each id of any table, or null."""
    known, places = ids[0], [pl.int_range(len(ids[0]), dtype=pl.UInt32, eager=True)]
    for own in ids[1:]:
        matched = _matches(known, own)
        is_new = np.ones(len(own), bool)
        is_new[matched.drop_nulls().to_numpy()] = False
        new = pl.Series(np.flatnonzero(is_new), dtype=pl.UInt32)
        known = pl.concat([known, own.gather(new)]) if len(new) else known
        places = [*(earlier.extend_constant(None, len(new)) for earlier in places), pl.concat([matched, new])]
    return places


def _matches(known: pl.Series, own: pl.Series) -> pl.Series:
    """For each known id, its row among these, or null. An empty id matches nothing."""
    left, right = (ids.to_frame("id").lazy().with_row_index(name) for name, ids in (("known", known), ("own", own)))
    if (own == "").any():
        right = right.filter(pl.col("id") != "")
    # Joining hashes takes a third of the time of joining text. The ids are then compared, in case two share a hash.
    for key in (pl.col("id").hash(), pl.col("id")):
        pairs = left.with_columns(key).join(right.with_columns(key), on="id").select("known", "own").collect()
        matched = pl.Series(dtype=pl.UInt32).clear(len(known)).scatter(pairs["known"], pairs["own"])
        found = pl.LazyFrame({"id": known, "row": matched}).select(pl.col("id") == pl.lit(own.rechunk()).gather("row"))
        if found.sum().collect().item() == len(pairs):
            break
    return matched


def _refuse_unmatched(reads: Sequence[CheckedRows], ids: list[pl.Series], places: list[pl.Series]) -> None:
    if not any(own.has_nulls() for own in places):
        return
    unmatched = pl.select(pl.any_horizontal(own.is_null() for own in places)).to_series().arg_true()
    found = [own[unmatched[0]] for own in places]
    has, lacks = next(at for at, row in enumerate(found) if row is not None), found.index(None)
    others = f", and {len(unmatched) - 1:,} more ids are not in every file" if len(unmatched) > 1 else ""
    problem = f"the id {_shown(ids[has][found[has]])} is not in {_table(reads[lacks]).name}{others}. {DROP_IT}"
    raise Fault(_table(reads[has]), found[has], None, problem, ("--drop-missing",)).error()


def is_matched(rows: CheckedRows) -> pl.Expr:
    if not rows.has_unmatched:
        return pl.lit(True)
    return pl.all_horizontal(pl.col(source_row(table)).is_not_null() for table in rows.block_rows)


def _merged(reads: Sequence[CheckedRows], frames: list[pl.LazyFrame], size: int) -> CheckedRows:
    facts = {
        name: {key: value for read in reads for key, value in getattr(read, name).items()}
        for name in ("names", "words", "gaps", "decimal_marks", "block_rows")
    }
    return replace(reads[0], frame=pl.concat(frames, how="horizontal"), size=size, **facts)  # type: ignore[arg-type]


def _table(read: CheckedRows) -> InputTable:
    return next(iter(read.block_rows))


def _shown(key: str) -> str:
    return quoted(key.partition(SEPARATOR)[0])
