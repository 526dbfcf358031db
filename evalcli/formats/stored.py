"""A file as bytes, and the encoding that the files of one table share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from types import ModuleType
from typing import Any

from evalcli import limits
from evalcli.errors import UsageError

# Given every encoding to choose from, chardet misreads most small files from Western Windows.
_GUESSED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "gb18030")
_SAMPLED_BYTES = 1 << 22
_ASCII = bytes(range(128))


def zstd() -> ModuleType:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


class StoredFile:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self._stamp, self.size = self._current_stamp(), path.stat().st_size
        with path.open("rb") as file:
            self.magic = file.read(16)
        self.is_zstd = self.magic.startswith(b"\x28\xb5\x2f\xfd")
        self.is_packed = self.is_zstd or self.magic.startswith(b"\x1f\x8b")
        self.is_arrow_file = self.magic.startswith(b"ARROW1\0")
        self.is_arrow_stream = self.magic.startswith(b"\xff\xff\xff\xff")
        self.is_parquet = self.magic.startswith(b"PAR1") and not self.magic[:8].decode("latin-1").isprintable()
        self.is_text = not (self.is_parquet or self.is_arrow_file or self.is_arrow_stream)

    def _current_stamp(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def has_changed(self) -> bool:
        return not self.path.exists() or self._current_stamp() != self._stamp

    def is_blank(self) -> bool:
        start = self.start(64)
        return len(start) < 64 and not start.strip()

    def start(self, size: int) -> bytes:
        """It ends with a whole line, so that no letter is cut in two."""
        with self._opened() as file:
            return file.read(size) + file.readline(limits.LINE_BYTES)

    def first_chunk(self, size: int) -> bytes:
        with self._opened() as file:
            return file.read(size)

    def chunks(self, size: int) -> Iterator[bytes]:
        with self._opened() as file:
            while chunk := file.read(size):
                yield chunk

    @contextmanager
    def _opened(self) -> Iterator[BufferedIOBase]:
        opener, damage = self._opener()
        try:
            with opener(self.path, "rb") as file:
                yield file
        except (OSError, EOFError, damage) as error:
            raise UsageError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.") from None

    def _opener(self) -> tuple[Callable[[Path, str], Any], type[Exception]]:
        """With what it raises for a damaged file."""
        if self.is_zstd:
            return zstd().open, zstd().ZstdError
        if self.is_packed:
            from zlib_ng import gzip_ng, zlib_ng

            return gzip_ng.open, zlib_ng.error
        return open, OSError


class TableEncoding:
    """One guess serves all the parts of a table, so that a name is spelled alike in each."""

    def __init__(self, files: Sequence[StoredFile], given: str | None) -> None:
        self._files, self._given = files, given
        self.is_guessed = given is None

    @cached_property
    def name(self) -> str:
        if self._given or not (sample := _sample(self._files)):
            return self._given or "utf-8"
        import chardet

        return chardet.detect(sample, include_encodings=_GUESSED_ENCODINGS)["encoding"] or "utf-8"


def _sample(files: Sequence[StoredFile]) -> bytes:
    """ASCII says nothing about an encoding, so the sample starts where that ends."""
    texts = [file for file in files if file.is_text]
    starts = (file.start(max(_SAMPLED_BYTES // len(texts), 1 << 14)) for file in texts)
    return b"".join(start.lstrip(_ASCII)[: 1 << 15].rsplit(b"\n", 1)[0] for start in starts if not start.isascii())
