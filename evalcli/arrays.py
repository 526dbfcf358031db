"""numpy arrays, and walking a long one in chunks that fit the CPU cache."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from evalcli.parallel import free_threads, in_parallel

HASH_FACTOR = 0x9E3779B97F4A7C15
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
R = TypeVar("R")

CHUNK_ROWS = 1 << 16


def chunks(rows: int, length: int = CHUNK_ROWS) -> list[slice]:
    return [slice(start, min(start + length, rows)) for start in range(0, max(rows, 1), length)]


def map_chunks(work: Callable[[slice], R], rows: int) -> list[R]:
    return list(in_parallel(work, chunks(rows)))


def filled(rows: int, kind: Any, work: Callable[[slice], Array]) -> Array:
    """The results of all chunks in one array. Nothing else is made at full length, as fresh memory is slow."""
    whole = np.empty(rows, kind)
    map_chunks(lambda own: np.copyto(whole[own], work(own), casting="unsafe"), rows)
    return whole


def taken(values: Array, places: Array) -> Array:
    return filled(len(places), values.dtype, lambda own: values.take(places[own]))


def ranges(starts: Array, lengths: Array) -> Array:
    """The places of each range, one range after another."""
    return np.repeat(starts + lengths - lengths.cumsum(), lengths) + np.arange(lengths.sum())


def counts_of(codes: Array, size: int, weights: Array | None = None) -> Array:
    """As `bincount`, for codes below `size`. The chunks are fixed, so that no digit follows the number of threads."""

    def of_chunk(own: slice) -> Array:
        return np.bincount(codes[own], None if weights is None else weights[own], size)

    return reduce(np.add, in_parallel(of_chunk, chunks(len(codes), 4 * max(CHUNK_ROWS, size))))


def sort_in_place(values: Array) -> None:
    """Parting at the median takes a tenth of a sort, and leaves a half for each of two threads."""

    def halves(part: Array) -> list[Array]:
        part.partition(len(part) // 2)
        return np.split(part, [len(part) // 2])

    parts = [values]
    while len(parts[0]) > 4 * CHUNK_ROWS and len(parts) < free_threads():
        parts = [half for pair in in_parallel(halves, parts) for half in pair]
    list(in_parallel(np.ndarray.sort, parts))


def code_type(codes: int) -> np.dtype[Any]:
    """The narrowest type that holds the codes 0 to `codes`."""
    return np.min_scalar_type(codes)
