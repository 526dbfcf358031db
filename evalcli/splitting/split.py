"""The one shape of every scheme's result: columns that say what each row does in each round."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from evalcli.arrays import Array, map_chunks

UNUSED, TRAIN, VALIDATION, TEST = range(4)
ROLE_NAMES = ("", "train", "validation", "test")
SIDES = ROLE_NAMES[1:]


class Round(NamedTuple):
    name: str
    repeat: int
    fold: int
    column: Array
    kind: str

    def counts(self, side: str) -> Array:
        """How often each row is on that side."""
        if self.kind == "split":
            return self.column == ROLE_NAMES.index(side)
        if side == "validation":
            return np.zeros(len(self.column), bool)
        if self.kind == "draws":
            return self.column if side == "train" else self.column == 0
        return self.column != self.fold if side == "train" else self.column == self.fold

    def rows(self, side: str) -> Array:
        return np.repeat(np.arange(len(self.column)), self.counts(side))


@dataclass(frozen=True)
class Split:
    """A "fold" column holds the round that tests a row, a "split" column its role, and "draws" how often it trains."""

    kind: Literal["fold", "split", "draws"]
    columns: list[Array]
    folds: int = 1  # rounds in each column
    is_one_repeat: bool = False  # the columns are the folds of one repeat, as for time windows

    def rounds(self) -> Iterator[Round]:
        for place, column in enumerate(self.columns, start=1):
            for fold in range(1, self.folds + 1):
                if self.is_one_repeat:
                    yield Round(str(place), 1, place, column, self.kind)
                else:
                    yield Round(self._name(place, fold), place, fold, column, self.kind)

    def _name(self, repeat: int, fold: int) -> str:
        if self.folds == 1:
            return str(repeat)
        return str(fold) if len(self.columns) == 1 else f"{repeat}-{fold}"

    def sizes(self, strata: Array | None, count: int) -> Array:
        """Rows by round, side and stratum."""
        return np.concatenate([self._sizes_in(_crosstab(column, strata, count)) for column in self.columns])

    def _sizes_in(self, by_code: Array) -> Array:
        if self.kind == "split":
            return by_code[None, TRAIN : TEST + 1]
        if self.kind == "draws":
            return np.stack([np.arange(len(by_code)) @ by_code, 0 * by_code[0], by_code[0]])[None]
        tested = by_code[1 : self.folds + 1]
        return np.stack([tested.sum(0) - tested, 0 * tested, tested], axis=1)


def _crosstab(column: Array, strata: Array | None, count: int) -> Array:
    codes = max(int(column.max()), TEST) + 1

    def of_chunk(rows: slice) -> Array:
        cells = column[rows] if strata is None else column[rows].astype(np.intp) * count + strata[rows]
        return np.bincount(cells, minlength=codes * count)

    return np.asarray(sum(map_chunks(of_chunk, len(column)))).reshape(codes, count)
