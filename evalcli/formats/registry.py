"""The formats that a table can be stored in. The content decides."""

import re
from collections.abc import Callable
from typing import NamedTuple

from evalcli.errors import UsageError
from evalcli.formats.copying import Copier, FrameCopier, TextCopier
from evalcli.formats.delimited import DelimitedPart
from evalcli.formats.frames import open_arrow, open_parquet
from evalcli.formats.json_array import open_json_array
from evalcli.formats.json_lines import open_json_lines
from evalcli.formats.part import TablePart
from evalcli.formats.table import InputTable
from evalcli.formats.text_file import PartSource
from evalcli.formats.trec import open_trec


class InputFormat(NamedTuple):
    suffixes: tuple[str, ...]
    open: Callable[[PartSource], TablePart | None]  # None for a file of another format
    copier: Callable[[InputTable], Copier]


def _no_copier(table: InputTable) -> Copier:
    raise UsageError(
        f"{table.name} is a TREC file, which has no room for another column. Split a table of its queries."
    )


FORMATS = (
    InputFormat((".parquet",), open_parquet, FrameCopier),
    InputFormat((".arrow", ".feather", ".ipc"), open_arrow, FrameCopier),
    InputFormat((".json",), open_json_array, TextCopier),
    InputFormat((".jsonl", ".json"), open_json_lines, TextCopier),
    InputFormat((".trec",), open_trec, _no_copier),
    InputFormat((".csv", ".tsv"), DelimitedPart, TextCopier),
)

_WORKBOOK = "a spreadsheet workbook. Open it, choose File > Save As > CSV UTF-8, and pass that file"
_UNPACK = "compressed with {}. Unpack it first, or pipe it in as -"
_CONVERT = "{} file, which evalcli does not read. Save it as Parquet or CSV"
_UNREADABLE = {
    rb"PK\x03\x04": f"a zip archive or {_WORKBOOK}",
    rb"\xd0\xcf\x11\xe0": _WORKBOOK,
    rb"\xfd7zXZ": _UNPACK.format("xz"),
    rb"BZh[1-9]1AY": _UNPACK.format("bzip2"),
    rb"\x04\x22\x4d\x18|LZ4Block": _UNPACK.format("LZ4"),
    rb"\xff\x06\x00\x00sNaPpY|\x82SNAPPY": _UNPACK.format("Snappy"),
    rb"ORC.{0,8}[\x00-\x08\x11]": _CONVERT.format("an ORC"),
    rb"Obj\x01": _CONVERT.format("an Avro"),
    rb"FEA1\x00": _CONVERT.format("a version 1 Feather"),
    rb"\x93NUMPY": _CONVERT.format("a numpy"),
    rb"\x80[\x02-\x05]": _CONVERT.format("a pickle"),
    rb"SQLite format 3\x00": _CONVERT.format("an SQLite"),
}
# Hadoop writes these with nothing at their start to tell them by.
_UNMARKED = {".snappy": "Snappy", ".lz4": "LZ4", ".deflate": "deflate", ".lzo": "LZO"}


def open_part(source: PartSource) -> TablePart:
    file = source.stored
    for start, what in _UNREADABLE.items():
        if re.match(start, file.magic, re.DOTALL):
            raise UsageError(f"{file.name} is {what}.")
    if file.path.suffix in _UNMARKED and file.is_text:
        raise UsageError(f"{file.name} is {_UNPACK.format(_UNMARKED[file.path.suffix])}.")
    return next(filter(None, (it.open(source) for it in FORMATS)))


def format_of(part: TablePart) -> InputFormat:
    return next((it for it in FORMATS if it.suffixes[0] == part.suffix), FORMATS[-1])


def copier_for(table: InputTable) -> Copier:
    if len({(part.suffix, part.delimiter) for part in table.parts}) > 1:
        raise UsageError(f"The parts of {table.name} differ in format or delimiter, so they cannot be one file.")
    return format_of(table.parts[0]).copier(table)
