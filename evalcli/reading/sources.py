"""From what the user named (a file, a glob, a folder, stdin or a frame) to the parts of a table."""

import glob
import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import IO, Any

import polars as pl

from evalcli.errors import UsageError
from evalcli.options.shared import Reading
from evalcli.reading.delimited import DelimitedPart
from evalcli.reading.frames import FramePart, from_pandas
from evalcli.reading.json_lines import JsonLinesPart
from evalcli.reading.parts import Part
from evalcli.reading.table import Table
from evalcli.reading.text_file import TextFile
from evalcli.text import natural_key

_WORKBOOK = "a spreadsheet workbook. Open it, choose File > Save As > CSV UTF-8, and pass that file"
_UNREADABLE = {
    b"PK\x03\x04": f"a zip archive or {_WORKBOOK}",
    b"\xd0\xcf\x11\xe0": _WORKBOOK,
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or pipe it in as -",
    b"\xfd7zXZ": "compressed with xz. Unpack it first, or pipe it in as -",
    b"BZh91AY": "compressed with bzip2. Unpack it first, or pipe it in as -",
}


def open_table(source: Any, options: Reading) -> Table:
    if not isinstance(source, str | os.PathLike):
        return Table("the data frame", [FramePart(_as_polars(source), "the data frame")])
    name = os.fspath(source)
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("- reads stdin, but nothing is piped in.")
            return _spooled(sys.stdin.buffer, "stdin", options)
        if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
            with open(name, "rb") as pipe:
                return _spooled(pipe, name, options)
        return Table(name, [_open_part(path, str(path), options) for path in _files(name)])
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


def _as_polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return from_pandas(frame)
    raise UsageError(f"Expected a path, or a polars or pandas data frame, not {type(frame).__name__}.")


def _files(name: str) -> list[Path]:
    if os.path.isfile(name):
        return [Path(name)]
    if os.path.isdir(name):
        # Spark and Hadoop leave _SUCCESS and .crc files beside the parts.
        found = [path for path in Path(name).iterdir() if not path.name.startswith(("_", "."))]
    else:
        found = [Path(match) for match in glob.glob(name, recursive=True) if not os.path.isdir(match)]
        if not found:
            raise UsageError(f"There is no file {name}.")
    if folder := next((path for path in found if path.is_dir()), None):
        raise UsageError(
            f"{name} holds the folder {folder.name}. Name the parts with a quoted glob, such as '*/*.csv'."
        )
    filled = sorted((path for path in found if path.stat().st_size), key=lambda path: natural_key(str(path)))
    if not filled:
        raise UsageError(f"{name} holds no data.")
    return filled


def _spooled(stream: IO[bytes], name: str, options: Reading) -> Table:
    """A pipe can be read once, but finding a bad row's line and writing a split each read it again."""
    with tempfile.NamedTemporaryFile(prefix="evalcli-", delete=False) as copy:
        try:
            shutil.copyfileobj(stream, copy, 1 << 20)
            copy.flush()
            part = _open_part(Path(copy.name), name, options)
        except BaseException:
            os.unlink(copy.name)
            raise
    part.path = None
    weakref.finalize(part, os.unlink, copy.name)
    return Table(name, [part])


def _open_part(path: Path, name: str, options: Reading) -> Part:
    with path.open("rb") as stored:
        magic = stored.read(8)
    for start, what in _UNREADABLE.items():
        if magic.startswith(start):
            raise UsageError(f"{name} is {what}.")
    if magic.startswith(b"PAR1") and not magic.decode("latin-1").isprintable():
        return FramePart(pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False), name, path)
    file = TextFile(path, name, magic.startswith(b"\x1f\x8b"), options.encoding)
    start = b"".join(b"".join(file.head()[:5])[:200].split())
    is_json = start.startswith((b'{"', b'[{"')) or {".jsonl", ".ndjson"} & {it.lower() for it in path.suffixes[-2:]}
    return JsonLinesPart(file, options) if is_json else DelimitedPart(file, options)
