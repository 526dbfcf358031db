"""Some of a table's rows in another order, as a new file."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalcli.errors import UsageError
from evalcli.formats.cells import as_cell
from evalcli.formats.frames import explained
from evalcli.formats.part import Request, key
from evalcli.formats.table import InputTable
from evalcli.text import FORMULA_STARTS, PLAIN_NUMBER

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"-o writes the rows, so {path} must end in one of {' '.join(_SUFFIXES)}. See also --report.")


def stored_rows(table: InputTable, columns: Sequence[int], rows: pl.Series) -> list[pl.Series]:
    """As they are stored, which for a text file is as text."""
    request = Request(shapes=dict.fromkeys(columns, pl.String()))
    frame = pl.concat(table.scan(lambda block: block.parse(request).frame, request), how="vertical_relaxed")
    return [frame[key(at)].gather(rows).alias(table.columns[at]) for at in columns]


def write_rows(columns: list[pl.Series], path: Path, suffix: str) -> None:
    """Of columns with one name, the last keeps it."""
    named: dict[str, pl.Series] = {}
    for column in reversed(columns):
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    frame = pl.DataFrame(dict(reversed(named.items())))
    with explained("Cannot write the rows"):
        if suffix == ".parquet":
            frame.write_parquet(path)
        elif suffix == ".jsonl":
            frame.write_ndjson(path)
        else:
            names = _as_text(pl.Series(frame.columns))
            cells = pl.DataFrame([_as_text(column).alias(name) for column, name in zip(frame, names, strict=True)])
            cells.write_csv(path, separator="\t" if suffix == ".tsv" else ",")


def _as_text(column: pl.Series) -> pl.Series:
    """A spreadsheet would run a cell that looks like a formula."""
    if column.dtype.is_nested():
        return pl.Series(list(map(as_cell, column.to_list())), dtype=pl.String)
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return column
    text = column.cast(pl.String)
    trimmed = text.str.strip_chars()
    is_formula = trimmed.str.head(1).is_in(FORMULA_STARTS) & ~trimmed.str.contains(f"^{PLAIN_NUMBER.pattern}$")
    return ("'" + text).zip_with(is_formula.fill_null(False), text) if is_formula.any() else text
