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
from evalcli.formats.frames import FramePart, from_pandas
from evalcli.formats.registry import open_part
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import StoredFile
from evalcli.options.shared import InputOptions
from evalcli.text import natural_key


def open_table(source: Any, options: InputOptions) -> InputTable:
    if not isinstance(source, str | os.PathLike):
        return InputTable("the data frame", [FramePart(_as_polars(source), "the data frame")])
    name = os.fspath(source)
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("- reads stdin, but nothing is piped in.")
            return _spooled(sys.stdin.buffer, "stdin", options)
        if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
            with open(name, "rb") as pipe:
                return _spooled(pipe, name, options)
        return InputTable(name, [open_part(StoredFile(path, str(path), options)) for path in _files(name)])
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None


def _as_polars(frame: Any) -> pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return from_pandas(frame).lazy()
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


def _spooled(stream: IO[bytes], name: str, options: InputOptions) -> InputTable:
    """A pipe can be read once, but finding a bad row's line and writing a split each read it again."""
    with tempfile.NamedTemporaryFile(prefix="evalcli-", delete=False) as copy:
        try:
            shutil.copyfileobj(stream, copy, 1 << 20)
            copy.flush()
            part = open_part(StoredFile(Path(copy.name), name, options))
        except BaseException:
            os.unlink(copy.name)
            raise
    part.path = None
    weakref.finalize(part, os.unlink, copy.name)
    return InputTable(name, [part])
