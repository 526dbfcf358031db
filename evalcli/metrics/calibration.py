"""Whether predicted risks are right on average, and as spread out as they should be."""

import math
from functools import cache, partial

import numpy as np

from evalcli.arrays import Array
from evalcli.metrics.record import UNBOUNDED, metric
from evalcli.metrics.tallies import Chunk, Rows, Term

calibration = partial(metric, binary_only=True, interval="wald")
_OF_A_FIT = {"range": (-math.inf, math.inf), "options": ("clip",)}
_NO_FIT = "the truth has one class, or a probability is 0 or 1 (--clip bounds it)"
_MOST_STEPS = 40
_SETTLED = 1e-7


@cache
def _log_odds(clip: float | None) -> Term:
    bound = math.inf if clip is None else math.log((1 - clip) / clip)
    return lambda c: np.clip(c.log_odds, -bound, bound)


def _chance(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _happened(c: Chunk) -> Array:
    return c.forecast[1]


def _has_a_fit(rows: Rows, x: Term) -> Array:
    share = rows.mean(_happened)
    return (share > 0) & (share < 1) & np.isfinite(rows.mean(x))


def _fit_intercept(rows: Rows, clip: float | None) -> Array:
    """By Newton's steps, which are kept short so that they cannot overshoot for ever."""
    x = _log_odds(clip)
    intercept = np.where(_has_a_fit(rows, x), 0.0, np.nan)
    longest, last = np.full_like(intercept, 4), np.zeros_like(intercept)

    def terms(c: Chunk) -> list[Array]:
        chance = _chance(x(c) + c.spread(intercept))
        return [_happened(c) - chance, chance * (1 - chance)]

    for _ in range(_MOST_STEPS):
        step = np.divide(*rows.means(terms))
        longest = np.where(step * last < 0, longest / 2, longest)
        last = np.clip(step, -longest, longest)
        intercept = intercept + last
        if not (np.abs(step) > _SETTLED).any():
            break
    return np.where(np.abs(step) > _SETTLED, np.nan, intercept)


def _intercept_variance(rows: Rows, clip: float | None) -> Array:
    x, intercept = _log_odds(clip), rows.once(_fit_intercept, clip)

    def terms(c: Chunk) -> list[Array]:
        chance = _chance(x(c) + c.spread(intercept))
        return [np.square(_happened(c) - chance), chance * (1 - chance)]

    squares, information = rows.means(terms)
    return squares / information**2


@calibration(
    "cal_intercept",
    "probability",
    "what must be added to the log-odds to make the risks right on average",
    direction="zero",
    undefined=_NO_FIT,
    variance=_intercept_variance,
    **_OF_A_FIT,
)
def cal_intercept(rows: Rows, clip: float | None) -> Array:
    return rows.once(_fit_intercept, clip)


class _LineFit:
    """A logistic regression of the outcome on the log-odds."""

    def __init__(self, rows: Rows, clip: float | None) -> None:
        log_odds = _log_odds(clip)
        middle, share = rows.mean(log_odds), rows.mean(_happened)
        self.rows = rows
        self.x: Term = lambda c: log_odds(c) - c.spread(middle)
        has_spread = rows.mean(lambda c: np.square(self.x(c))) > 1e-20
        self.intercept = np.log(share / (1 - share))
        self.slope = np.where(_has_a_fit(rows, log_odds) & has_spread, 0.0, np.nan)
        for _ in range(_MOST_STEPS):
            if not (is_moving := self._step()).any():
                break
        self.slope = np.where(is_moving, np.nan, self.slope)

    def _parts(self, c: Chunk) -> tuple[Array, Array, Array]:
        x = self.x(c)
        chance = _chance(c.spread(self.intercept) + c.spread(self.slope) * x)
        return x, _happened(c) - chance, chance * (1 - chance)

    def _moments(self, c: Chunk) -> list[Array]:
        x, residual, weight = self._parts(c)
        return [residual, residual * x, weight, weight * x, weight * x * x]

    def _step(self) -> Array:
        r0, r1, w0, w1, w2 = self.rows.means(self._moments)
        self._centre, self._information = w1 / w0, w2 - w1 * w1 / w0
        step = (r1 - self._centre * r0) / self._information
        self.intercept, self.slope = self.intercept + r0 / w0 - self._centre * step, self.slope + step
        # Where the scores part the classes, the slope grows until rounding leaves nothing to fit.
        self.slope = np.where(w0 > 1e-12, self.slope, np.nan)
        return np.abs(step) > _SETTLED * np.maximum(np.abs(self.slope), 1)

    def variance(self) -> Array:
        def squares(c: Chunk) -> Array:
            x, residual, _ = self._parts(c)
            return np.square(residual * (x - c.spread(self._centre)))

        return self.rows.mean(squares) / self._information**2


@calibration(
    "cal_slope",
    "probability",
    "slope of a logistic regression on the log-odds; under 1, the risks are too extreme",
    direction="one",
    undefined=f"the scores are constant or part the classes, {_NO_FIT}",
    variance=lambda rows, clip: rows.once(_LineFit, clip).variance(),
    **_OF_A_FIT,
)
def cal_slope(rows: Rows, clip: float | None) -> Array:
    return rows.once(_LineFit, clip).slope


def _risk(c: Chunk) -> Array:
    return c.forecast[0]


def _oe_variance(rows: Rows) -> Array:
    ratio = oe(rows)
    return rows.mean(lambda c: np.square(_happened(c) - c.spread(ratio) * _risk(c))) / rows.mean(_risk) ** 2


@calibration(
    "oe",
    "probability",
    "observed positives / expected positives",
    direction="one",
    range=UNBOUNDED,
    undefined="every probability is 0",
    variance=_oe_variance,
)
def oe(rows: Rows) -> Array:
    return rows.mean(_happened) / rows.mean(_risk)
