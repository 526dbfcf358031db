"""Spotting a totals row, so that it never becomes a class or a data point."""

import re
from collections import Counter

from evalcli.formats.dialect import TextRow

ADVICE = "Remove it, or leave it out with --skip-footer 1 if it is last. If it is data, say so with --skip-footer 0"

_STEMS = ("total", "sum", "mean", "average", "avg", "gesamt", "合计", "总计", "合計")
_WORD = re.compile(rf"(?:grand |sub-? ?)?(?:{'|'.join(_STEMS)})(?:s|me)? ?:?", re.IGNORECASE)
_ENDS_CELL = re.compile(rb'(?:%b)(?:s|me)? ?:? ?["\r\n,;\t|]' % "|".join(_STEMS).encode())


def may_hold_totals(data: bytes) -> bool:
    lower = data.lower()
    return any(stem.encode() in lower for stem in _STEMS) and bool(_ENDS_CELL.search(lower))


def find_totals(rows: list[TextRow], ends_file: bool) -> tuple[int, str] | None:
    """The first row that a word such as 'Total' marks, where that word is no ordinary value of its column."""
    marked = [
        (place, column)
        for place, row in enumerate(rows)
        for column, cell in enumerate(row.cells)
        if len(cell) < 20 and _WORD.fullmatch(cell.strip())
    ]
    marks_in = Counter(column for _, column in marked)
    numbers_in = {column: sum(row.cells[column].strip()[:1].isdigit() for row in rows) for column in marks_in}
    for place, column in marked:
        word = rows[place].cells[column].strip()
        others = len(rows) - marks_in[column]
        among_numbers = numbers_in[column] == others > marks_in[column]
        is_last = ends_file and place == len(rows) - 1
        has_numbers = rows[place].numbers > 0
        stands_alone = marks_in[column] == 1 and has_numbers and (is_last or (column == 0 and "total" in word.lower()))
        if place > 1 and (among_numbers or stands_alone):
            return place, word
    return None
