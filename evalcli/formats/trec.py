"""TREC's run and qrels files, which have no header, and any white space between their cells."""

import re
from collections.abc import Iterator

import polars as pl

from evalcli.formats.delimited import DelimitedBlock, DelimitedPart
from evalcli.formats.part import ParsedRows, Request
from evalcli.formats.quotes import Quotes
from evalcli.formats.text_file import LEAD, PartSource, TextPart

QUERY = "query"
_LAYOUTS = {
    "run": (
        re.compile(rb"\S+\s+(?:[Qq]0|0)\s+\S+\s+\d+\s+\S+\s+\S+"),
        [QUERY, "iteration", "id", "rank", "score", "run"],
    ),
    "qrels": (re.compile(rb"\S+\s+(?:[Qq]0|\d+(?:\.\d+)?)\s+\S+\s+-?\d+"), [QUERY, "iteration", "id", "label"]),
}
# The header of a column for each class.
_CLASS_NUMBERS = re.compile(rb"\D\S*\s+(?:0\s+1\s+2|1\s+2\s+3)\b.*")
_SPACES = bytes.maketrans(b"\t\r", b"  ")


def open_trec(source: PartSource) -> "TrecPart | None":
    lines = [line.strip() for line in source.text.head_lines(100) if line.strip()]
    if (
        not lines
        or source.options.delimiter
        or source.options.skip_rows is not None
        or _CLASS_NUMBERS.fullmatch(lines[0])
    ):
        return None
    for kind, (layout, _) in _LAYOUTS.items():
        fitting = [line.split() for line in lines if layout.fullmatch(line)]
        if layout.fullmatch(lines[0]) and 2 * len(fitting) >= len(lines):
            has_one_iteration = len({cells[1] for cells in fitting}) == 1
            if has_one_iteration or not any(cells[2].replace(b".", b"").isdigit() for cells in fitting):
                return TrecPart(source, kind)
    return None


class TrecPart(DelimitedPart):
    suffix = ".trec"

    def __init__(self, source: PartSource, kind: str) -> None:
        TextPart.__init__(self, source)
        self.kind, self.columns, self.delimiter = kind, list(_LAYOUTS[kind][1]), " "
        self.quotes = Quotes("none")
        self.quotes.expect(b"", " ", len(self.columns))
        self._first_rows = self.quotes.hidden(_tidied(LEAD + self.file.head))

    def blocks(self, request: Request) -> Iterator["TrecBlock"]:
        return (TrecBlock(self, text) for text in self.file.blocks(0, self.quotes, self.options.skip_footer or 0))


class TrecBlock(DelimitedBlock):
    part: TrecPart

    def parse(self, request: Request) -> ParsedRows:
        if b"\t" in self.text.led or b"\r" in self.text.led:
            self.text = self.text._replace(led=self.text.led.translate(_SPACES))
        frame = self._scan(self.text.led, request, request.numbers - request.texts)
        if frame is not None and not any(map(pl.Series.has_nulls, frame)) and self._is_regular(self.text.led, frame):
            return ParsedRows(self.part.quotes.in_cells(frame), self.text.problem)
        self.text = self.text._replace(led=_tidied(self.text.led))
        frame, problem = super().parse(request)
        if problem and "but the header has" in problem:
            problem = (
                f"{problem.partition(',')[0]}, but a line of a TREC {self.part.kind} file has {len(self.part.columns)}"
            )
        return ParsedRows(frame, problem)


def _tidied(led: bytes) -> bytes:
    text = led.translate(_SPACES)
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n")
