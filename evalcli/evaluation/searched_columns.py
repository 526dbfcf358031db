"""From the other columns that were read, to those that are searched, cut into bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.features import IDS, OUTPUTS
from evalcli.columns.numbers import are_missing_words
from evalcli.columns.times import iso_8601
from evalcli.engine.cuts import Cuts, cuts_of_levels, cuts_of_numbers

_SAMPLED_ROWS = 20_000
_FEWEST_TO_JUDGE = 30
_NEARLY_ALL, _ALIKE = 0.95, 0.8


class SearchedUnits(NamedTuple):
    """The rows or items that have a loss."""

    rows: Array  # for each, its first checked row
    first_of_item: Array | None  # for each checked row, the first of its item
    counts: Array | None
    losses: Sequence[Array]  # each model's, and their difference
    scores: Sequence[Array]


def cut_column(rows: CheckedRows, copies: list[Column], units: SearchedUnits, is_named: bool) -> Cuts | str | None:
    """Or why it is left out. None for a column of one value."""
    column = copies[0]
    if any(it.key not in rows.frame.collect_schema() for it in copies):
        return "not the same throughout a query"
    if any(rows.value(rows.spelled(it).ne_missing(rows.spelled(column)).any()) for it in copies[1:]):
        return "not the same in every file"
    values, levels = _values(rows, column)
    if values is None:
        return "part numbers or times, and part words"
    if units.first_of_item is not None and not np.array_equal(values, values[units.first_of_item], equal_nan=True):
        return "not the same throughout an item"
    values = values[units.rows]
    if levels is None:
        cuts = cuts_of_numbers(column.name, values, units.counts, column.kind is Kind.DAYS)
    else:
        cuts = cuts_of_levels(column.name, values, levels, units.counts)
    if cuts is None or is_named:
        return cuts
    if levels is not None and len(cuts.spans) > max(len(values) / 2, _FEWEST_TO_JUDGE) and units.counts is None:
        return IDS
    return _giveaway(cuts, None if levels else values, units) or cuts


def _values(rows: CheckedRows, column: Column) -> tuple[Array | None, list[str] | None]:
    """Numbers, with NaN for missing; or codes, with their names. None if --where could not compare them all."""
    if column.kind is Kind.NUMBERS:
        numbers = rows.series(column.expr)
        return None if numbers.is_nan().any() else numbers.to_numpy(), None
    names = rows.names[column]
    if column.kind is not Kind.DAYS:
        return rows.series(looked_up(names.rank("dense") - 1, column.expr)).to_numpy(), names.unique().sort().to_list()
    days = iso_8601(names, has_zone=False).dt.date().to_physical().cast(pl.Float64)
    is_readable = (days.is_not_null() | are_missing_words(names)).all()
    return rows.series(looked_up(days, column.expr)).to_numpy() if is_readable else None, None


def _giveaway(cuts: Cuts, numbers: Array | None, units: SearchedUnits) -> str | None:
    if len(units.rows) < _FEWEST_TO_JUDGE:
        return None
    sample = slice(None, None, len(units.rows) // _SAMPLED_ROWS + 1)
    codes = cuts.paired_codes[sample]
    for loss in units.losses:
        if _explained(codes, loss[sample]) > _NEARLY_ALL or (
            numbers is not None and _follows(numbers[sample], loss[sample])
        ):
            return "giving the loss away"
    for score in (it[sample] for it in units.scores):
        is_another_score = numbers is not None and "score" in cuts.name.lower() and _go_together(numbers[sample], score)
        if is_another_score or _is_cut_from(codes, score):
            return OUTPUTS
    return None


def _go_together(one: Array, other: Array) -> bool:
    pairs = pl.DataFrame({"one": one, "other": other}).drop_nans()
    return abs(pairs.select(pl.corr("one", "other", method="spearman").fill_nan(0)).item() or 0) > _ALIKE


def _explained(codes: Array, loss: Array) -> float:
    """The share of the variance that lies between the bins, less what so many bins would explain by chance."""
    sizes = np.bincount(codes)
    within = np.square(loss - (np.bincount(codes, loss) / sizes)[codes]).sum() / (len(loss) - np.count_nonzero(sizes))
    return float(1 - within / loss.var(ddof=1)) if np.count_nonzero(loss != np.median(loss)) > 2 else 0.0


def _follows(numbers: Array, loss: Array) -> bool:
    """Whether the loss rises or falls with a number or its size, as with a residual."""
    is_there = ~np.isnan(numbers)
    numbers, loss = numbers[is_there], loss[is_there]
    if len(loss) < _FEWEST_TO_JUDGE or np.count_nonzero(loss != np.median(loss)) <= 2:
        return False
    ranks = pl.Series(loss).rank().to_numpy()
    ordered = np.sort(ranks)
    for values in (numbers, np.abs(numbers)):
        own = pl.Series(values).rank().to_numpy() - (len(loss) + 1) / 2
        # Against the most that any order of these losses could give, in either direction.
        agreement, most = (own * ranks).sum(), [(np.sort(own) * it).sum() for it in (ordered, ordered[::-1])]
        if len(np.unique(own)) > 2 and (agreement > 0.99 * most[0] or agreement < 0.99 * most[1]):
            return True
    return False


def _is_cut_from(codes: Array, score: Array) -> bool:
    """Whether its bins are bands of the score, as low, medium and high are."""
    bands = (
        pl.DataFrame({"code": codes, "score": score})
        .group_by("code")
        .agg(low=pl.min("score"), high=pl.max("score"))
        .sort("low")
    )
    return len(bands) > 1 and bool((bands["high"][:-1] < bands["low"][1:]).all())
