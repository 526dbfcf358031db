"""The bootstrap-t on a log scale, for a mean loss. Of the published intervals, it copes best with a long tail."""

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.rows import RowTally
from evalcli.engine.subsets import distinct_rows
from evalcli.engine.tallies import Tallies
from evalcli.inference.draws import MANY_UNITS, DrawnUnits, in_batches
from evalcli.inference.formulas import normal_quantile
from evalcli.inference.percentiles import low_end
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference

# The bins hide about 1e-5 of the variance.
_BINS_PER_DEVIATION = 100


def studentized_ends(
    predictions: Predictions, measures: Sequence[Measure], options: Inference
) -> dict[Measure, tuple[float, float]]:
    ends: dict[Measure, tuple[float, float]] = {}
    for family in dict.fromkeys(measure.family for measure in measures):
        (distinct,) = distinct_rows([predictions], family)
        units, rows = DrawnUnits(distinct), Tallies(distinct).rows(family)
        losses = [_MeanLoss(it, rows, units) for it in measures if it.family is family]
        if len(units.counts) > MANY_UNITS:
            pivots = [loss.binned_pivots(units.counts, options) for loss in losses]
        else:
            pivots = list(_pivots(losses, units, options))
        ends |= {loss.measure: loss.ends(own, options.level) for loss, own in zip(losses, pivots, strict=True)}
    return ends


def _pivots(losses: list["_MeanLoss"], units: DrawnUnits, options: Inference) -> Array:
    def of_batch(random: RandomState, resamples: int) -> Array:
        drawn = units.drawn(random, resamples)
        return np.array([_pivot(loss.terms, drawn) for loss in losses])

    return in_batches(of_batch, units.width, options)


def _pivot(terms: Array, drawn: Array) -> Array:
    shift, error = _shift_and_error(terms, drawn)
    return np.nan_to_num(np.where(np.isinf(shift), shift, shift / error), posinf=1e9, neginf=-1e9)


def _shift_and_error(terms: Array, drawn: Array) -> tuple[Array, Array]:
    """The log of each resample's mean over the sample's, and its standard error."""
    mass, residual, mass_squares, products, squares = np.einsum("tu,ru->tr", terms, drawn)
    excess = np.maximum(residual / mass, -1)
    variance = np.maximum(squares - 2 * excess * products + excess**2 * mass_squares, 0)
    return np.log1p(excess), np.sqrt(variance) / (mass * (1 + excess))


class _MeanLoss:
    """The ratio of two sums over units: their loss, and their mass or what else the loss is a share of."""

    def __init__(self, measure: Measure, rows: RowTally, units: DrawnUnits) -> None:
        self.measure, self._power = measure, measure.metric.mean_power or 1
        if measure.metric.ratio:
            loss, mass = (units.sums(rows.each(term)) for term in measure.metric.ratio(rows))
        else:
            # A loss is infinite only in a row of no weight, or else the metric is undefined.
            of_each_row = np.nan_to_num(measure.formula(rows.row_by_row()) ** self._power, posinf=0)
            loss, mass = units.sums(of_each_row), units.sums()
        self._mean = (units.counts * loss).sum() / (units.counts * mass).sum()
        self._span = np.nanmin(loss / mass), np.nanmax(loss / mass)
        residual = loss / self._mean - mass
        self.terms = np.array([mass, residual, mass**2, residual * mass, residual**2])
        self._error = _shift_and_error(self.terms, units.counts[None])[1][0]

    def binned_pivots(self, counts: Array, options: Inference) -> Array:
        """Units whose residuals all but agree are drawn as one kind, so a resample's cost does not grow with them."""
        _, residual, *_, squares = self.terms
        total = int(counts.sum())
        steps = np.nan_to_num(residual * (_BINS_PER_DEVIATION / np.sqrt((counts * squares).sum() / total)))
        bins = np.rint(steps - steps.min()).astype(np.intp)
        sizes, *sums = (np.bincount(bins, counts * term) for term in (1, *self.terms))
        used = sizes > 0
        terms, shares = np.array(sums)[:, used] / sizes[used], sizes[used] / total

        def of_batch(random: RandomState, resamples: int) -> Array:
            return _pivot(terms, random.multinomial(total, shares, resamples).astype(float))

        return in_batches(of_batch, len(shares), options)

    def ends(self, pivots: Array, level: float) -> tuple[float, float]:
        """A mean stays within the losses that were seen, where one outlier would otherwise put an end at infinity."""
        z = normal_quantile(level)
        ends = self._mean * np.exp(self._error * np.array([low_end(-pivots, z), -low_end(pivots, z)]))
        low, high = np.clip(ends, *self._span) ** (1 / self._power)
        if self.measure.metric.direction == "higher":
            return float(1 - high), float(1 - low)
        return float(low), float(high)
