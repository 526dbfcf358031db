"""Ranking documents within their queries. Only the judged ones need a rank, so only their ties are sorted out."""

import numpy as np
import polars as pl

from evalcli.arrays import CHUNK_ROWS, HASH_FACTOR, Array
from evalcli.engine.sorting import sort_order
from evalcli.parallel import in_parallel


def pair_hashes(documents: pl.DataFrame) -> Array:
    both = pl.col("doc").hash() + pl.col("query").cast(pl.UInt64) * pl.lit(HASH_FACTOR, pl.UInt64)
    return documents.lazy().select(both).collect(engine="streaming").to_series().to_numpy()


def _run_starts(query: Array) -> Array:
    return np.flatnonzero(np.append(len(query) > 0, query[1:] != query[:-1]))


def query_sizes(query: Array, queries: int = 0) -> Array:
    """A query's rows mostly stand together, and counting such runs is several times as fast as counting rows."""
    starts = _run_starts(query)
    return np.bincount(query[starts], np.diff(starts, append=len(query)), queries).astype(np.intp)


def _are_together(query: Array, starts: Array) -> bool:
    return len(starts) == np.count_nonzero(np.bincount(query[starts]))


def _has_twins(hashes: Array) -> bool:
    ordered = np.sort(hashes)
    return bool((ordered[1:] == ordered[:-1]).any())


def first_twice(documents: pl.DataFrame, hashes: Array) -> int | None:
    """The first row whose document an earlier row has for the same query."""
    query = documents["query"].to_numpy()
    starts = _run_starts(query)
    # Cuts between queries part no twins, and short pieces sort in the CPU's cache.
    cuts = starts[1:][np.diff(starts // CHUNK_ROWS) > 0] if _are_together(query, starts) else starts[:0]
    if not any(in_parallel(_has_twins, np.split(hashes, cuts))):
        return None
    return next(iter(documents.select(~pl.struct("query", "doc").is_first_distinct()).to_series().arg_true()), None)


def judged_rows(run: pl.DataFrame, hashes: Array, judged: pl.DataFrame) -> pl.DataFrame:
    """The judged documents in their order, each with its `row` in the run, or null."""
    is_likely = pl.col("hash").is_in(pl.Series(pair_hashes(judged)).implode())
    likely = pl.LazyFrame({"hash": hashes}).select(is_likely).collect(engine="streaming").to_series().arg_true()
    candidates = run.select("query", "doc")[likely].with_columns(row=likely)
    return judged.join(candidates, on=["query", "doc"], how="left", maintain_order="left")


def ranks_of(rows: Array, query: Array, score: Array, tie_breaker: pl.Series) -> Array:
    """The ranks of some rows, from 1. Among equal scores, the greater `tie_breaker` comes first."""
    is_same_query = query[1:] == query[:-1]
    order, places, starts = None, rows, _run_starts(query)
    # A run is mostly written in its own order.
    if not _are_together(query, starts) or (is_same_query & (score[1:] > score[:-1])).any():
        order, score = sort_order(score, query, -1)
        query, is_wanted = query.take(order), np.zeros(len(order), bool)
        is_wanted[rows] = True
        found = np.flatnonzero(is_wanted.take(order))
        places = found[np.argsort(order[found])][np.argsort(np.argsort(rows))]
        is_same_query, starts = query[1:] == query[:-1], _run_starts(query)
    ranks = places - starts[starts.searchsorted(places, "right") - 1] + 1
    is_tied = is_same_query & (score[1:] == score[:-1])
    return ranks + _moves(places, is_tied, order, tie_breaker) if is_tied.any() else ranks


def _moves(places: Array, is_tied: Array, order: Array | None, tie_breaker: pl.Series) -> Array:
    """How far each place moves within its run of equal scores."""
    run = np.append(True, ~is_tied).cumsum(dtype=np.uint32)
    is_needed = np.zeros(int(run[-1]) + 1, bool)
    is_needed[run[places]] = True
    members = np.flatnonzero(is_needed.take(run))
    ties = pl.DataFrame({"run": run[members], "by": tie_breaker.gather(members if order is None else order[members])})
    moved = np.empty(len(members), np.intp)
    moved[ties.select(pl.arg_sort_by("run", "by", descending=[False, True])).to_series().to_numpy()] = members
    return moved[members.searchsorted(places)] - places
