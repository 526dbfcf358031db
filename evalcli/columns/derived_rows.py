"""Whether a row's numbers are the sum or the mean of other rows. Rows run down a matrix, with NaN for no number."""

import numpy as np

from evalcli.arrays import Array

_ROUNDED_SUM = 0.005
_EXACT_SUM = 1e-4
_UNITS = 10.0 ** -np.arange(10)
_RARE = 0.02
_FINE_STEPS = 300
_CONVINCING_SUBTOTALS = 4


def summarises(row: Array, others: Array, is_called_mean: bool) -> bool:
    """For a row that a word marks: its sums and means may be rounded, and it may have a few other numbers."""
    counts, totals = np.isfinite(others).sum(0), np.nansum(others, 0)
    means = totals / counts
    spread = np.sqrt(np.nansum((others - means) ** 2, 0) / counts)
    is_judged = np.isfinite(row) & (counts > 0) & ~((spread == 0) & (row == means))
    is_sum = _is_sum(row, totals, _terms(others).sum(0), _ROUNDED_SUM, fewest=2)
    is_mean = (counts > 2) & (np.abs(row - means) <= 0.51 * _unit(row[None]))
    agreeing = np.count_nonzero(is_judged & (is_sum | is_mean))
    if is_sum.any() and not is_called_mean:
        return bool(2 * agreeing >= is_judged.sum())
    # Among coarse numbers, an ordinary row often equals the rounded mean.
    width = np.maximum(2 * np.abs(row - means), _unit(np.vstack([others[:1000], row])))
    chance = np.prod(np.minimum(width / (2.5 * spread), 1), where=is_judged & is_mean)
    return bool(2 * agreeing > is_judged.sum() and chance < _RARE)


def unmarked_total(numbers: Array) -> int | None:
    """With no word to go by, a row must be the exact sum of all on one side of it, in two columns or more. And it
    must end the table, but for an average or so, or else more such sums must follow, up to the end."""
    if (found := _total_below(numbers)) is not None:
        return found
    found = _total_below(numbers[::-1])
    return None if found is None else len(numbers) - 1 - found


def _total_below(numbers: Array) -> int | None:
    sums: list[int] = []
    while len(sums) < _CONVINCING_SUBTOTALS:
        start = sums[-1] + 1 if sums else 0
        if (found := _first_running_sum(numbers[start:])) is None:
            return None
        sums.append(start + found)
        if sums[-1] >= max(len(numbers) - 3, 4):
            break
    return sums[0]


def _first_running_sum(numbers: Array) -> int | None:
    matches = np.zeros(max(len(numbers) - 1, 0), np.uint8)
    for column in numbers.T:
        is_sum = _is_sum(column[1:], np.nancumsum(column[:-1]), _terms(column[:-1]).cumsum(), _EXACT_SUM, fewest=3)
        if is_sum.any() and _is_coarse(column):
            # A running sum of coarse numbers of both signs often meets an ordinary value.
            is_sum &= np.abs(column[1:]) > np.fmax.accumulate(np.abs(column[:-1]))
        matches += is_sum
    found = np.flatnonzero((matches >= 2) & (2 * matches >= _terms(numbers[1:]).sum(1)))
    return int(found[0]) + 1 if len(found) else None


def _is_coarse(column: Array) -> bool:
    return bool(np.nanmedian(np.abs(column[:1000])) < _FINE_STEPS * _unit(column[:1000, None]))


def _is_sum(values: Array, totals: Array, terms: Array, tolerance: float, fewest: int) -> Array:
    return (terms >= fewest) & (totals != 0) & (np.abs(values - totals) <= tolerance * np.abs(totals))


def _terms(numbers: Array) -> Array:
    return np.isfinite(numbers) & (numbers != 0)


def _unit(numbers: Array) -> Array:
    """For each column, the value of the last decimal that its numbers need."""
    steps = np.nan_to_num(numbers)[..., None] / _UNITS
    fits = (np.abs(steps - steps.round()) < 1e-6).all(0)
    return np.where(fits.any(-1), _UNITS[fits.argmax(-1)], _UNITS[-1])
