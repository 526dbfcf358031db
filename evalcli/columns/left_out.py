"""Leaving a row out of every table once --where has left it out of one, as when only the truth has the column."""

from collections.abc import Sequence
from functools import reduce

import polars as pl

from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.column import Column
from evalcli.columns.where import no_rows_left


def by_id(reads: Sequence[CheckedRows], ids: Sequence[Column]) -> list[CheckedRows]:
    """A table may repeat its ids, as for each model or repeat, so an id is gone only if none of its rows is kept."""
    gone = []
    for read, column in zip(reads, ids, strict=True):
        if read.left_out is not None:
            own = read.left_out[column.key]
            gone.append(own.filter(~own.is_in(read.series(column.expr).implode())))
    if not gone:
        return list(reads)
    everywhere = pl.concat(gone).implode()
    return [_kept(read, ~column.expr.is_in(everywhere), reads) for read, column in zip(reads, ids, strict=True)]


def by_position(reads: Sequence[CheckedRows]) -> list[CheckedRows]:
    """Tables of different lengths are paired as each is once its own rows are chosen."""
    chosen = [read.series(source_row(read.tables[0])) for read in reads if read.tables[0].filtered]
    if not chosen or len({read.tables[0].rows for read in reads}) > 1:
        return list(reads)
    common = reduce(lambda one, other: one.filter(one.is_in(other.implode())), chosen).implode()
    return [_kept(read, pl.col(source_row(read.tables[0])).is_in(common), reads) for read in reads]


def _kept(read: CheckedRows, keep: pl.Expr, reads: Sequence[CheckedRows]) -> CheckedRows:
    kept = read.filter(keep)
    if not kept.size:
        raise no_rows_left(next(it.tables[0] for it in reads if it.tables[0].conditions))
    read.tables[0].filtered += read.size - kept.size
    return kept
