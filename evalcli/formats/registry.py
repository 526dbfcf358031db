"""The formats that a table can be stored in. The content decides, and not the name."""

from collections.abc import Callable
from typing import NamedTuple

from evalcli.errors import UsageError
from evalcli.formats.copying import Copier, ParquetCopier, TextCopier
from evalcli.formats.delimited import DelimitedPart
from evalcli.formats.frames import open_parquet
from evalcli.formats.json_lines import open_json_lines
from evalcli.formats.part import TablePart
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import StoredFile


class InputFormat(NamedTuple):
    suffixes: tuple[str, ...]
    open: Callable[[StoredFile], TablePart | None]  # None for a file of another format
    copier: Callable[[InputTable], Copier]


FORMATS = (
    InputFormat((".parquet",), open_parquet, ParquetCopier),
    InputFormat((".jsonl", ".json"), open_json_lines, TextCopier),
    InputFormat((".csv", ".tsv"), DelimitedPart, TextCopier),
)
BY_SUFFIX = {suffix: it for it in FORMATS for suffix in it.suffixes}

_WORKBOOK = "a spreadsheet workbook. Open it, choose File > Save As > CSV UTF-8, and pass that file"
_UNREADABLE = {
    b"PK\x03\x04": f"a zip archive or {_WORKBOOK}",
    b"\xd0\xcf\x11\xe0": _WORKBOOK,
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or pipe it in as -",
    b"\xfd7zXZ": "compressed with xz. Unpack it first, or pipe it in as -",
    b"BZh91AY": "compressed with bzip2. Unpack it first, or pipe it in as -",
}


def open_part(file: StoredFile) -> TablePart:
    for start, what in _UNREADABLE.items():
        if file.magic.startswith(start):
            raise UsageError(f"{file.name} is {what}.")
    return next(filter(None, (it.open(file) for it in FORMATS)))


def copier_for(table: InputTable) -> Copier:
    if len({(part.suffix, part.delimiter) for part in table.parts}) > 1:
        raise UsageError(f"The parts of {table.name} differ in format or delimiter, so they cannot be one file.")
    return BY_SUFFIX[table.parts[0].suffix].copier(table)
