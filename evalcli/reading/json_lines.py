"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.options.shared import Reading
from evalcli.reading.parts import HEAD_ROWS, Batch, Request, key, text_batch
from evalcli.reading.text_file import BLOCK_BYTES, Block, TextFile

_NOT_AN_OBJECT = "this is not a JSON object on a line of its own, as JSON Lines needs"


class JsonLinesPart:
    unit = "line"
    suffix = ".jsonl"
    delimiter: str | None = None

    def __init__(self, file: TextFile, options: Reading) -> None:
        self.file, self.name, self.notes = file, file.name, file.notes
        self.path: Path | None = file.path
        self.encoding: str | None = file.encoding
        self.expected_pieces = file.expected_blocks(BLOCK_BYTES)
        lines, skipped = file.head(), options.skip_rows or 0
        self.start = skipped + 1
        self._skip_bytes, self._footer = sum(map(len, lines[:skipped])), options.skip_footer or 0
        self._head, broken = _objects(lines[skipped : skipped + HEAD_ROWS])
        if not self._head:
            problem = " is empty" if broken is None else f", line {self.start + broken}: {_NOT_AN_OBJECT}"
            raise UsageError(f"{self.name}{problem}.")
        self.columns = list(dict.fromkeys(name for row in self._head for name in row))
        limits.check(len(self.columns), limits.COLUMNS, f"columns in {self.name}")

    def head(self, index: int) -> list[str]:
        return [_as_text(row.get(self.columns[index])) for row in self._head]

    def pieces(self, columns: list[int] | None) -> Iterator["JsonLinesPiece"]:
        return (JsonLinesPiece(self.columns, block) for block in self.file.blocks(self._skip_bytes, None, self._footer))


class JsonLinesPiece:
    def __init__(self, columns: list[str], block: Block) -> None:
        self.columns, self.block = columns, block

    def parse(self, request: Request) -> Batch:
        names = {self.columns[at]: key(at) for at in request.columns}
        typed = {self.columns[at] for at in request.numbers - request.texts}
        for floats in (typed, set()):
            with suppress(pl.exceptions.PolarsError):
                schema = {name: pl.Float64 if name in floats else pl.String for name in names}
                frame = pl.read_ndjson(self.block.led, schema=schema)
                frame.columns = list(names.values())
                return Batch(frame, self.block.problem)
        # Python's json also reads NaN, which Python programs write, and it shows which line is broken.
        objects, broken = _objects(self.block.lines())
        rows = [[_as_text(row.get(name)) for name in self.columns] for row in objects]
        return text_batch(rows, request.columns, self.block.problem if broken is None else _NOT_AN_OBJECT)

    def offset(self, row: int) -> int:
        filled = [place for place, line in enumerate(self.block.lines()) if line.strip()]
        return filled[row] if row < len(filled) else self.length()

    def length(self) -> int:
        return self.block.length()

    def records(self, rows: int) -> pl.DataFrame:
        return self.block.frame().select(pl.col("line").str.strip_chars()).filter(pl.col("line") != "")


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
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.encode(errors="replace").decode()
