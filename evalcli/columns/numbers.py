"""Numbers as people write them: decimal commas, thousands marks, percent and currency signs."""

import math
import re
from collections.abc import Iterable

import polars as pl

from evalcli.arrays import Array
from evalcli.columns.spellings import wrapping_of
from evalcli.formats.nested import MISFIT
from evalcli.formats.table import InputTable
from evalcli.text import MISSING_WORDS, quoted

_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_SPACERS = "['’ ]"
_NUMBER_LIKE = re.compile(r"[-+−(]?[$€£¥]?[-−]?(?P<digits>[.,]?\d[\d.,'’\s]*?)(?:[eE][-+]?\d+)?\s?[%$€£)]?")


def looks_numeric(text: str) -> bool:
    return len(text) < 400 and bool(_NUMBER_LIKE.fullmatch(text))


def has_fraction(text: str) -> bool:
    """For text that looks numeric. 1,234 may have one."""
    try:
        return not float(text.replace(",", ".")).is_integer()
    except ValueError:
        return True


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The decimal mark that the first telling cell shows; failing that, a cell such as 1,234 that cannot tell."""
    undecided = None
    for cell in cells:
        match = _NUMBER_LIKE.fullmatch(cell) if len(cell) < 400 else None
        marks = re.findall("[.,]", match["digits"]) if match else []
        if not match or not marks:
            continue
        if _EITHER_WAY.fullmatch(match["digits"]) and "e" not in cell.lower():
            undecided = cell if undecided is None or "," in cell else undecided
        elif marks.count(marks[-1]) == 1:
            return marks[-1], None
        elif re.fullmatch(r"\d{1,3}(?:[.,]\d{3})+", match["digits"]):
            return ("." if marks[-1] == "," else ","), None
    return None, undecided


def to_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Null where a cell is no number. With no known decimal mark, a point is one and a comma is refused."""
    plain = cells
    if decimal == ",":
        plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    numbers = plain.str.strip_chars().cast(pl.Float64, strict=False)
    odd = (numbers.is_null() & cells.is_not_null()).arg_true()
    return numbers.scatter(odd, _tidied(cells.gather(odd), decimal).cast(pl.Float64, strict=False))


def _tidied(cells: pl.Series, decimal: str | None) -> pl.Series:
    point = r"\." if decimal != "," else ","
    spacer = {".": f",|{_SPACERS}", ",": rf"\.|{_SPACERS}", None: _SPACERS}[decimal]
    cell = pl.col("cell")
    signs_tidied = (
        cell.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace_all("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace(r"^([-+]?)\p{Sc} ?| ?\p{Sc}$", "$1")
        .str.replace(" ?%$", "e-2")
    )
    grouped = cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}(?:(?:{spacer})\d{{3}})+(?:{point}\d*)?(?:e-2)?$")
    ungrouped = pl.when(grouped).then(cell.str.replace_all(spacer, "")).otherwise(cell)
    pointed = cell.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True) if decimal == "," else cell
    return cells.to_frame("cell").select(cell=signs_tidied).select(cell=ungrouped).select(pointed).to_series()


def head_numbers(table: InputTable, index: int) -> Array:
    cells = [cell.strip() for cell in table.head_cells(index)]
    return to_numbers(pl.Series(cells, dtype=pl.String), decimal_evidence(cells)[0]).to_numpy()


def are_missing_words(cells: pl.Series) -> pl.Series:
    return cells.fill_null("").str.strip_chars().str.to_lowercase().is_in(list(MISSING_WORDS))


def checked_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Null for a cell that is missing or not finite, and NaN for a word."""
    is_text = cells.dtype == pl.String
    numbers = to_numbers(cells, decimal) if is_text else cells
    finite = numbers if math.isfinite(numbers.sum()) else numbers.set(~numbers.is_finite().fill_null(False), None)
    if is_text and numbers.null_count() > cells.null_count():
        return finite.set(numbers.is_null() & ~are_missing_words(cells), math.nan)
    return finite


def not_a_number(decimal: str | None, cell: str) -> str:
    if cell.startswith(MISFIT):
        return cell.removeprefix(MISFIT)
    if cause := wrapping_of(cell):
        return f"{quoted(cell)} is {cause}"
    if looks_numeric(cell):
        return f"{quoted(cell)} is not a number if {decimal or '.'!r} is the decimal mark, which --decimal can change"
    return f"{quoted(cell)} is not a number"
