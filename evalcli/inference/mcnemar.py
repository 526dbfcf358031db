"""McNemar's exact test of two accuracies on the same rows, with the interval that agrees with it."""

import numpy as np
import polars as pl
from scipy.special import betainc, betaincinv, ndtr

from evalcli.arrays import Array
from evalcli.engine.confusion import count_by
from evalcli.engine.tallies import Tallies
from evalcli.inference.formulas import bisected
from evalcli.inference.outcome import TestResult
from evalcli.metrics.record import Measure

_NORMAL_SCORES = np.linspace(-4.5, 4.5, 61)
_DENSITIES = np.exp(-(_NORMAL_SCORES**2) / 2)


def mcnemar(baseline: Tallies, model: Tallies, measure: Measure, level: float) -> list[TestResult]:
    """A result for each group."""
    gained, lost = _changes(baseline, model)
    if measure.metric.direction == "lower":
        gained, lost = lost, gained
    return from_changes(gained, lost, baseline.totals, model.value(measure) - baseline.value(measure), level)


def from_changes(gained: Array, lost: Array, totals: Array, diff: Array, level: float) -> list[TestResult]:
    # Many groups have the same counts.
    (up, down, total), places = np.unique([gained, lost, totals], axis=1, return_inverse=True)
    tail = (1 - level) / 2
    p = np.minimum(2 * np.minimum(_share_below(0.5, up, down), _share_below(0.5, down, up)), 1)
    tested = np.array([_low(up, down, total, tail), -_low(down, up, total, tail), np.minimum(up, down), p])
    rows = zip(diff.tolist(), *tested[:, places.ravel()].tolist(), strict=True)
    return [TestResult("mcnemar", *values) for values in rows]


def _changes(baseline: Tallies, model: Tallies) -> Array:
    """In each group, the rows that only the model gets right, and those that only the baseline does."""
    both = baseline.predictions
    other = both.collect(model.predictions.rows.select("pred")).to_series()
    was_right, is_right = (pl.col("label") == pred for pred in (pl.col("pred"), pl.lit(other)))
    counts = count_by(both.with_columns(change=is_right.cast(pl.Int8) - was_right.cast(pl.Int8)), "group", "change")
    group = counts.get("group", np.zeros(len(counts["mass"]), int))
    return np.array([np.bincount(group, counts["mass"] * (counts["change"] == it), both.groups) for it in (1, -1)])


def _share_below(share: Array | float, up: Array, down: Array) -> Array:
    """With one more row down: the chance that at most this share of the changes is up. At a half, the sign test."""
    return np.where(up == 0, np.greater_equal(share, 0), betainc(up, down + 1, np.clip(share, 0, 1)))


def _low(up: Array, down: Array, total: Array, tail: float) -> Array:
    """The low end under the Dirichlet model of `unseen`. The share of rows that change is integrated out."""
    up, down, same = up[:, None], down[:, None], (total - up - down)[:, None]
    changing = np.where(same == 0, 1, betaincinv(up + down + 1, same, ndtr(_NORMAL_SCORES)))

    def is_below(diff: Array) -> Array:
        chances = _share_below((1 + diff[:, None] / changing) / 2, up, down)
        return np.average(chances, axis=1, weights=_DENSITIES) < tail

    # The search starts at 0, where the chance is the test's own.
    return bisected(is_below, -changing[:, -1], changing[:, -1], steps=24)
