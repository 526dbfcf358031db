"""Columns of any length. A long one lives in a temporary file, and is walked in chunks that fit the CPU cache."""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np

from evalcli.parallel import in_parallel

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
R = TypeVar("R")

CHUNK_ROWS = 1 << 17
MEMORY_ROWS = 12_000_000
# Freeing one large block makes glibc keep freed memory up to that size, and not fault it in anew for every chunk.
np.empty(30 << 20, np.uint8)
_mapped: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Spool:
    """A column under construction."""

    def __init__(self, expected_rows: int = 0) -> None:
        self._expected = expected_rows
        self._held: Array = np.empty(0)
        self._rows = 0
        self._file: IO[bytes] | None = None

    def append(self, values: Array) -> None:
        end = self._rows + len(values)
        if self._rows == 0:
            self._held = values[:0]
        if self._file is None and max(end, self._expected) > MEMORY_ROWS:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(self._held[: self._rows].data)
            self._held = values[:0].copy()
        if self._file is not None:
            self._file.write(np.ascontiguousarray(values).data)
        else:
            self._make_room(end)
            self._held[self._rows : end] = values
        self._rows = end

    def _make_room(self, rows: int) -> None:
        if rows > len(self._held):
            room = min(max(rows, self._expected, 2 * len(self._held)), MEMORY_ROWS)
            larger = np.empty((room, *self._held.shape[1:]), self._held.dtype)
            larger[: self._rows] = self._held[: self._rows]
            self._held = larger

    def finish(self) -> Array:
        if self._file is None or self._rows == 0:
            return self._held[: self._rows]
        with self._file as file:
            file.flush()
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _mapped.add(pages)
        return np.frombuffer(pages, self._held.dtype).reshape(self._rows, *self._held.shape[1:])


def chunks(rows: int, width: int = 1) -> list[slice]:
    step = max(CHUNK_ROWS // width, 1)
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def map_chunks(work: Callable[[slice], R], rows: int, width: int = 1) -> Iterator[R]:
    """Do the work on each chunk of rows. `width` is the number of values in a row."""
    for result in in_parallel(work, chunks(rows, width)):
        yield result
        if hasattr(mmap, "MADV_DONTNEED"):
            # Pages of a spooled column would otherwise stay in the process's memory once read.
            for pages in list(_mapped):
                pages.madvise(mmap.MADV_DONTNEED)


def each_chunk(work: Callable[[slice], object], rows: int) -> None:
    for _ in map_chunks(work, rows):
        pass


def derive(formula: Callable[..., Array], *columns: Array) -> Array:
    """A new column, computed chunk by chunk from others."""
    rows = len(columns[0])
    if rows <= CHUNK_ROWS:
        return formula(*columns)
    spool = Spool(rows)
    for part in map_chunks(lambda chunk: formula(*(column[chunk] for column in columns)), rows):
        spool.append(part)
    return spool.finish()


def first_row(test: Callable[..., Array], *columns: Array) -> int | None:
    """The first row at which the test holds."""

    def search(chunk: slice) -> int | None:
        found = test(*(column[chunk] for column in columns))
        return chunk.start + int(found.argmax()) if found.any() else None

    return next((row for row in map_chunks(search, len(columns[0])) if row is not None), None)


def total(column: Array) -> float:
    return float(sum(map_chunks(lambda chunk: column[chunk].sum(dtype=float), len(column))))


def count_codes(codes: Array, size: int) -> Array:
    return np.asarray(sum(map_chunks(lambda chunk: np.bincount(codes[chunk], minlength=size), len(codes))))


def code_type(codes: int) -> np.dtype[Any]:
    """The narrowest type that holds the codes 0 to `codes`."""
    return np.min_scalar_type(codes)
