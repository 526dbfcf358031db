"""Choosing a table's decimal mark from the cells of the columns in use."""

from collections.abc import Iterator
from itertools import chain

from evalcli.reading.numbers import decimal_evidence
from evalcli.reading.parts import Request, key
from evalcli.reading.table import Fault, Table
from evalcli.text import quoted


def decimal_mark(table: Table, columns: list[int]) -> str | None:
    """None if the first rows show no mark at all."""
    mark, undecided = decimal_evidence(chain.from_iterable(map(table.head, columns)))
    # Files with semicolons come from places where 1.234 is often a thousand and more.
    semicolons = table.parts[0].delimiter == ";"
    if mark or not columns or not (semicolons or "," in (undecided or "")):
        return mark or ("." if undecided else None)
    first_undecided = None
    for row, column, cell in _marked_cells(table, columns):
        mark, undecided = decimal_evidence([cell])
        if mark:
            return mark
        if undecided and (semicolons or "," in cell) and (first_undecided is None or row < first_undecided.row):
            problem = f"{quoted(cell)} could be a fraction or thousands. Give --decimal '.' or --decimal ','"
            first_undecided = Fault(row, column, problem)
    if first_undecided:
        raise table.error(first_undecided)
    return None


def _marked_cells(table: Table, columns: list[int]) -> Iterator[tuple[int, int, str]]:
    request, start = Request(texts=frozenset(columns)), 0
    for frame, problem in table.scan(lambda piece: piece.parse(request), request.columns):
        for column in columns:
            cells = frame[key(column)].str.strip_chars()
            rows = (cells.str.contains("[.,]") & cells.is_first_distinct()).arg_true()
            yield from ((start + row, column, cell) for row, cell in zip(rows, cells.gather(rows), strict=True))
        if problem:
            return
        start += len(frame)
