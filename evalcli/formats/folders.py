"""The files that make up a folder or a glob, as Spark, Hive and their kin lay them out."""

import glob
import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from evalcli.errors import UsageError
from evalcli.files import is_litter
from evalcli.text import natural_key

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOGGED = (
    "belongs to {}, whose log says which of its files still count. "
    "Write its current rows to a plain Parquet file, or read them into a data frame and pass that from Python"
)
# What marks a folder whose files are not simply its rows.
_MARKS = {
    "_delta_log": _LOGGED.format("a Delta table"),
    ".hoodie": _LOGGED.format("a Hudi table"),
    "metadata/*.metadata.json": _LOGGED.format("an Iceberg table"),
    "_spark_metadata": _LOGGED.format("a Spark stream"),
    "_temporary/*": "has a _temporary folder, so the job that writes it has not finished",
}


def part_files(name: str) -> dict[Path, dict[str, str]]:
    """Each file, in natural order, with the cells that its folders give it, as region=north does."""
    if os.path.isdir(name):
        root = Path(name)
        _refuse_marked(name, {root})
        found = list(_below(root))
    else:
        root = Path(*takewhile(lambda piece: not glob.has_magic(piece), Path(name).parts[:-1]))
        found = [Path(match) for match in glob.glob(name, recursive=True) if not os.path.isdir(match)]
        if not found:
            raise UsageError(f"There is no file {name}.")
        _refuse_marked(name, {root / folder for path in found for folder in path.relative_to(root).parents})
    found.sort(key=lambda path: natural_key(str(path)))
    return {path: _partition(path.parent.relative_to(root)) for path in found}


def _below(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and "=" in path.name and not path.name.startswith("."):
            yield from _below(path)
        elif path.name.startswith(("_", ".")) or is_litter(path):
            continue  # Spark and Hadoop leave _SUCCESS and .crc files beside the parts.
        elif path.is_dir():
            raise UsageError(
                f"{folder} holds the folder {path.name}. Name the parts with a quoted glob, such as '*/*.csv'."
            )
        else:
            yield path


def _partition(folders: Path) -> dict[str, str]:
    pairs = [folder.split("=", 1) for folder in folders.parts if "=" in folder]
    return {unquote(key): "" if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def _refuse_marked(name: str, folders: set[Path]) -> None:
    for folder in {above for it in folders for above in _up_to_the_table(it.resolve())}:
        for mark, problem in _MARKS.items():
            if any(folder.glob(mark)):
                raise UsageError(f"{name} {problem}.")


def _up_to_the_table(folder: Path) -> Iterator[Path]:
    yield folder
    if "=" in folder.name or folder.name == "data":
        yield from _up_to_the_table(folder.parent)
