"""CSV and its kin. Polars parses blocks that are provably regular; the csv module judges any other."""

import io
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.formats.careful import CarefulReading, malformed, read_carefully, undecodable
from evalcli.formats.dialect import TextRow, csv, filled_rows, find_header, rows_of
from evalcli.formats.part import HEAD_ROWS, ParsedRows, Request, RowBlock, key
from evalcli.formats.quotes import Quotes, with_quotes_shown
from evalcli.formats.regularity import is_regular, lines_are_rows, regular_rows
from evalcli.formats.text_file import LEAD, PartSource, TextBlock, TextPart
from evalcli.formats.untidy import UntidyBlock


class DelimitedPart(TextPart):
    delimiter: str

    def __init__(self, source: PartSource) -> None:
        super().__init__(source)
        options = self.options
        self.quotes = Quotes(options.quotes)
        lines = _lines_in(self.quotes.hidden(LEAD + self.file.head))
        self.delimiter, header = find_header(lines, options.delimiter, options.skip_rows)
        if header is None:
            raise UsageError(f"{self.name} is empty{' below the skipped lines' if options.skip_rows else ''}.")
        self.suffix = ".tsv" if self.delimiter == "\t" else ".csv"
        self.columns = [self.quotes.in_cell(cell.strip()) for cell in header.cells]
        raw = self.file.head_lines(header.end)
        self._preamble, self._header = b"".join(raw[: header.start]), b"".join(raw[header.start :])
        self.start = header.end + 1
        self.line_end = "\r\n" if self._header.endswith(b"\r\n") else "\n"
        self._check_header(header, lines)
        self.quotes.expect(self._header, self.delimiter, len(self.columns))
        self._first_rows = self.quotes.hidden(LEAD + self.file.head[len(self._preamble + self._header) :])
        if self._preamble.strip() and options.skip_rows is None:
            self.notes.append(f"Took line {header.start + 1} of {self.name} as the header; --skip-rows overrides.")
        self.file.block_bytes = _block_bytes(self)

    def _check_header(self, header: TextRow, lines: list[str]) -> None:
        place = f"{self.name}, line {header.start + 1}"
        try:
            if "\0" in (self._preamble + self._header).decode():
                raise UsageError(f"{place}: this is not text. If it is, name its encoding with --encoding.")
            next(rows_of(lines, self.delimiter, header.start, strict=True))
        except UnicodeDecodeError:
            raise UsageError(f"{place}: {undecodable(self.file.encoding)}.") from None
        except csv.Error as error:
            raise UsageError(f"{place}: {malformed(error)}.") from None
        counts_up = self.columns == [str(place) for place in range(len(self.columns))]
        if header.numbers == len(self.columns) and self.options.skip_rows is None and not counts_up:
            raise UsageError(f"{place}: the first row holds only numbers. Add a header that names the columns.")

    @cached_property
    def _head_rows(self) -> list[TextRow]:
        rows = filled_rows(_lines_in(self._first_rows), self.delimiter, 0, HEAD_ROWS)
        rows = rows[: max(len(rows) - (self.options.skip_footer or 0), 0)]
        return [row for row in rows if len(row.cells) == len(self.columns)]

    def head_values(self, index: int) -> pl.Series:
        return pl.Series([self.quotes.in_cell(row.cells[index]) for row in self._head_rows], dtype=pl.String)

    def blocks(self, request: Request) -> Iterator["DelimitedBlock"]:
        skip, footer = len(self._preamble + self._header), self.options.skip_footer or 0
        for text in self.file.blocks(skip, self.quotes, footer):
            yield DelimitedBlock(self, text)

    def header_with(self, names: list[str]) -> bytes:
        added = self._more_cells([*self.partition, *names]) + self.line_end
        return self._preamble + self._header.rstrip(b"\r\n") + added.encode()

    def with_partition(self, records: pl.Series) -> pl.Series:
        return records + self._more_cells(list(self.partition.values()))

    def _more_cells(self, cells: list[str]) -> str:
        csv.writer(text := io.StringIO(), delimiter=self.delimiter).writerow(["", *cells] if cells else [])
        return text.getvalue().removesuffix("\r\n")

    def with_cells(self, records: pl.Series, added: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            [records.alias("record"), *(column.alias(str(place)) for place, column in enumerate(added))]
        )


