"""Checks on the values of columns that have been read. Each adds a fault, so that the earliest can be reported."""

from collections.abc import Callable

import numpy as np

from evalcli.arrays import Array, derive, first_row, total
from evalcli.reading import totals
from evalcli.reading.columns import Columns
from evalcli.reading.table import Fault
from evalcli.text import PLAIN_NUMBER, shortest

_LOGITS = "If the scores are log-odds, say so with --logits"
_FEWEST_ROWS_ABOVE_TOTALS = 4
_FEWEST_CLASS_ROWS_ABOVE_TOTALS = 12


def check_numbers(read: Columns, index: int, is_bad: Callable[[Array], Array], problem: str) -> None:
    values = read.numbers[index]
    if (row := first_row(is_bad, values)) is not None:
        read.faults.append(Fault(row, index, f"{shortest(values[row])} {problem}"))


def check_weights(read: Columns, index: int) -> None:
    check_numbers(read, index, lambda values: values < 0, "is a negative weight")


def check_counts(read: Columns, index: int) -> None:
    problem = "is no count, which is a whole number from 0 up. For fractions, use --weight"
    check_numbers(read, index, lambda values: (values < 0) | (np.floor(values) < values), problem)


def improbable_score(score: Array, index: int) -> Fault | None:
    row = first_row(lambda values: (values < 0) | (values > 1), score)
    return None if row is None else Fault(row, index, f"{shortest(score[row])} is not a probability. {_LOGITS}")


def improbable_row(proba: Array, columns: tuple[int, ...]) -> Fault | None:
    row = first_row(lambda rows: ((rows < 0) | (rows > 1)).any(1) | _misses_one(rows), proba)
    if row is None:
        return None
    if outside := improbable_score(proba[row], 0):
        return outside._replace(row=row, column=columns[outside.row])
    problem = (
        f"the class probabilities sum to {proba[row].sum():.6g}, not 1. If a class's column is left out, see --proba"
    )
    return Fault(row, None, problem)


def _misses_one(rows: Array) -> Array:
    """Beyond what half-precision floats, or rounding each value to two or three decimals, can explain."""
    gap = np.abs(rows.sum(1) - 1)
    misses = gap > 0.005
    for decimals in (2, 3):
        suspects = np.flatnonzero(misses & (gap <= min(0.5 * 10.0**-decimals * rows.shape[1], 0.1) + 1e-9))
        misses[suspects] = (np.abs(rows[suspects] - rows[suspects].round(decimals)) > 1e-9).any(1)
    return misses


def check_unmarked_totals(read: Columns, indices: list[int]) -> None:
    """A last row that is the sum of all others, in the truth and in the prediction alike."""
    if len(indices) > 1 and not read.faults and all(_ends_in_sum(read, index) for index in indices):
        read.faults.append(Fault(read.rows - 1, None, f"this row is the sum of the rows above it. {totals.ADVICE}"))


def _ends_in_sum(read: Columns, index: int) -> bool:
    if index in read.numbers:
        values, fewest = read.numbers[index], _FEWEST_ROWS_ABOVE_TOTALS
    else:
        column, fewest = read.coded[index], _FEWEST_CLASS_ROWS_ABOVE_TOTALS
        lookup = np.array([float(name) if PLAIN_NUMBER.fullmatch(name) else np.nan for name in column.names])
        if read.rows <= fewest or not abs(lookup[column.codes[-1]]) > 1:
            return False
        values = derive(lookup.take, column.codes)
    return read.rows > fewest and values[-1] != 0 and bool(np.isclose(total(values[:-1]), values[-1], 1e-4, 0))
