"""Cells that hold a set of tags: a list, or text with a delimiter."""

import polars as pl

from evalcli.formats.cells import as_cell, decoded, nested_value

_LIST = pl.List(pl.String)
# It stands alone in the list of a cell that is no list of tags.
NO_LIST = "\ufdd2"


def tag_lists(cells: pl.Series, delimiter: str | None) -> pl.Series:
    """Null for a missing value. Among delimited text there is none, since an empty cell has no tags."""
    lists = _as_lists(cells, delimiter)
    return lists.list.drop_nulls() if lists.explode(empty_as_null=False, keep_nulls=False).has_nulls() else lists


def _as_lists(cells: pl.Series, delimiter: str | None) -> pl.Series:
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
        return cells.cast(_LIST)
    if cells.dtype.is_nested():
        return pl.Series([[NO_LIST]], dtype=_LIST).new_from_index(0, len(cells))
    text = cells.cast(pl.String).fill_null("").str.strip_chars()
    if delimiter:
        return text.str.split(delimiter)
    if (text.str.starts_with("[") | (text == "")).all() and (lists := decoded(text, _LIST)) is not None:
        return lists
    distinct = text.unique()
    return pl.Series(list(map(_spelled, distinct)), dtype=_LIST).gather(text.cast(pl.Enum(distinct)).to_physical())


def _spelled(cell: str) -> list[str] | None:
    if cell in ("", "set()"):
        return [] if cell else None
    value = nested_value(cell)
    if not isinstance(value, list) or any(isinstance(it, list | dict) for it in value):
        return [NO_LIST]
    return list(map(as_cell, value))
