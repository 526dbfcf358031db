"""The points of the curves that come from a ranking, and whether one curve encloses another."""

from collections.abc import Callable

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.ranked import RankedTally
from evalcli.metrics.ranking import TOLERANCE
from evalcli.metrics.tallies import Steps

NO_POINTS = np.empty((0, 2))
_FEW_POINTS = 2000


def roc_points(tally: RankedTally) -> Array:
    if not tally.negatives[0]:
        return NO_POINTS
    return _recall_against(tally, lambda s: (s.fp - s.tied) / s.negatives, lambda s: s.fp / s.negatives)


def gain_points(tally: RankedTally) -> Array:
    total = tally.positives + tally.negatives
    return _recall_against(tally, lambda s: (s.tp - s.hits + s.fp - s.tied) / total, lambda s: (s.tp + s.fp) / total)


def _recall_against(tally: RankedTally, before: Callable[[Steps], Array], after: Callable[[Steps], Array]) -> Array:
    """A point before and after each step. Joined by straight lines, they are the whole curve."""
    if not tally.positives[0]:
        return NO_POINTS
    after_x, after_y = tally.each(after), tally.each(lambda s: s.tp / s.positives)
    x, y = np.ones(2 * len(after_x) + 2), np.ones(2 * len(after_x) + 2)
    x[0], x[1:-1:2], x[2:-1:2] = 0, tally.each(before), after_x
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


def cost_points(tally: RankedTally) -> Array:
    """A threshold costs fpr (1 - x) + fnr x. The lowest lines are those of the corners of the ROC curve's hull."""
    if not tally.positives[0] or not tally.negatives[0]:
        return NO_POINTS
    rates = (tally.each(lambda s: s.fp / s.negatives), tally.each(lambda s: s.tp / s.positives))
    fpr, tpr = _hull(*(np.concatenate([[0], it, [1]]) for it in rates))
    x = np.diff(fpr) / (np.diff(fpr) + np.diff(tpr))
    is_inside = (x > 0) & (x < 1)
    return np.vstack([[0, 0], np.column_stack([x, fpr[1:] * (1 - x) + (1 - tpr[1:]) * x])[is_inside], [1, 0]])


def _hull(x: Array, y: Array) -> tuple[Array, Array]:
    """The upper hull of rising points. Those under the hull of a few of them cannot be on it."""
    if len(x) > _FEW_POINTS:
        is_kept = np.zeros(len(x), bool)
        is_kept[::16] = is_kept[-1] = True
        corners = _hull(x[is_kept], y[is_kept])
        is_kept = y >= np.interp(x, *corners)
        is_kept[0] = is_kept[-1] = True
        x, y = x[is_kept], y[is_kept]
    hull: list[tuple[float, float]] = []
    for point in zip(x.tolist(), y.tolist(), strict=True):
        while len(hull) > 1 and _is_not_above(hull[-2], hull[-1], point):
            hull.pop()
        hull.append(point)
    corner_x, corner_y = np.array(hull).T
    return corner_x, corner_y


def _is_not_above(start: tuple[float, float], middle: tuple[float, float], end: tuple[float, float]) -> bool:
    return (middle[1] - start[1]) * (end[0] - start[0]) <= (end[1] - start[1]) * (middle[0] - start[0])


def decision_points(tally: RankedTally, logits: bool) -> Array:
    risk = np.arange(99, 0, -1) / 100
    counts = tally.at(np.log(risk / (1 - risk)) if logits else risk)
    benefit = (counts.tp - counts.fp * risk / (1 - risk)) / (tally.positives + tally.negatives)
    return np.column_stack([risk, benefit])[::-1]


def cost_lead(one: Array, other: Array) -> Array:
    return np.interp(one[:, 0], *other.T) - one[:, 1]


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
