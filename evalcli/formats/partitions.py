"""A part's rows with the columns that its folders give them, as region=north does."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalcli.formats.part import ParsedRows, Request, RowBlock, TablePart, key


def head_of(part: TablePart, index: int) -> pl.Series:
    if index < len(part.columns):
        return part.head_values(index)
    return pl.Series([_cells(part)[index]] * len(part.head_values(0)), dtype=pl.String)


def blocks_of(part: TablePart, request: Request) -> Iterator[RowBlock]:
    if not part.partition:
        return part.blocks(request)
    return (_PartitionedBlock(part, block) for block in part.blocks(_own(part, request)))


def _own(part: TablePart, request: Request) -> Request:
    own = request.without(_cells(part))
    return own if own.columns else Request(texts=frozenset({0}))


def _cells(part: TablePart) -> dict[int, str]:
    return dict(enumerate(part.partition.values(), start=len(part.columns)))


class _PartitionedBlock(RowBlock):
    def __init__(self, part: Any, block: Any) -> None:
        self._part, self._block = part, block

    def parse(self, request: Request) -> ParsedRows:
        frame, problem = self._block.parse(_own(self._part, request))
        frame = frame.with_columns(pl.lit(cell).alias(key(at)) for at, cell in _cells(self._part).items())
        return ParsedRows(frame.select(map(key, request.columns)), problem)

    def offset(self, row: int) -> int:
        return self._block.offset(row)

    def length(self) -> int:
        return self._block.length()

    def records(self, rows: int) -> pl.Series:
        return self._part.with_partition(self._block.records(rows))