class DelimitedBlock(RowBlock):
    def __init__(self, part: DelimitedPart, text: TextBlock) -> None:
        self.part, self.text = part, text

    def parse(self, request: Request) -> ParsedRows:
        frame, problem = self._parse_regular(self.text.led, request), self.text.problem
        if frame is None:
            frame = self._parse_tidied(request)
        if frame is None:
            cells = [row.cells for row in self._careful.rows]
            frame, problem = ParsedRows.of_cells(cells, request.columns, self._careful.problem)
        return ParsedRows(self.part.quotes.in_cells(frame), problem)

    def offset(self, row: int) -> int:
        rows = self._careful.rows
        return rows[row].start if row < len(rows) else self._careful.problem_line

    def length(self) -> int:
        return self.text.length()

    def records(self, rows: int) -> pl.Series:
        """Knowing `rows` spares the careful reading of a regular block."""
        lines = self._regular_records(self.text.led, rows)
        if lines is None and self._untidy:
            lines = self._regular_records(self._untidy.without_blank_rows(), rows)
        if lines is None:
            whole = ["".join(self._careful.lines[row.start : row.end]).removesuffix("\n") for row in self._careful.rows]
            lines = pl.Series(whole, dtype=pl.String)
        return self.part.quotes.as_written(lines.str.strip_chars_end("\r") if b"\r" in self.text.led else lines)

    def _regular_records(self, led: bytes, rows: int) -> pl.Series | None:
        if len(lines := self.text._replace(led=led).series()) == rows:
            return lines
        if rows and is_regular(led, self.part.delimiter, rows, len(self.part.columns), False):
            return pl.Series(regular_rows(led)).cast(pl.String)
        return None

    @cached_property
    def _untidy(self) -> UntidyBlock | None:
        return UntidyBlock(self.text.led, self.part.delimiter) if UntidyBlock.can_hold(self.text.led) else None

    def _parse_tidied(self, request: Request) -> pl.DataFrame | None:
        led, untidy = self.text.led, self._untidy
        if not untidy or (untidy.spans_lines and lines_are_rows(led, self.part.delimiter, len(self.part.columns))):
            return None
        return None if (tidied := untidy.tidied()) == led else self._parse_regular(tidied, request, is_tidied=True)

    def _parse_regular(self, led: bytes, request: Request, is_tidied: bool = False) -> pl.DataFrame | None:
        typed = request.numbers - request.texts
        # With a decimal comma, polars would still read the thousands point of 1.234 as a decimal one.
        if typed and not (request.decimal == "," and b"." in led):
            frame = self._scan(led, request, typed, is_tidied)
            if frame is not None and not any(column.has_nulls() for column in frame):
                return frame if self._is_regular(led, frame) else None
        frame = self._scan(led, request, frozenset(), is_tidied)
        if frame is None or not self._is_regular(led, frame) or self._may_hold_non_data(frame, request):
            return None
        return frame

    def _scan(
        self, led: bytes, request: Request, typed: frozenset[int], is_tidied: bool = False
    ) -> pl.DataFrame | None:
        rows = pl.scan_csv(
            led,
            skip_lines=1,
            has_header=False,
            separator=self.part.delimiter,
            schema={key(at): pl.Float64 if at in typed else pl.String for at in range(len(self.part.columns))},
            decimal_comma=bool(typed) and request.decimal == ",",
        )
        try:
            frame = rows.select(pl.nth(request.columns)).collect()
        except pl.exceptions.PolarsError:
            return None
        return with_quotes_shown(frame) if is_tidied else frame

    def _is_regular(self, led: bytes, frame: pl.DataFrame) -> bool:
        width = len(self.part.columns)
        last = frame.get_column(key(width - 1), default=None)
        return is_regular(led, self.part.delimiter, len(frame), width, last is not None and not last.has_nulls())

    def _may_hold_non_data(self, frame: pl.DataFrame, request: Request) -> bool:
        """Whether some row is blank, or a second header, as far as these columns show."""
        for at in request.columns:
            cell, name = pl.col(key(at)), self.part.columns[at]
            padded = (cell < "!") | cell.str.starts_with("\ufeff")
            frame = frame.filter(cell.is_null() | padded | cell.str.starts_with(name or " "))
            frame = frame.filter(cell.fill_null("").str.strip_chars(' \t\r\n\ufeff"').is_in(["", name.strip('"')]))
            if frame.is_empty():
                return False
        return True

    @cached_property
    def _careful(self) -> CarefulReading:
        return read_carefully(self.text, self.part.quotes, self.part.columns, self.part.file.encoding)


def _lines_in(led: bytes) -> list[str]:
    return list(io.StringIO(led[len(LEAD) :].decode(errors="replace"), newline="\n"))


def _block_bytes(part: DelimitedPart) -> int:
    """Polars pays for each column of each block, so a wide file is cut into larger blocks."""
    return min(max(part.file.block_bytes, len(part.columns) << 13), limits.LINE_BYTES)
