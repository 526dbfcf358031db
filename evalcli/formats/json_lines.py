"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, key
from evalcli.formats.text_file import BLOCK_BYTES, PartSource, TextBlock, TextPart
from evalcli.text import quoted

_NOT_AN_OBJECT = "this is not a JSON object on a line of its own, as JSON Lines needs"


def open_json_lines(source: PartSource) -> "JsonLinesPart | None":
    is_named_so = {".jsonl", ".ndjson"} & {suffix.lower() for suffix in source.stored.path.suffixes[-2:]}
    start = b"".join(b"".join(source.text.head[:5])[:200].split())
    return JsonLinesPart(source) if is_named_so or start.startswith((b'{"', b'[{"')) else None


class JsonLinesPart(TextPart):
    suffix = ".jsonl"
    has_optional_columns = True

    def __init__(self, source: PartSource) -> None:
        super().__init__(source)
        self.expected_blocks = self.file.expected_blocks(BLOCK_BYTES)
        lines, skipped = self.file.head, self.options.skip_rows or 0
        self.start = skipped + 1
        self._skip_bytes, self._footer = sum(map(len, lines[:skipped])), self.options.skip_footer or 0
        self._head, broken = _objects(lines[skipped : skipped + HEAD_ROWS])
        if not self._head:
            problem = " is empty" if broken is None else f", line {self.start + broken}: {_NOT_AN_OBJECT}"
            raise UsageError(f"{self.name}{problem}.")
        self.columns = list(dict.fromkeys(name for row in self._head for name in row))

    def head(self, index: int) -> list[str]:
        return [_as_text(row.get(self.columns[index])) for row in self._head]

    def blocks(self, columns: list[int]) -> Iterator["JsonLinesBlock"]:
        return (JsonLinesBlock(self.columns, text) for text in self.file.blocks(self._skip_bytes, None, self._footer))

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
    def __init__(self, columns: list[str], text: TextBlock) -> None:
        self.columns, self.text = columns, text

    def parse(self, request: Request) -> ParsedRows:
        names = {self.columns[at]: key(at) for at in request.columns}
        typed = {self.columns[at] for at in request.numbers - request.texts}
        for floats in (typed, set()):
            with suppress(pl.exceptions.PolarsError):
                schema = {name: pl.Float64 if name in floats else pl.String for name in names}
                frame = pl.read_ndjson(self.text.led, schema=schema)
                frame.columns = list(names.values())
                return ParsedRows(frame, self.text.problem)
        # Python's json also reads NaN, which Python programs write, and it shows which line is broken.
        objects, broken = _objects(self.text.lines())
        rows = [[_as_text(row.get(name)) for name in self.columns] for row in objects]
        return ParsedRows.of_cells(rows, request.columns, self.text.problem if broken is None else _NOT_AN_OBJECT)

    def offset(self, row: int) -> int:
        filled = [place for place, line in enumerate(self.text.lines()) if line.strip()]
        return filled[row] if row < len(filled) else self.length()

    def length(self) -> int:
        return self.text.length()

    def records(self, rows: int) -> pl.Series:
        lines = self.text.series().str.strip_chars()
        return lines.filter(lines != "")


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


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="replace").decode()
