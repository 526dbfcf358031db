"""Finding equal rows, by a hash table that numpy fills for all rows at once."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import HASH_FACTOR, Array, chunks, filled, taken
from evalcli.formats.part import HEAD_ROWS, REPEATS
from evalcli.formats.table import InputTable


def repeats_much(table: InputTable, columns: list[int]) -> bool:
    """Whether nearly all of the first rows are repeats, or many different ones repeat."""
    times = Counter(Counter(zip(*map(table.head_cells, columns), strict=False)).values())
    return times[1] < HEAD_ROWS // 20 or times.total() - times[1] > HEAD_ROWS // 20


def counted(frame: pl.DataFrame, row: str) -> pl.DataFrame:
    """The first of each set of equal rows, with its number as `row` and its REPEATS. The columns hold numbers."""
    times = np.bincount(_first_equal([bits for it in frame if it.name != row for bits in _as_bits(it)]))
    firsts = np.flatnonzero(times > 0)
    columns = [it.gather(firsts) for it in frame]
    if row not in frame:
        columns.insert(0, pl.Series(row, firsts.astype(np.uint32)))
    return pl.DataFrame([*columns, pl.Series(REPEATS, times[firsts].astype(float))])


class Numbered(NamedTuple):
    names: pl.Series  # in the order of first appearance
    codes: Array


def numbered(cells: pl.Series, seed: int = 0) -> Numbered:
    """For text without nulls. With a million names, polars' own ways take three times as long."""
    first = _first_equal([filled(len(cells), np.uint64, lambda own: cells[own].hash(seed).to_numpy())])
    firsts = np.flatnonzero(filled(len(cells), bool, lambda own: first[own] == np.arange(own.start, own.stop)))
    numbers = np.empty(len(cells), np.uint32)
    numbers[firsts] = np.arange(len(firsts))
    names, codes = cells.gather(firsts).rechunk(), taken(numbers, first)
    if filled(len(cells), bool, lambda own: (cells[own] == names.gather(codes[own])).to_numpy()).all():
        return Numbered(names, codes)
    return numbered(cells, seed + 1)  # Two names had the same hash.


def _as_bits(column: pl.Series) -> list[Array]:
    """In numpy a null would pass for NaN."""
    values = column.to_numpy()
    bits = values.view(f"u{values.itemsize}")
    return [bits, column.is_null().to_numpy()] if column.has_nulls() else [bits]


def _first_equal(columns: Sequence[Array], attempt: int = 0) -> Array:
    """For each row, the first that equals it. Those that differ from the first in their slot try again."""
    size = len(columns[0])
    bits = max(size.bit_length() - 1, 8)
    slots = filled(size, np.intp, lambda own: _hashes([it[own] for it in columns], attempt) >> np.uint64(64 - bits))
    table = np.empty(1 << bits, np.uint32)
    for own in reversed(chunks(size)):
        table[slots[own][::-1]] = np.arange(own.stop - 1, own.start - 1, -1, dtype=np.uint32)

    def differs(own: slice) -> Array:
        slots[own] = table.take(slots[own])
        return reduce(or_, (values.take(slots[own]) != values[own] for values in columns))

    others, first = np.flatnonzero(filled(size, bool, differs)), slots
    if len(others):
        first[others] = others[_first_equal([values[others] for values in columns], attempt + 1)]
    return first


def _hashes(columns: Sequence[Array], attempt: int) -> Array:
    factor = np.uint64(pow(HASH_FACTOR, attempt + 1, 2**64))
    hashes = columns[0] * factor
    for before, values in pairwise(columns):
        if before.itemsize == 8:
            # A product carries bits only upwards, and a float's telling ones are at the top.
            hashes ^= hashes >> np.uint64(32)
        hashes ^= values
        hashes *= factor
    return hashes
