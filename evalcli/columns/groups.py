"""Turning key columns into group numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import code_type
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.spellings import loosely, refuse_near_twins
from evalcli.options.conditions import MISSING
from evalcli.text import natural_key, quoted


class Levels(NamedTuple):
    codes: pl.Expr
    names: Sequence[tuple[str, ...]]  # for each code, its name in each of the columns that were crossed
    are_all_used: bool = False


def matched_keys(column: Column, names: pl.Series, match: str | None) -> pl.Series:
    """A key column's names under --match, which asks of Oslo and OSLO what it asks of classes."""
    if column.kind is not Kind.KEYS or match == "exact":
        return names
    # There may be millions, so only those that a rougher key takes for equal are looked at.
    suspects = sorted(set(names.filter(_roughly(names).is_duplicated())), key=natural_key)
    if match is None:
        refuse_near_twins(suspects, f"value of {quoted(column.name)}")
        return names
    first = {loosely(name): name for name in reversed(suspects)}
    return names.replace(suspects, [first[loosely(name)] for name in suspects]) if suspects else names


def _roughly(names: pl.Series) -> pl.Series:
    numbers = names.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers
    return numbers.hash().zip_with(numbers.is_not_null(), names.str.to_lowercase().hash())


def levels_of(rows: CheckedRows, column: Column) -> Levels:
    return named_levels(rows.names[column], column)._replace(are_all_used=rows.has_every_name)


def named_levels(names_by_code: pl.Series, column: Column) -> Levels:
    """In natural order, with empty cells last."""
    spellings = names_by_code.replace("", MISSING).to_list()
    names = sorted(set(spellings) - {MISSING}, key=natural_key) + ([MISSING] if MISSING in spellings else [])
    places = {name: place for place, name in enumerate(names)}
    lookup = np.array([places[name] for name in spellings], code_type(len(names)))
    return Levels(looked_up(lookup, column.expr), [(name,) for name in names])


def cross(rows: CheckedRows, layers: Sequence[Levels]) -> Levels:
    """A level for each combination that occurs."""
    if len(layers) == 1 and layers[0].are_all_used:
        return layers[0]
    crossed = Levels(pl.lit(0), [()])
    for layer in layers:
        width = len(layer.names)
        codes = layer.codes if len(crossed.names) == 1 else crossed.codes.cast(pl.Int64) * width + layer.codes
        codes, used = _without_gaps(rows, codes)
        crossed = Levels(codes, [crossed.names[code // width] + layer.names[code % width] for code in used])
    return crossed


def by_name(rows: CheckedRows, column: Column) -> pl.Expr:
    """Codes from 0 in the order of the names' bytes."""
    codes = looked_up(rows.names[column].rank("dense") - 1, column.expr)
    return codes if rows.has_every_name else _without_gaps(rows, codes)[0]


def _without_gaps(rows: CheckedRows, codes: pl.Expr) -> tuple[pl.Expr, list[int]]:
    """Renumber the codes from 0, keeping their order. Also gives those that were in use."""
    used = rows.series(codes.unique().sort())
    renumbered = pl.Series(np.arange(len(used), dtype=code_type(len(used))))
    if used[-1] == len(used) - 1:
        return codes.cast(renumbered.dtype), used.to_list()
    return codes.replace_strict(used, renumbered, return_dtype=renumbered.dtype), used.to_list()
