"""CSV and its kin. Polars parses blocks that are provably regular; the csv module judges any other."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.options.shared import Reading
from evalcli.reading import totals
from evalcli.reading.dialect import Row, filled_rows, find_header, rows_of
from evalcli.reading.parts import HEAD_ROWS, Batch, Request, key, text_batch
from evalcli.reading.regularity import is_regular, regular_rows
from evalcli.reading.text_file import BLOCK_BYTES, HEAD_BYTES, LEAD, Block, TextFile
from evalcli.text import counted, quoted


class DelimitedPart:
    unit = "line"

    def __init__(self, file: TextFile, options: Reading) -> None:
        self.file, self.options, self.name = file, options, file.name
        self.path: Path | None = file.path
        self.encoding: str | None = file.encoding
        raw = file.head()
        self._lines = [line.decode(errors="replace") for line in raw]
        self.separator, header = find_header(self._lines, options.delimiter, options.skip_rows)
        if header is None:
            raise UsageError(f"{self.name} is empty{' below the skipped lines' if options.skip_rows else ''}.")
        self.delimiter: str | None = self.separator
        self.suffix = ".tsv" if self.separator == "\t" else ".csv"
        self.columns = [cell.strip() for cell in header.cells]
        self.preamble, self.header = b"".join(raw[: header.start]), b"".join(raw[header.start : header.end])
        self.start = header.end + 1
        self._check_header(header)
        self.notes = list(file.notes)
        if self.preamble.strip() and options.skip_rows is None:
            self.notes.append(f"Took line {header.start + 1} of {self.name} as the header; --skip-rows overrides.")
        self.expected_pieces = file.expected_blocks(_block_bytes(len(self.columns)))

    def _check_header(self, header: Row) -> None:
        place = f"{self.name}, line {header.start + 1}"
        limits.check(len(self.columns), limits.COLUMNS, f"columns in {self.name}")
        try:
            if "\0" in (self.preamble + self.header).decode():
                raise UsageError(f"{place}: this is not text. If it is, name its encoding with --encoding.")
            next(rows_of(self._lines, self.separator, header.start, strict=True))
        except UnicodeDecodeError:
            raise UsageError(f"{place}: {_undecodable(self.file)}.") from None
        except csv.Error as error:
            raise UsageError(f"{place}: {_malformed(error)}.") from None
        counts_up = self.columns == [str(place) for place in range(len(self.columns))]
        if header.numbers == len(self.columns) and self.options.skip_rows is None and not counts_up:
            raise UsageError(f"{place}: the first row holds only numbers. Add a header that names the columns.")

    @cached_property
    def _head_rows(self) -> list[Row]:
        rows = filled_rows(self._lines, self.separator, self.start - 1, HEAD_ROWS)
        rows = rows[: max(len(rows) - (self.options.skip_footer or 0), 0)]
        return [row for row in rows if len(row.cells) == len(self.columns)]

    def head(self, index: int) -> list[str]:
        return [row.cells[index] for row in self._head_rows]

    def pieces(self, columns: list[int] | None) -> Iterator["DelimitedPiece"]:
        skip, footer = len(self.preamble + self.header), self.options.skip_footer or 0
        for block in self.file.blocks(skip, self.separator, footer, _block_bytes(len(self.columns))):
            yield DelimitedPiece(self, block)


class DelimitedPiece:
    def __init__(self, part: DelimitedPart, block: Block) -> None:
        self.part, self.block = part, block

    def parse(self, request: Request) -> Batch:
        if (frame := self._parse_quickly(request)) is not None:
            return Batch(frame, self.block.problem)
        rows, problem = self._careful
        return text_batch([row.cells for row in rows], request.columns, problem)

    def offset(self, row: int) -> int:
        rows = self._careful[0]
        if row < len(rows):
            return rows[row].start
        return self._problem_line

    def length(self) -> int:
        return self.block.length()

    def records(self, rows: int) -> pl.DataFrame:
        """Knowing `rows` spares the careful reading of a regular block."""
        led, part = self.block.led, self.part
        if len(lines := self.block.frame()) != rows:
            lines = self.block._replace(led=(led := self._without_blank_rows())).frame()
        if len(lines) != rows and rows and is_regular(led, part.separator, rows, len(part.columns), False):
            lines = pl.DataFrame({"line": regular_rows(led)}).cast(pl.String)
        if len(lines) != rows:
            whole = ["".join(self._lines[row.start : row.end]).removesuffix("\n") for row in self._careful[0]]
            lines = pl.DataFrame({"line": whole}, {"line": pl.String})
        return lines.select(pl.col("line").str.strip_chars_end("\r")) if b"\r" in led else lines

    def _without_blank_rows(self) -> bytes:
        """Among quotes, a blank line could be part of a cell, so only those at the end go."""
        led, blank = self.block.led, b" \r\n" + self.part.separator.encode()
        if b'"' in led:
            return led[: led.index(b"\n", len(led.rstrip(blank))) + 1]
        return re.sub(rb"\n[%b]*\n" % re.escape(blank), b"\n", led)

    def _parse_quickly(self, request: Request) -> pl.DataFrame | None:
        if self._may_hold_totals():
            return None
        if (frame := self._parse_regular(self.block.led, request)) is not None:
            return frame
        return self._parse_regular(led, request) if (led := self._without_blank_rows()) != self.block.led else None

    def _parse_regular(self, led: bytes, request: Request) -> pl.DataFrame | None:
        typed = request.numbers - request.texts
        # With a decimal comma, polars would still read the thousands point of 1.234 as a decimal one.
        if typed and not (request.decimal == "," and b"." in led):
            frame = self._read(led, request, typed)
            if frame is not None and not any(column.has_nulls() for column in frame):
                return frame if self._is_regular(led, frame) else None
        frame = self._read(led, request, frozenset())
        if frame is None or not self._is_regular(led, frame) or self._may_hold_non_data(frame, request):
            return None
        return frame

    def _read(self, led: bytes, request: Request, typed: frozenset[int]) -> pl.DataFrame | None:
        schema = {key(at): pl.Float64 if at in typed else pl.String for at in range(len(self.part.columns))}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                led,
                skip_lines=1,
                has_header=False,
                separator=self.part.separator,
                schema=schema,
                columns=request.columns if len(request.columns) < len(schema) else None,
                decimal_comma=bool(typed) and request.decimal == ",",
            )
        return None

    def _is_regular(self, led: bytes, frame: pl.DataFrame) -> bool:
        width, last = len(self.part.columns), frame.get_column(key(len(self.part.columns) - 1), default=None)
        none_short = last is not None and not last.has_nulls()
        return is_regular(led, self.part.separator, len(frame), width, none_short)

    def _may_hold_non_data(self, frame: pl.DataFrame, request: Request) -> bool:
        """Whether some row is blank, or a second header, as far as these columns show."""
        for at in request.columns:
            cell, name = pl.col(key(at)), self.part.columns[at]
            padded = (cell < "!") | cell.str.starts_with("\ufeff")
            frame = frame.filter(cell.is_null() | padded | cell.str.starts_with(name or " "))
            frame = frame.filter(cell.fill_null("").str.strip_chars(" \t\r\n\ufeff").is_in(["", name]))
            if frame.is_empty():
                return False
        return True

    def _may_hold_totals(self) -> bool:
        data, _, is_last, _ = self.block
        start = data[:HEAD_BYTES] if self.block.is_first else b""
        return self.part.options.skip_footer is None and totals.may_hold_totals(
            start + (data[-4096:] if is_last else b"")
        )

    @cached_property
    def _lines(self) -> list[str]:
        return [line.decode(errors="surrogateescape") + "\n" for line in self.block.lines()]

    @cached_property
    def _careful(self) -> tuple[list[Row], str | None]:
        rows, problem, self._problem_line = self._rows_until_problem()
        if self._may_hold_totals() and (found := totals.find_totals(rows, self.block.is_last and not problem)):
            place, word = found
            self._problem_line = rows[place].start
            return rows[:place], f"{quoted(word)} marks what looks like a totals row. {totals.ADVICE}"
        return rows, problem

    def _rows_until_problem(self) -> tuple[list[Row], str | None, int]:
        rows: list[Row] = []
        readable, line = self._readable_lines(), 0
        try:
            for row in rows_of(self._lines, self.part.separator, strict=True):
                if row.end > readable:
                    return rows, _undecodable(self.part.file), readable
                if "".join(row.cells).strip(" \t\r\n\x1a"):
                    if problem := self._problem_with(row):
                        return rows, problem, row.start
                    rows.append(row)
                line = row.end
        except csv.Error as error:
            return rows, _malformed(error), line
        return rows, self.block.problem, line

    def _readable_lines(self) -> int:
        try:
            self.block.led.decode()
        except UnicodeDecodeError as error:
            return self.block.led.count(b"\n", len(LEAD), error.start)
        return len(self._lines)

    def _problem_with(self, row: Row) -> str | None:
        names = self.part.columns
        if len(row.cells) != len(names):
            problem = f"the row has {counted(len(row.cells), 'cell')}, but the header has {len(names):,}"
            if len(row.cells) > len(names):
                return f"{problem}. A cell that holds {self.part.separator!r} must be in quotes"
            is_last = self.block.is_last and not "".join(self._lines[row.end : row.end + 100]).strip()
            return f"{problem}. If it is a footer, --skip-footer 1 leaves it out" if is_last else problem
        if names[-1] in row.cells[-1] and [cell.strip(' \t\ufeff"') for cell in row.cells] == names:
            return "the header stands here again. Remove it, or pass the parts as a folder or a quoted glob"
        return None


def _block_bytes(columns: int) -> int:
    """Polars pays for each column of each block, so a wide file is cut into larger blocks."""
    return min(max(BLOCK_BYTES, columns << 13), limits.LINE_BYTES)


def _undecodable(file: TextFile) -> str:
    return f"the text is not valid {file.encoding}. Name its encoding with --encoding, such as cp1252"


def _malformed(error: csv.Error) -> str:
    if "new-line" in str(error):
        return "a carriage return stands in the middle of the line"
    return 'a quote that opens on this line is not closed where a cell ends. Write a quote inside quotes as ""'
