"""An axis with five round steps, so that every tick falls on a cell of a terminal."""

import math
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array

STEPS = 5
_ROUND_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


class Axis(NamedTuple):
    low: float = 0.0
    high: float = 1.0

    def share(self, values: Array) -> Array:
        """From 0 at its low end to 1 at its high end."""
        return (values - self.low) / (self.high - self.low)

    def beyond(self, share: float) -> tuple[float, float]:
        """Its ends, moved out by this share of its length."""
        return self.low - share * (self.high - self.low), self.high + share * (self.high - self.low)

    @property
    def ticks(self) -> Array:
        return np.linspace(self.low, self.high, STEPS + 1)

    @property
    def labels(self) -> list[str]:
        step, size = (self.high - self.low) / STEPS, max(abs(self.low), abs(self.high))
        if size >= 1e15 or step < 1e-6:
            return [f"{it:.3g}" if abs(it) > step / 2 else "0" for it in self.ticks]
        unit, suffix = next(it for it in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if step >= it[0] or it[0] == 1)
        decimals = next(it for it in range(8) if abs(round(step / unit, it) * unit - step) < 1e-3 * step)
        return [
            f"{round(it / unit, decimals) + 0.0:.{decimals}f}{suffix if abs(it) > step / 2 else ''}"
            for it in self.ticks
        ]


def axis_over(*values: Array | float) -> Axis:
    """The shortest that holds all these."""
    every = np.concatenate([np.ravel(it) for it in values]).astype(float)
    every = every[np.abs(every) < 1e300]
    least, most = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
    span = most - least
    if span <= 1e-12 * abs(most) + 1e-300:
        span = max(abs(most), 1.0)
    scale = 10.0 ** math.floor(math.log10(span / STEPS))
    for step in (it * scale * power for power in (1, 10) for it in _ROUND_STEPS):
        low = math.floor(least / step + 1e-9) * step
        if low + STEPS * step * (1 + 1e-9) >= most:
            break
    return Axis(low, low + STEPS * step)
