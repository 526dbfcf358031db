"""numpy arrays, and walking a long one in chunks that fit the CPU cache."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from evalcli.parallel import in_parallel

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
R = TypeVar("R")

CHUNK_ROWS = 1 << 16


def chunks(rows: int, length: int = CHUNK_ROWS) -> list[slice]:
    return [slice(start, min(start + length, rows)) for start in range(0, max(rows, 1), length)]


def map_chunks(work: Callable[[slice], R], rows: int) -> list[R]:
    return list(in_parallel(work, chunks(rows)))


def code_type(codes: int) -> np.dtype[Any]:
    """The narrowest type that holds the codes 0 to `codes`."""
    return np.min_scalar_type(codes)
