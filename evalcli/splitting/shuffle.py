"""Randomness that no library version can change: SplitMix64 streams."""

from enum import IntEnum

import numpy as np

from evalcli.arrays import Array, code_type, filled, sort_in_place, taken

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

        def of_chunk(rows: slice) -> Array:
            keys = self.numbers(purpose, rows.start, rows.stop) >> 32
            keys |= 0 if strata is None else strata[rows].astype(np.uint64) << 32
            return keys << row_bits | np.arange(rows.start, rows.stop, dtype=np.uint64)

        sort_in_place(packed := filled(size, np.uint64, of_chunk))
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
    numbers = np.empty(len(first), code_type(count))
    numbers[first.argsort()] = np.minimum(np.arange(len(first)), count)
    return taken(numbers, codes), count
