"""The points of ROC, precision-recall and calibration curves, and whether one curve encloses another."""

from collections.abc import Callable

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.ranked import RankedTally
from evalcli.engine.rows import RowTally
from evalcli.metrics.probability import CALIBRATION_BINS, calibration_bin
from evalcli.metrics.ranking import TOLERANCE

NO_POINTS = np.empty((0, 2))


def roc_points(tally: RankedTally) -> Array:
    """(fpr, recall) before and after each step. Joined by straight lines, they are the whole curve."""
    if not tally.positives[0] or not tally.negatives[0]:
        return NO_POINTS
    after_x, after_y = tally.each(lambda s: s.fp / s.negatives), tally.each(lambda s: s.tp / s.positives)
    x, y = np.ones(2 * len(after_x) + 2), np.ones(2 * len(after_x) + 2)
    x[0], x[1:-1:2], x[2:-1:2] = 0, tally.each(lambda s: (s.fp - s.tied) / s.negatives), after_x
    y[:2], y[2:-1:2], y[3::2] = 0, after_y, after_y
    moves = np.append(True, (x[1:] != x[:-1]) | (y[1:] != y[:-1]))
    return np.column_stack([x.compress(moves), y.compress(moves)])


def pr_points(tally: RankedTally) -> Array:
    """(recall, precision) at each step. A precision holds from the recall before it, which makes the area AP."""
    if not tally.positives[0]:
        return NO_POINTS
    rises = tally.each(lambda s: s.hits > 0)
    recall, precision = (
        tally.each(lambda s: s.tp / s.positives)[rises],
        tally.each(lambda s: s.tp / (s.tp + s.fp))[rises],
    )
    return np.column_stack([np.append(0, recall), np.append(precision[0], precision)])


def calibration_points(rows: RowTally) -> Array:
    """(mean probability, frequency) in each bin that has rows."""
    share, probability, frequency = (
        rows.binned(term, calibration_bin, CALIBRATION_BINS)[0]
        for term in (lambda c: np.ones(len(c.label)), lambda c: c.forecast[0], lambda c: c.forecast[1])
    )
    return np.column_stack([probability / share, frequency / share])[share > 0]


def encloses(lead: Callable[[Array, Array], Array], one: Array, other: Array) -> int | None:
    """1 if the first curve is nowhere below the second, -1 the other way, 0 if they are equal, None if they cross."""
    gaps = np.concatenate([lead(one, other), -lead(other, one)])
    above, below = bool((gaps > TOLERANCE).any()), bool((gaps < -TOLERANCE).any())
    return None if above and below else above - below


def pr_lead(one: Array, other: Array) -> Array:
    return one[1:, 1] - other[1:, 1].take(other[1:, 0].searchsorted(one[1:, 0] - TOLERANCE), mode="clip")


def roc_lead(one: Array, other: Array) -> Array:
    # Turned by 45 degrees, a ROC curve has no vertical parts, and so is a function.
    return one[:, 1] - one[:, 0] - np.interp(one.sum(1), other.sum(1), other[:, 1] - other[:, 0])
