"""Sorting rows by value, several times as fast as argsort."""

import numpy as np

from evalcli.arrays import Array, map_chunks

_SHORT = 1 << 12
_SIGN = np.uint64(1 << 63)


def sort_order(values: Array, group: Array | None = None) -> tuple[Array, Array]:
    """The order by group, then value, then row; and the values in that order.

    Plain integers sort far faster than rows do. So each row becomes one: its group, as many of its value's leading
    bits as fit, and its number. The few rows whose values differ only in later bits are then put right.
    """
    if len(values) <= _SHORT:
        order = np.lexsort([values] if group is None else [values, group])
        return order, values.take(order)
    row_bits = len(values).bit_length()
    packed = _packed(values, group, row_bits)
    packed.sort()
    order = (packed & np.uint64(2**row_bits - 1)).view(np.intp)
    ordered = values.take(order)
    packed >>= np.uint64(row_bits)
    blurred = np.unique(packed[1:].compress((ordered[1:] < ordered[:-1]) & (packed[1:] == packed[:-1])))
    starts, ends = packed.searchsorted(blurred, "left"), packed.searchsorted(blurred, "right")
    places = np.repeat(ends - np.cumsum(ends - starts), ends - starts) + np.arange((ends - starts).sum())
    mended = places[np.lexsort([ordered[places], packed[places]])]
    order[places], ordered[places] = order[mended], ordered[mended]
    return order, ordered


def _packed(values: Array, group: Array | None, row_bits: int) -> Array:
    packed, group_bits = np.empty(len(values), np.uint64), 0 if group is None else int(group.max()).bit_length()

    def fill(rows: slice) -> None:
        # Adding 0 makes -0 equal to 0. Flipping these bits makes floats order as integers do.
        bits = (values[rows] + 0.0).view(np.int64)
        keys = (bits ^ ((bits >> 63) & np.int64(2**63 - 1))).view(np.uint64) ^ _SIGN
        keys >>= np.uint64(row_bits + group_bits)
        if group is not None:
            keys |= group[rows].astype(np.uint64) << np.uint64(64 - group_bits - row_bits)
        packed[rows] = keys << np.uint64(row_bits) | np.arange(rows.start, rows.stop, dtype=np.uint64)

    map_chunks(fill, len(values))
    return packed
