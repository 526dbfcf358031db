"""Rows of one patient or user on both sides of a split make the test too easy, so a repeated id must be explained."""

from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.column import Column
from evalcli.columns.join import first_repeat
from evalcli.options.shared import Scheme
from evalcli.text import quoted


def leaves_repeats_open(scheme: Scheme) -> bool:
    return not (scheme.group or scheme.no_group or scheme.time)


def refuse_repeats(rows: CheckedRows, ids: Column, mend: str, *fix: str) -> None:
    cells = rows.series(ids.expr)
    if (place := first_repeat(cells)) is not None:
        row = rows.series(source_row(ids.table))[place]
        raise ids.fault(row, f"{quoted(cells[place])} is repeated. {mend}", *fix).error()
