"""The formats that a table can be stored in. The content decides, and not the name."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evalcli.errors import UsageError
from evalcli.formats.copying import Copier, ParquetCopier, TextCopier
from evalcli.formats.delimited import DelimitedPart
from evalcli.formats.frames import is_parquet, parquet_part
from evalcli.formats.json_lines import JsonLinesPart, is_json_lines
from evalcli.formats.part import TablePart
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import TextFile
from evalcli.options.shared import InputOptions

_WORKBOOK = "a spreadsheet workbook. Open it, choose File > Save As > CSV UTF-8, and pass that file"
_UNREADABLE = {
    b"PK\x03\x04": f"a zip archive or {_WORKBOOK}",
    b"\xd0\xcf\x11\xe0": _WORKBOOK,
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or pipe it in as -",
    b"\xfd7zXZ": "compressed with xz. Unpack it first, or pipe it in as -",
    b"BZh91AY": "compressed with bzip2. Unpack it first, or pipe it in as -",
}


class StoredFile:
    def __init__(self, path: Path, name: str, options: InputOptions) -> None:
        self.path, self.name, self.options = path, name, options
        with path.open("rb") as file:
            self.magic = file.read(8)

    @cached_property
    def text(self) -> TextFile:
        return TextFile(self.path, self.name, self.magic.startswith(b"\x1f\x8b"), self.options.encoding)


class InputFormat(NamedTuple):
    suffixes: tuple[str, ...]
    recognises: Callable[[StoredFile], bool]
    open: Callable[[StoredFile], TablePart]
    copier: type[Copier]


# The first that recognises a file reads it.
FORMATS = (
    InputFormat(
        (".parquet",), lambda it: is_parquet(it.magic), lambda it: parquet_part(it.path, it.name), ParquetCopier
    ),
    InputFormat(
        (".jsonl", ".json"),
        lambda it: is_json_lines(it.text),
        lambda it: JsonLinesPart(it.text, it.options),
        TextCopier,
    ),
    InputFormat((".csv", ".tsv"), lambda it: True, lambda it: DelimitedPart(it.text, it.options), TextCopier),
)


def open_part(file: StoredFile) -> TablePart:
    for start, what in _UNREADABLE.items():
        if file.magic.startswith(start):
            raise UsageError(f"{file.name} is {what}.")
    return next(it for it in FORMATS if it.recognises(file)).open(file)


def format_of(suffix: str) -> InputFormat | None:
    return next((it for it in FORMATS if suffix in it.suffixes), None)


def copier_for(table: InputTable, block_rows: list[int]) -> Copier:
    first = table.parts[0]
    if any((part.suffix, part.delimiter) != (first.suffix, first.delimiter) for part in table.parts):
        raise UsageError(f"The parts of {table.name} differ in format or delimiter, so they cannot be one file.")
    own = format_of(first.suffix)
    assert own is not None
    return own.copier(table, block_rows)
