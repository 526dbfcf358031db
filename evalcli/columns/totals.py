"""Finding a totals row, so that it never becomes a class or a data point.

Arithmetic is the evidence, and a word such as Total only says where to look. The first rows are always searched, and a
longer table is read again only if one of its ends gives cause.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.derived_rows import summarises, unmarked_total
from evalcli.columns.numbers import decimal_evidence, looks_numeric, to_numbers
from evalcli.formats.frames import plain_cells
from evalcli.formats.part import Request, key
from evalcli.formats.table import Fault, InputTable
from evalcli.text import quoted

_ADVICE = "Remove it, or leave it out with --skip-footer 1 if it is last. If it is data, say so with --skip-footer 0"
_SUMS = "totals?|totale|totaal|sums?|summ[ae]|gesamt|gesamtergebnis|gesamtsumme|итого|合计|总计|小计|合計"
_MEANS = "mean|average|avg|mittelwert|moyenne|promedio|平均"
_WORDS = f"{_SUMS}|ergebnis|{_MEANS}|all|overall"
# In lower case, at either end of a short cell.
_MARK = f"^(?:grand |sub-? ?)?({_WORDS})(?:[ :]|$)|[ _]({_WORDS}) ?:?$"
_LONGEST_MARK = 40
_FIRST_COLUMNS, _USED_COLUMNS = 20, 10
_JUDGED_MARKS = 30
_ORDINARY_TIMES = 4
_END_ROWS, _NEAR_END_ROWS = 3, 50
_TOWERING = 20


class _Cells(NamedTuple):
    """Some columns of a table, as far as totals show in them."""

    numbers: Array
    keys: Array  # for each text cell, a hash of what it holds beside a mark; 0 if nothing
    marks: pl.DataFrame  # row, word, and the cell as written


def find_totals(rows: CheckedRows, used: list[Column]) -> Fault | None:
    table = rows.tables[0]
    places = sorted({*range(table.width)[:_FIRST_COLUMNS], *(it.place for it in used[:_USED_COLUMNS])})
    heads = {at: cells for at in places if (cells := plain_cells(table.first_values(at)))}
    if not heads:
        return None
    numeric = [at for at, cells in heads.items() if _are_numbers(cells)]
    decimals = {at: table.decimal or decimal_evidence(heads[at][:50])[0] for at in numeric}
    head = pl.DataFrame({key(at): cells for at, cells in heads.items()})
    first = _joined([_converted(head, decimals)])
    fault = _first_total(table, first) or _word_among_numbers(table, head, first)
    if fault or table.rows <= len(head) or not (_has_marked_end(table, first) or _ends_in_sum(rows, used)):
        return fault
    request = Request(texts=frozenset(heads))
    blocks = table.scan(lambda block: _converted(block.parse(request).frame, decimals), request)
    return _first_total(table, _joined(list(blocks)))


def _are_numbers(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells[:40] if cell.strip()]
    return 2 * sum(map(looks_numeric, filled)) > len(filled)


def _converted(cells: pl.DataFrame, decimal_marks: dict[int, str | None]) -> _Cells:
    numeric = {key(at): to_numbers(cells[key(at)], mark) for at, mark in decimal_marks.items()}
    keys, marks = [], [pl.DataFrame(schema={"row": pl.UInt32, "word": pl.String, "cell": pl.String})]
    for column in cells:
        if column.name in numeric and not numeric[column.name].has_nulls():
            continue
        text = column.fill_null("").str.strip_chars()
        short = text.set(text.str.len_bytes() > _LONGEST_MARK, "").str.to_lowercase()
        if len(marked := short.str.contains(_MARK).arg_true()):
            words = short[marked].str.extract(f"({_WORDS})").str.strip_suffix("s")
            marks.append(pl.DataFrame({"row": marked, "word": words, "cell": text[marked]}))
            short = short.str.replace(_MARK, "").str.strip_chars()
        if column.name not in numeric:
            keys.append(short.hash().to_numpy() * (short != "").to_numpy())
    numbers = [values.to_numpy() for values in numeric.values()]
    return _Cells(_matrix(numbers, len(cells), np.float64), _matrix(keys, len(cells), np.uint64), pl.concat(marks))


def _matrix(columns: list[Array], rows: int, kind: type) -> Array:
    return np.array(columns, kind).reshape(len(columns), rows).T


def _joined(blocks: list[_Cells]) -> _Cells:
    starts = np.cumsum([0, *(len(it.numbers) for it in blocks)]).tolist()
    marks = pl.concat(it.marks.with_columns(pl.col("row") + start) for it, start in zip(blocks, starts, strict=False))
    numbers = np.vstack([it.numbers for it in blocks])
    counts_the_rows = (np.diff(numbers, axis=0) == 1).all(0)
    return _Cells(numbers[:, ~counts_the_rows], np.vstack([it.keys for it in blocks]), marks.sort("row"))


def _first_total(table: InputTable, cells: _Cells) -> Fault | None:
    faults = []
    for word in cells.marks["word"].unique().sort():
        marks = cells.marks.filter(word=word)
        if (row := _first_summary(cells, word, marks["row"].unique().sort().to_numpy())) is not None:
            cell = quoted(marks.filter(row=row)["cell"][0])
            problem = f"{cell} marks a totals row, whose numbers are the sum or mean of other rows. {_ADVICE}"
            faults.append(Fault(table, row, None, problem))
    if not faults and (row := unmarked_total(cells.numbers)) is not None:
        faults.append(Fault(table, row, None, f"this row is the sum of other rows. {_ADVICE}"))
    return min(faults, key=lambda fault: fault.row, default=None)


def _first_summary(cells: _Cells, word: str, marked: Array) -> int | None:
    """A word is an ordinary value unless at least half of its rows summarise others."""
    numbers, every_mark = cells.numbers, cells.marks["row"].unique().sort().to_numpy()
    # The subtotal of a single row proves nothing either way.
    judged = [row for row in marked[:_JUDGED_MARKS].tolist() if not row or (numbers[row] != numbers[row - 1]).any()]
    found = []
    for row in judged:
        others = chain(_could_summarise(cells, row, every_mark), _could_summarise(cells, row, marked))
        if any(summarises(numbers[row], it, word in _MEANS.split("|")) for it in others):
            found.append(row)
    return found[0] if found and 2 * len(found) >= len(judged) else None


def _could_summarise(cells: _Cells, row: int, marked: Array) -> Iterator[Array]:
    """The unmarked rows just above, just below, with the same other words, and anywhere."""
    place = int(np.searchsorted(marked, row))
    yield cells.numbers[marked[place - 1] + 1 if place else 0 : row]
    yield cells.numbers[row + 1 : marked[place + 1] if place + 1 < len(marked) else None]
    is_plain = np.ones(len(cells.numbers), bool)
    is_plain[marked] = False
    own = cells.keys[row]
    yield cells.numbers[is_plain & ((cells.keys == own) | (own == 0)).all(1)]
    yield cells.numbers[is_plain]


def _word_among_numbers(table: InputTable, head: pl.DataFrame, cells: _Cells) -> Fault | None:
    """Total in a column of row numbers or dates is no data, even if its sums are out of date."""
    for row, word, cell in cells.marks.head(_END_ROWS).iter_rows():
        if re.fullmatch(_SUMS, word) and any(_is_only_word(column, cell) for column in head):
            return Fault(table, row, None, f"{quoted(cell)} marks what looks like a totals row. {_ADVICE}")
    return None


def _is_only_word(column: pl.Series, cell: str) -> bool:
    others = column.filter(column.str.strip_chars() != cell)
    return len(others) == len(column) - 1 > 1 and others.str.contains(r"^\s*\d").all()


def _has_marked_end(table: InputTable, first: _Cells) -> bool:
    words = set(first.marks.filter(pl.col("row") < _END_ROWS)["word"])
    for part in table.parts:
        for cell in re.split(r'[,;|\t"\n]', part.last_lines(_END_ROWS).lower()):
            if len(cell) <= _LONGEST_MARK and (mark := re.search(_MARK, cell.strip())):
                words.add((mark[1] or mark[2]).removesuffix("s"))
    return any((first.marks["word"] == word).sum() < _ORDINARY_TIMES for word in words)


def _ends_in_sum(rows: CheckedRows, used: list[Column]) -> bool:
    """Whether a value at either end towers over those near it, or is half of its column's sum, or a third, as beside
    subtotals."""
    values = next((it.expr for it in used if it.kind is Kind.NUMBERS), None)
    if values is None and (classes := [it for it in used if it.kind is Kind.CLASSES]):
        numbers = rows.names[classes[0]].cast(pl.Float64, strict=False)
        values = looked_up(numbers, classes[0].expr) if (numbers > 1).any() else None
    if values is None:
        return False
    near = pl.concat([rows.frame.head(_NEAR_END_ROWS), rows.frame.tail(_NEAR_END_ROWS)]).select(values).collect()
    sizes = np.nan_to_num(near.to_numpy(), posinf=0, neginf=0)
    ends, others = np.vstack([sizes[:_END_ROWS], sizes[-_END_ROWS:]]), sizes[_END_ROWS:-_END_ROWS]
    if np.abs(ends).max() > _TOWERING * np.abs(others).max(initial=1):
        return True
    total = rows.value((values * rows.repeats if rows.has_repeats else values).sum())
    return bool(total) and bool(np.isclose(ends * [2, 3], total, rtol=0.01, atol=0).any())
