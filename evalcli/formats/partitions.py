"""A part's rows with the columns that its folders give them, as region=north does."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalcli.formats.part import ParsedRows, Request, RowBlock, TablePart, key


def head_of(part: TablePart, index: int) -> list[str]:
    if index < len(part.columns):
        return part.head(index)
    return [_cells(part)[index]] * max(len(part.head(at)) for at in range(len(part.columns))[:3])


def blocks_of(part: TablePart, columns: list[int]) -> Iterator[RowBlock]:
    if not part.partition:
        return part.blocks(columns)
    own = [at for at in columns if at < len(part.columns)] or [0]
    return (_PartitionedBlock(part, block) for block in part.blocks(own))


def _cells(part: TablePart) -> dict[int, str]:
    return dict(enumerate(part.partition.values(), start=len(part.columns)))


class _PartitionedBlock(RowBlock):
    def __init__(self, part: Any, block: Any) -> None:
        self._part, self._block = part, block

    def parse(self, request: Request) -> ParsedRows:
        cells = _cells(self._part)
        own = request._replace(texts=request.texts.difference(cells), numbers=request.numbers.difference(cells))
        frame, problem = self._block.parse(own if own.columns else Request(texts=frozenset({0})))
        frame = frame.with_columns(pl.lit(cell).alias(key(at)) for at, cell in cells.items())
        return ParsedRows(frame.select(map(key, request.columns)), problem)

    def offset(self, row: int) -> int:
        return self._block.offset(row)

    def length(self) -> int:
        return self._block.length()

    def records(self, rows: int) -> pl.Series:
        return self._part.with_partition(self._block.records(rows))
