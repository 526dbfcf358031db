"""The bootstrap. Rows are sorted once, and a resample is a vector of counts over them."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.subsets import distinct_rows
from evalcli.engine.tallies import Tallies
from evalcli.inference.formulas import normal_quantile
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.parallel import in_parallel
from evalcli.progress import tracked

MOST_UNDEFINED = 0.05
_BATCH_CELLS = 1 << 17
# Drawing a count for a distinct row costs about as much as drawing this many single rows.
_COUNT_COST = 12


class Resampled(NamedTuple):
    values: Array  # models x resamples
    units: float  # how many rows or clusters carry the evidence


def resample(
    models: Sequence[Predictions], measures: Sequence[Measure], options: Inference
) -> dict[Measure, Resampled]:
    """Every model is scored on the same draws."""
    results: dict[Measure, Resampled] = {}
    for family in dict.fromkeys(measure.family for measure in measures):
        alike = [measure for measure in measures if measure.family == family]
        distinct = distinct_rows(models, family)
        drawer = _Drawer(distinct[0])
        values = np.concatenate(list(_score_batches(distinct, alike, drawer, options)), axis=-1)
        results |= {measure: Resampled(values[place], drawer.evidence) for place, measure in enumerate(alike)}
    return results


def _score_batches(
    models: list[Predictions], measures: list[Measure], drawer: "_Drawer", options: Inference
) -> Iterator[Array]:
    tallies = list(map(Tallies, models))
    batch = max(1, _BATCH_CELLS // max(models[0].size, len(models[0].classes), drawer.width))

    def score(start: int) -> Array:
        # Each batch has its own stream, so the thread that runs it does not matter.
        mass = drawer.draw(np.random.default_rng([options.seed, start]), min(batch, options.resamples - start))
        resamples = [each.resampled(mass) for each in tallies]
        return np.array([[each.value(measure)[:, 0] for each in resamples] for measure in measures])

    # The first batch runs alone, and sorts the rows for all the others.
    starts = range(0, options.resamples, batch)
    return tracked(chain([score(0)], in_parallel(score, starts[1:])), "Resampling", len(starts))


class _Drawer:
    """Draws rows, or whole clusters, with replacement."""

    def __init__(self, distinct: Predictions) -> None:
        mass, weight = distinct.array("mass"), distinct.array("weight")
        self._cluster = None
        self._counts, self._factor = distinct.array("count"), weight
        squares = mass if weight is None else mass * weight
        if distinct.has("cluster"):
            self._cluster = np.unique(distinct.array("cluster"), return_inverse=True)[1]
            self._counts, self._factor = np.ones(self._cluster.max() + 1), mass
            squares = np.square(np.bincount(self._cluster, mass))
        # Kish's effective number of units, which is their plain number if they weigh the same.
        self.evidence = float(mass.sum() ** 2 / squares.sum())
        self._total = int(self._counts.sum())
        self._one_by_one = self._total <= _COUNT_COST * len(self._counts)
        has_repeats = self._one_by_one and self._total > len(self._counts)
        self._unit_of = np.repeat(np.arange(len(self._counts)), self._counts.astype(np.intp)) if has_repeats else None
        self.width = self._total if self._one_by_one else len(self._counts)

    def draw(self, random: np.random.Generator, resamples: int) -> Array:
        size = len(self._counts)
        if self._one_by_one:
            picks = random.integers(self._total, size=(resamples, self._total))
            picks = picks if self._unit_of is None else self._unit_of.take(picks)
            if resamples > 1:
                picks += size * np.arange(resamples)[:, None]
            drawn = np.bincount(picks.ravel(), minlength=resamples * size).reshape(resamples, size)
        else:
            drawn = random.multinomial(self._total, self._counts / self._total, resamples)
        drawn = drawn if self._cluster is None else drawn.take(self._cluster, axis=1)
        return drawn.astype(float) if self._factor is None else drawn * self._factor


def usable(values: Array) -> Array | None:
    """The resamples in which a metric is defined, unless too many are not."""
    defined = values[~np.isnan(values)]
    return defined if len(defined) >= (1 - MOST_UNDEFINED) * len(values) else None


def percentile_ends(values: Array, level: float, units: float) -> tuple[float, float]:
    """Hesterberg's expanded percentile interval: plain percentiles are too narrow for a small sample."""
    tail = (1 - level) / 2
    if units < 1000:
        from scipy.special import stdtrit

        units = max(units, 2)
        tail = 0.5 * math.erfc(-stdtrit(units - 1, tail) * math.sqrt(units / (units - 1) / 2))
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def percentile_p(differences: Array, units: float) -> float:
    """The two-sided p at which `percentile_ends` would just reach 0. Ties count against a difference."""
    tail = (min((differences <= 0).sum(), (differences >= 0).sum()) + 1) / (len(differences) + 1)
    if units >= 1000 or tail >= 0.5:
        return min(2 * float(tail), 1.0)
    from scipy.special import stdtr

    units = max(units, 2)
    return float(2 * stdtr(units - 1, -normal_quantile(1 - 2 * tail) * math.sqrt((units - 1) / units)))
