"""A JSON array of objects, streamed as JSON Lines. Polars would hold it whole, with every unused field."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.formats.json_lines import JsonLinesPart
from evalcli.formats.regularity import unquoted_places
from evalcli.formats.text_file import PartSource, TextFile

_LINE_BREAKS = bytes.maketrans(b"\r\n", b"  ")
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1


def open_json_array(source: PartSource) -> "JsonArrayPart | None":
    start = b"".join(source.stored.first_chunk(1 << 10).decode(source.encoding.name, "ignore").encode().split())
    return JsonArrayPart(source) if re.match(rb'(?:\xef\xbb\xbf)?\[(?:\{["}]|\]$)', start) else None


class JsonArrayPart(JsonLinesPart):
    suffix = ".json"
    unit = "item"
    not_an_object = "this is not a JSON object"

    def __init__(self, source: PartSource) -> None:
        source.text = _ArrayAsLines(source.stored, source.encoding)
        super().__init__(source)


class _ArrayAsLines(TextFile):
    def _chunks(self, size: int) -> Iterator[bytes]:
        depth, is_quoted, is_closed, held = 0, False, False, b""
        for chunk in super()._chunks(size):
            # What a backslash escapes may be in the next chunk.
            chunk = held + chunk
            whole = chunk.rstrip(b"\\")
            held = chunk[len(whole) :]
            text = np.frombuffer(bytearray(whole.translate(_LINE_BREAKS)), np.uint8)
            hidden = whole.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in whole else whole
            places, is_quoted = unquoted_places(hidden, b"[]{},", is_quoted)
            depths = depth + _DEPTH_CHANGE[text[places]].cumsum(dtype=np.int64)
            ends = places[depths <= 0]
            if (is_closed and whole.strip()) or (len(ends) and whole[ends[0] + 1 :].strip()):
                raise UsageError(f"{self.name} goes on after its JSON array ends. Give one array, or JSON Lines.")
            _break_into_lines(text, places, depths)
            depth, is_closed = int(depths[-1]) if len(places) else depth, is_closed or len(ends) > 0
            yield text.tobytes()
        if not is_closed:
            raise UsageError(f"{self.name} ends before its JSON array does, so it was cut short.")

    def encoded(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        return super().encoded(_as_array(blocks))


def _break_into_lines(text: Array, places: Array, depths: Array) -> None:
    marks = text[places]
    text[places[(depths == 0) | ((depths == 1) & (marks == ord(",")))]] = ord("\n")
    text[places[(depths == 1) & (marks == ord("["))]] = ord(" ")


def _as_array(blocks: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for place, lines in enumerate(filter(None, blocks)):
        yield (b",\n" if place else b"\n") + lines.removesuffix(b"\n").replace(b"\n", b",\n")
    yield b"\n]\n"
