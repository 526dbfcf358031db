"""From what the user named (a file, a glob, a folder, stdin or a frame) to the parts of a table."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from evalcli.errors import UsageError, require_extra
from evalcli.files import STDIN
from evalcli.formats.folders import part_files
from evalcli.formats.frames import FramePart
from evalcli.formats.python_data import as_polars
from evalcli.formats.registry import open_part
from evalcli.formats.stored import StoredFile, TableEncoding
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import PartSource
from evalcli.options.shared import InputOptions
from evalcli.text import counted

_ENGINES = {"pyspark": "Spark", "duckdb": "DuckDB", "_duckdb": "DuckDB", "ibis": "Ibis"}


class NamedSource(NamedTuple):
    name: str
    source: Any


def open_table(source: Any, options: InputOptions) -> InputTable:
    """For work on single rows."""
    (table,) = open_each([source], options)
    table.require_rows()
    return table


def open_each(sources: Sequence[Any], options: InputOptions) -> list[InputTable]:
    if [str(it) for it in sources if isinstance(it, str | Path)].count("-") > 1:
        raise UsageError("Only one input can come from stdin.")
    encodings: Sequence[str | None] = options.encoding or [None]
    if len(encodings) not in (1, len(sources)):
        raise UsageError(
            f"--encoding is given {len(encodings)} times for {counted(len(sources), 'input')}. "
            "Give it once, or once for each in order, with --truth last."
        )
    return [_open(source, options, encodings[place % len(encodings)]) for place, source in enumerate(sources)]


def _open(source: Any, options: InputOptions, encoding: str | None) -> InputTable:
    if isinstance(source, NamedSource):
        is_path = isinstance(source.source, str | os.PathLike)
        table = _open(source.source, options, encoding) if is_path else _in_python(source.source, source.name)
        table.given_name = source.name
        return table
    if not isinstance(source, str | os.PathLike):
        return _in_python(source, None)
    name = os.fspath(source)
    try:
        if name == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise UsageError("- reads stdin, but nothing is piped in.")
            return _spooled(sys.stdin.buffer, "stdin", options, encoding)
        if os.path.isfile(name):
            return _table(name, {StoredFile(Path(name), str(Path(name))): {}}, options, encoding)
        if os.path.exists(name) and not os.path.isdir(name):
            with open(name, "rb") as pipe:
                return _spooled(pipe, name, options, encoding)
        files = {StoredFile(path, str(path)): partition for path, partition in part_files(name).items()}
        return _table(name, {file: it for file, it in files.items() if not file.is_blank()}, options, encoding)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or name}: {error.strerror}.") from None


def _table(
    name: str, partitions: Mapping[StoredFile, dict[str, str]], options: InputOptions, given: str | None
) -> InputTable:
    if not partitions:
        raise UsageError(f"{name} holds no data.")
    encoding, parts = TableEncoding(list(partitions), given), []
    for file, partition in partitions.items():
        parts.append(part := open_part(PartSource(file, encoding, options)))
        part.partition = {column: value for column, value in partition.items() if column not in part.columns}
    return InputTable(name, parts, encoding.is_guessed)


def _in_python(data: Any, name: str | None) -> InputTable:
    engine = _ENGINES.get(type(data).__module__.partition(".")[0])
    if engine is None or hasattr(data, "iloc"):
        return InputTable(name or "the data frame", [FramePart(as_polars(data), name or "the data frame")])
    require_extra("engines", f"A {engine} frame", "narwhals", "pyarrow")
    from evalcli.formats.engines import EnginePart

    return InputTable(name or f"the {engine} frame", [EnginePart(data, name or f"the {engine} frame")])


def _spooled(stream: IO[bytes], name: str, options: InputOptions, encoding: str | None) -> InputTable:
    """A pipe can be read once, but finding a bad row's line and writing a split each read it again."""
    # Windows deletes no file that is open, so the copy is closed before anything can fail on it.
    folder = tempfile.TemporaryDirectory(prefix="evalcli-", ignore_cleanup_errors=True)
    copy = Path(folder.name, "piped")
    try:
        _copy(stream, copy, name)
        table = _table(name, {StoredFile(copy, name): {}}, options, encoding)
    except BaseException:
        folder.cleanup()
        raise
    weakref.finalize(table.parts[0], folder.cleanup)
    table.is_rereadable = False
    # Behind a redirected stdin stands a file, which must not be written over.
    table.paths = [STDIN] if name == "stdin" else []
    return table


def _copy(stream: IO[bytes], copy: Path, name: str) -> None:
    try:
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file, 1 << 20)
    except OSError as error:
        raise UsageError(f"Cannot keep {name} in {copy.parent}: {error.strerror}. TMPDIR chooses the folder.") from None
