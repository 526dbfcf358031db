"""An interval and a p-value from resampled values. The interval leaves out 0 exactly when p is under 1 - level."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.inference.formulas import normal_quantile

MOST_UNDEFINED = 0.05
_MANY_UNITS = 1000


class Percentiles(NamedTuple):
    """Plain percentiles are too narrow for a small sample, so they are expanded as Hesterberg does."""

    lower: Array  # the resamples that the low end is read from
    upper: Array
    units: float  # how many rows or clusters carry the evidence

    @property
    def is_usable(self) -> bool:
        return all(np.isnan(values).mean() <= MOST_UNDEFINED for values in (self.lower, self.upper))

    def ends(self, level: float) -> tuple[float, float]:
        z = normal_quantile(level)
        if self.units < _MANY_UNITS:
            from scipy.special import stdtrit

            units = max(self.units, 2)
            z = float(stdtrit(units - 1, 0.5 + level / 2)) * math.sqrt(units / (units - 1))
        return low_end(self.lower, z), 0.0 - low_end(-self.upper, z)

    def p(self) -> float:
        """Two-sided. Ties count against a difference."""
        z = max(_z_of_zero(self.lower), _z_of_zero(-self.upper), 0)
        if self.units >= _MANY_UNITS:
            return math.erfc(z / math.sqrt(2))
        from scipy.special import stdtr

        units = max(self.units, 2)
        return float(2 * stdtr(units - 1, -z * math.sqrt((units - 1) / units)))


def low_end(values: Array, z: float) -> float:
    """The value with the normal tail beyond z below it. Past the last resample, the tail is taken to be normal."""
    values = np.sort(values[~np.isnan(values)])
    rank = math.ceil(0.5 * math.erfc(z / math.sqrt(2)) * (len(values) + 1) - 1)
    return float(values[rank - 1] if rank > 0 else min(values[0], values.mean() - z * values.std()))


def _z_of_zero(values: Array) -> float:
    """The z at which `low_end` reaches 0."""
    values = values[~np.isnan(values)]
    below = int((values <= 0).sum())
    z = -NormalDist().inv_cdf(min((below + 1) / (len(values) + 1), 0.5))
    return z if below else max(z, float(values.mean() / values.std()))
