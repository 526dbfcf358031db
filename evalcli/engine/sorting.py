"""Sorting rows by value, several times as fast as argsort."""

import numpy as np

from evalcli.arrays import Array, filled, map_chunks, ranges, sort_in_place

_SHORT = 1 << 12
_SIGN = np.uint64(1 << 63)


def sort_order(values: Array, group: Array | None = None, sign: int = 1) -> tuple[Array, Array]:
    """The order by group, then `sign` times the value, then row; and those signed values in that order.

    Plain integers sort far faster than rows do. So each row becomes one: its group, as many of its value's leading
    bits as fit, and its number. The few rows whose values differ only in later bits are then put right.
    """
    if len(values) <= _SHORT:
        order = np.lexsort([sign * values] if group is None else [sign * values, group])
        return order, sign * values.take(order)
    row_mask = np.uint64(2 ** len(values).bit_length() - 1)
    packed = _packed(values, group, sign)
    sort_in_place(packed)
    ordered = filled(len(values), values.dtype, lambda own: sign * values.take((packed[own] & row_mask).view(np.intp)))
    places, run = _blurred(packed, ordered, row_mask)
    mended = places[np.lexsort([ordered[places], run])]
    packed[places], ordered[places] = packed[mended], ordered[mended]
    packed &= row_mask
    return packed.view(np.intp), ordered


def _blurred(packed: Array, ordered: Array, row_mask: np.uint64) -> tuple[Array, Array]:
    """The places in each run of equal leading bits that is out of order, and which run each is in."""

    def of_chunk(own: slice) -> Array:
        falls = own.start + np.flatnonzero(ordered[1:][own] < ordered[:-1][own])
        return packed[falls][(packed[falls] ^ packed[falls + 1]) <= row_mask] & ~row_mask

    leads = np.concatenate(map_chunks(of_chunk, len(packed) - 1))
    leads = np.delete(leads, np.flatnonzero(leads[1:] == leads[:-1]))
    starts, ends = packed.searchsorted(leads), packed.searchsorted(leads | row_mask, "right")
    return ranges(starts, ends - starts), np.repeat(np.arange(len(leads)), ends - starts)


def _as_integers(values: Array) -> Array:
    """In the same order. Adding 0 makes -0 equal to 0."""
    bits = (values + 0.0).view(np.int64)
    return (bits ^ ((bits >> 63) & np.int64(2**63 - 1))).view(np.uint64) ^ _SIGN


def _packed(values: Array, group: Array | None, sign: int) -> Array:
    row_bits, group_bits = len(values).bit_length(), 0 if group is None else int(group.max()).bit_length()
    least, most = sorted(_as_integers(sign * np.array([values.min(), values.max()], float)).tolist())
    # Leading bits that all values share would only take room.
    lost_bits = np.uint64(max((most - least).bit_length() + row_bits + group_bits - 64, 0))

    def of_chunk(own: slice) -> Array:
        keys = (_as_integers(float(sign) * values[own]) - np.uint64(least)) >> lost_bits
        if group_bits and group is not None:
            keys |= group[own].astype(np.uint64) << np.uint64(64 - group_bits - row_bits)
        return keys << np.uint64(row_bits) | np.arange(own.start, own.stop, dtype=np.uint64)

    return filled(len(values), np.uint64, of_chunk)
