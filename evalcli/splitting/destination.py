"""Where a split goes: one file, stdout, or a folder for each round."""

import gzip
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.files import is_litter, is_stdout, refuse_stdout_into, staged, writing
from evalcli.formats.copying import Copier
from evalcli.formats.registry import FORMATS, format_of
from evalcli.formats.stored import zstd
from evalcli.formats.table import InputTable
from evalcli.options.commands import SplitOptions
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.splitting.split import ROLE_NAMES, SIDES, Split

STDOUT = Path("-")
_OWN_FILE = re.compile(r"[0-9-]+(?:/(?:train|validation|test)\.(?:csv|tsv|jsonl?|parquet|arrow))?")
_PACKED = r"\.gz|\.zst"


def destination(table: InputTable, options: SplitOptions, is_frame: bool) -> Path | None:
    """None if nothing is to be written, as for a data frame from Python."""
    if options.dir and options.output:
        raise UsageError("Choose -o or --dir, not both.")
    if options.dir:
        _refuse_foreign_files(options.dir)
        return options.dir
    if is_stdout(options.output):
        refuse_stdout_into(table.paths)
        return STDOUT
    first = table.parts[0]
    if options.output:
        suffix = Path(re.sub(f"(?:{_PACKED})$", "", options.output.name.lower())).suffix
        is_packed_binary = not first.encoding and re.fullmatch(_PACKED, options.output.suffix)
        is_a_format = suffix == ".xlsx" or any(suffix in it.suffixes for it in FORMATS)
        if is_packed_binary or (is_a_format and suffix not in format_of(first).suffixes):
            raise UsageError(
                f"A split keeps its input's format, so name the output *{first.suffix}, not {options.output}."
            )
        return options.output
    if is_frame:
        return None
    is_named = os.path.isfile(table.name) or os.path.isdir(table.name)
    name = Path(table.name).resolve().name if is_named and not re.search(r"[*?]", table.name) else "data"
    stem, suffix = re.fullmatch(rf"(.+?)((?:\.[A-Za-z]+)?(?:{_PACKED})?)", name or "data", re.DOTALL).groups()  # type: ignore[union-attr]
    return Path(f"{stem}.split{suffix or first.suffix}")


def _refuse_foreign_files(folder: Path) -> None:
    """--force replaces the whole folder, so it must hold nothing but an earlier split."""
    for path in filterfalse(is_litter, folder.rglob("*")):
        if not _OWN_FILE.fullmatch(path.relative_to(folder).as_posix()) or (
            path.parent == folder and not _is_round(path)
        ):
            raise UsageError(
                f"{folder} holds {path.relative_to(folder)}, which is no part of a split. Choose another --dir."
            )


def _is_round(path: Path) -> bool:
    return path.is_dir() and {"train", "test"} <= {file.stem for file in path.iterdir()}


def added_columns(split: Split, names: list[str], kept: Array | None, rows: int) -> pl.DataFrame:
    """Null for a row that has no part in a round, or is dropped."""

    def one(name: str, codes: Array) -> pl.Series:
        column = pl.Series(name, codes)
        if split.kind == "split":
            column = pl.Series(name, [None, *SIDES], pl.Enum(ROLE_NAMES[1:])).gather(column)
        return column if kept is None else column.clear(rows).scatter(kept, column)

    return pl.DataFrame(list(in_parallel(lambda it: one(*it), zip(names, split.columns, strict=True))))


def write_file(copier: Copier, added: pl.DataFrame, path: Path, force: bool) -> None:
    if path != STDOUT:
        with staged(path, replace=force) as draft, _opened(draft, path.suffix) as file:
            copier.with_columns(added, file)
    elif not copier.table.parts[0].encoding:
        # Polars would turn a closed pipe into an error of its own.
        with writing(f"a file in {tempfile.gettempdir()}"), tempfile.TemporaryFile() as file:
            copier.with_columns(added, file)
            file.seek(0)
            with writing("stdout"):
                shutil.copyfileobj(file, sys.stdout.buffer)
    else:
        with writing("stdout"):
            copier.with_columns(added, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def write_folder(copier: Copier, split: Split, kept: Array | None, rows: int, folder: Path, force: bool) -> None:
    with staged(folder, replace=force, folder=True) as draft:
        for each in tracked(split.rounds(), "Writing", len(split.columns) * split.folds):
            (draft / each.name).mkdir(parents=True)
            for side in SIDES:
                counts = np.zeros(rows, each.column.dtype)
                counts[slice(None) if kept is None else kept] = each.counts(side)
                if side != "validation" or counts.any():
                    with _opened(draft / each.name / f"{side}{copier.table.parts[0].suffix}") as file:
                        copier.chosen(counts, file)


@contextmanager
def _opened(path: Path, suffix: str = "") -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        if suffix == ".gz":
            # With no name or time in it, the same split gives the same bytes.
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                yield packed  # type: ignore[misc]
        elif suffix == ".zst":
            with zstd().open(file, "wb") as packed:
                yield packed
        else:
            yield file
