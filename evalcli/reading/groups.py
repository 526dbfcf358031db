"""Turning key columns into group numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array, code_type, derive, each_chunk
from evalcli.reading.columns import Coded
from evalcli.text import natural_key

MISSING_GROUP = "(missing)"
_DENSE_CODES = 1 << 22


class Groups(NamedTuple):
    codes: Array
    keys: list[dict[str, str]]


def compact(codes: Array, size: int) -> tuple[Array, Array]:
    """Renumber codes below `size` without gaps, keeping their order. Also gives the codes that were in use."""
    if size > _DENSE_CODES:
        used, renumbered = np.unique(codes, return_inverse=True)
        return renumbered.astype(code_type(len(used))), used
    is_used = np.zeros(size, bool)
    each_chunk(lambda chunk: is_used.put(codes[chunk], True), len(codes))
    used = np.flatnonzero(is_used)
    return derive((is_used.cumsum() - 1).astype(code_type(len(used))).take, codes), used


def by_name(column: Coded) -> Array:
    """Codes from 0 in the order of the names' bytes."""
    ranks = (column.names.rank("dense") - 1).to_numpy()
    return compact(column.recode(ranks), len(ranks))[0]


def cross(columns: Sequence[tuple[str, Coded]]) -> Groups:
    """A group for each combination of values that occurs, in natural order."""
    groups: Groups | None = None
    for title, column in columns:
        spellings = column.names.replace("", MISSING_GROUP).to_list()
        names = sorted(set(spellings), key=lambda name: (name == MISSING_GROUP, natural_key(name)))
        places = {name: place for place, name in enumerate(names)}
        codes = column.recode(np.array([places[name] for name in spellings], code_type(len(names))))
        keys, width = groups.keys if groups else [{}], len(names)
        if groups:
            codes = derive(
                lambda outer, inner, width=width: outer.astype(np.int64) * width + inner, groups.codes, codes
            )
        codes, used = compact(codes, len(keys) * width)
        groups = Groups(codes, [keys[code // width] | {title: names[code % width]} for code in used.tolist()])
    assert groups is not None
    return groups


def first_repeat(ids: pl.Series) -> int | None:
    """The first row whose id an earlier row has. Empty ids are passed over."""
    hashes = np.sort(ids.hash().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return None
    repeats = (~ids.is_first_distinct() & (ids != "")).arg_true()
    return repeats[0] if len(repeats) else None
