"""JSON Lines: an object on each line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.cells import as_cell
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, key
from evalcli.formats.text_file import PartSource, TextBlock, TextPart
from evalcli.text import quoted


def open_json_lines(source: PartSource) -> "JsonLinesPart | None":
    is_named_so = {".jsonl", ".ndjson"} & {suffix.lower() for suffix in source.stored.path.suffixes[-2:]}
    start = b"".join(b"".join(source.text.head_lines(5))[:200].split())
    return JsonLinesPart(source) if is_named_so or start.startswith(b'{"') else None


class JsonLinesPart(TextPart):
    suffix = ".jsonl"
    has_optional_columns = True
    not_an_object = "this is not a JSON object on a line of its own, as JSON Lines needs"

    def __init__(self, source: PartSource) -> None:
        super().__init__(source)
        skipped = self.options.skip_rows or 0
        lines = self.file.head_lines(skipped + HEAD_ROWS)
        self.start = skipped + 1
        self._skip_bytes, self._footer = sum(map(len, lines[:skipped])), self.options.skip_footer or 0
        self._head, broken = _objects(lines[skipped:])
        if not self._head:
            problem = " is empty" if broken is None else f", {self.unit} {self.start + broken}: {self.not_an_object}"
            raise UsageError(f"{self.name}{problem}.")
        self.columns = list(dict.fromkeys(name for row in self._head for name in row))

    def head_values(self, index: int) -> pl.Series:
        return pl.Series([as_cell(row.get(self.columns[index])) for row in self._head], dtype=pl.String)

    def blocks(self, request: Request) -> Iterator["JsonLinesBlock"]:
        return (JsonLinesBlock(self, text) for text in self.file.blocks(self._skip_bytes, None, self._footer))

    def with_cells(self, records: pl.Series, added: pl.DataFrame) -> pl.DataFrame:
        text = records.str.strip_suffix("}")
        for column in added:
            mentions = records.filter(text.str.contains(json.dumps(column.name), literal=True))
            if any(column.name in json.loads(line) for line in mentions):
                name = quoted(column.name)
                raise UsageError(f"Some rows already have the key {name}. Name the new one with --column.")
            value = column.cast(pl.String) if column.dtype.is_integer() else '"' + column.cast(pl.String) + '"'
            text = text + f", {json.dumps(column.name)}: " + value.fill_null("null")
        return (text.str.replace(r"^\{\s*, ", "{") + "}").to_frame()

    def with_partition(self, records: pl.Series) -> pl.Series:
        cells = json.dumps({name: value or None for name, value in self.partition.items()})
        return (records.str.strip_suffix("}") + ", " + cells[1:]).str.replace(r"^\{\s*, ", "{")


class JsonLinesBlock(RowBlock):
    def __init__(self, part: JsonLinesPart, text: TextBlock) -> None:
        self.part, self.text = part, text

    def parse(self, request: Request) -> ParsedRows:
        frame = self._parse_quickly(self.text.led, request)
        if frame is None and (led := _with_names_quoted(self.text.led)) != self.text.led:
            frame = self._parse_quickly(led, request)
        if frame is not None:
            return ParsedRows(frame, self.text.problem)
        # Python's json shows which line is broken.
        (objects, broken), names = _objects(self.text.lines()), self.part.columns
        columns = [
            pl.Series(key(at), [as_cell(it.get(names[at])) for it in objects], pl.String) for at in request.columns
        ]
        return ParsedRows(pl.DataFrame(columns), self.text.problem if broken is None else self.part.not_an_object)

    def _parse_quickly(self, led: bytes, request: Request) -> pl.DataFrame | None:
        typed = dict.fromkeys(request.numbers - request.texts, pl.Float64) | dict(request.shapes)
        for types in (typed, request.shapes, {}):
            with suppress(pl.exceptions.PolarsError):
                schema = {self.part.columns[at]: types.get(at, pl.String) for at in request.columns}
                frame = pl.read_ndjson(led, schema=schema)
                frame.columns = list(map(key, request.columns))
                return frame
        return None

    def offset(self, row: int) -> int:
        filled = [place for place, line in enumerate(self.text.lines()) if line.strip()]
        return filled[row] if row < len(filled) else self.length()

    def length(self) -> int:
        return self.text.length()

    def records(self, rows: int) -> pl.Series:
        lines = self.text.series().str.strip_chars()
        return lines.filter(lines != "")


def _with_names_quoted(led: bytes) -> bytes:
    """Python writes NaN and Infinity, which JSON lacks. Inside a string, the quotes would leave text that is no JSON,
    so a string is never changed unseen."""
    for name in (b"NaN", b"Infinity", b"-Infinity"):
        led = re.sub(rb'%b(?:(?<=":%b)|(?<=": %b))(?=[,}])' % (name, name, name), b'"%b"' % name, led)
    return led


def _objects(lines: list[bytes]) -> tuple[list[dict[str, Any]], int | None]:
    """The objects up to the first line that is not one, and that line's index."""
    objects: list[dict[str, Any]] = []
    for place, line in enumerate(lines):
        if line.strip():
            try:
                value = json.loads(line.decode())
            except (ValueError, RecursionError):
                return objects, place
            if not isinstance(value, dict):
                return objects, place
            objects.append(value)
    return objects, None
