"""Randomness that no library version can change: SplitMix64 streams."""

from enum import IntEnum

import numpy as np

from evalcli.arrays import Array, code_type, map_chunks

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    ORDER = 0
    FOLD_NAMES = 1
    TIES = 2
    DRAWS = 3
    OFFSET = 4
    SEARCH = 5


def _mix(z: Array) -> Array:
    z ^= z >> 30
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> 27
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> 31
    return z


class Chance:
    """The random numbers of one repeat."""

    def __init__(self, seed: int, repeat: int) -> None:
        self._seed, self._repeat = seed, repeat

    def numbers(self, purpose: Purpose, start: int, stop: int) -> Array:
        state = _mix(_mix(np.array([self._seed], np.uint64) + GOLDEN) + np.uint64(purpose << 32 | self._repeat))
        return _mix(state + np.arange(start + 1, stop + 1, dtype=np.uint64) * GOLDEN)

    def order(self, purpose: Purpose, size: int, strata: Array | None = None) -> Array:
        """0 to size - 1, sorted by stratum and then by the high 32 bits of their numbers."""
        row_bits = (size - 1).bit_length()
        if strata is not None and int(strata.max()).bit_length() + row_bits > 32:
            order = self.order(purpose, size)
            return order.take(strata.take(order).argsort(kind="stable"))
        packed = np.empty(size, np.uint64)

        def fill(rows: slice) -> None:
            keys = self.numbers(purpose, rows.start, rows.stop) >> 32
            keys |= 0 if strata is None else strata[rows].astype(np.uint64) << 32
            packed[rows] = keys << row_bits | np.arange(rows.start, rows.stop, dtype=np.uint64)

        map_chunks(fill, size)
        packed.sort()
        packed &= np.uint64(2**row_bits - 1)
        return packed.view(np.int64)


def by_first_row(codes: Array) -> tuple[Array, int]:
    """Renumber from 0 in order of first appearance, so that the spelling of names never matters."""
    first = np.full(int(codes.max()) + 1, len(codes))
    head = min(len(codes), 1 << 16)
    np.minimum.at(first, codes[:head], np.arange(head))
    if first.max() == len(codes):
        np.minimum.at(first, codes, np.arange(len(codes)))
    count = int((first < len(codes)).sum())
    return first.argsort(kind="stable").argsort().astype(code_type(count))[codes], count
