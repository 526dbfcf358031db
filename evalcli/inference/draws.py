"""Random masses for distinct rows, in batches, from a stream that no numpy release changes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.random import PCG64, RandomState

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.tallies import MANY_CLASSES, Tallies
from evalcli.metrics.record import Measure
from evalcli.options.shared import Inference
from evalcli.parallel import in_parallel
from evalcli.progress import tracked

# Past this many, units that all but agree are drawn as one kind.
MANY_UNITS = 50_000
_BATCH_CELLS = 1 << 17
# Drawing a count for a distinct row costs about as much as drawing this many single rows.
_COUNT_COST = 12


def stream(*seeds: int) -> RandomState:
    """numpy promises to keep RandomState's numbers, and not Generator's."""
    return RandomState(PCG64(list(seeds)))


def in_batches(work: Callable[[RandomState, int], Array], width: int, options: Inference) -> Array:
    """`work` gives a value for each of so many resamples, on a last axis. Each takes about `width` cells."""
    batch = max(1, _BATCH_CELLS // width)

    def one(start: int) -> Array:
        # Each batch has its own stream, so the thread that runs it does not matter.
        return work(stream(options.seed, start), min(batch, options.resamples - start))

    # The first batch runs alone, and sorts the rows for all the others.
    starts = range(0, options.resamples, batch)
    batches: Iterator[Array] = chain([one(0)], in_parallel(one, starts[1:]))
    return np.concatenate(list(tracked(batches, "Resampling", len(starts))), axis=-1)


def shared_width(width: int, predictions: Predictions) -> int:
    """Each class is ranked on its own, so with many of them, larger batches share out the cost of each call."""
    if not predictions.has("proba"):
        return width
    return max(width // min(max(len(predictions.classes) // MANY_CLASSES, 1), 16), 1)


def values_under(models: Sequence[Tallies], mass: Array, measures: Sequence[Measure]) -> Array:
    """By measure, model and resample."""
    by_model = [model.values_under(mass, measures) for model in models]
    return np.array(by_model)[..., 0].swapaxes(0, 1)


def outcomes(models: Sequence[Tallies], mass: Array, measures: Sequence[Measure]) -> Array:
    """By measure and resample: one model's value, or the second's minus the first's."""
    values = values_under(models, mass, measures)
    return values[:, 0] if len(models) == 1 else values[:, 1] - values[:, 0]


class DrawnUnits:
    """What is drawn: rows, or whole clusters."""

    def __init__(self, distinct: Predictions) -> None:
        self._cluster = None
        self.counts, self._factor = distinct.array("count"), distinct.array("weight")
        if distinct.has("cluster"):
            self._cluster = np.unique(distinct.array("cluster"), return_inverse=True)[1]
            self.counts, self._factor = np.ones(self._cluster.max() + 1), distinct.array("mass")
        self._rows, self._total = distinct.size, int(self.counts.sum())
        self._one_by_one = self._total <= _COUNT_COST * len(self.counts)
        has_repeats = self._one_by_one and self._total > len(self.counts)
        self._unit_of = np.repeat(np.arange(len(self.counts)), self.counts.astype(np.intp)) if has_repeats else None
        self.width = max(self._total if self._one_by_one else 0, distinct.size, len(distinct.classes))

    def sums(self, values: Array | float = 1.0) -> Array:
        """For each unit, the weighted sum of a value of its rows."""
        weighted = np.broadcast_to(values if self._factor is None else values * self._factor, self._rows)
        return weighted if self._cluster is None else np.bincount(self._cluster, weighted)

    def effective(self, chosen: Array | float = 1.0) -> float:
        """Kish's effective number of units among chosen rows: their plain number, if they weigh the same."""
        mass = self.sums(chosen)
        return float((self.counts * mass).sum() ** 2 / (self.counts * np.square(mass)).sum())

    def drawn(self, random: RandomState, resamples: int) -> Array:
        """How often each unit is drawn, with replacement."""
        size = len(self.counts)
        if not self._one_by_one:
            return random.multinomial(self._total, self.counts / self._total, resamples).astype(float)
        picks = (random.random_sample((resamples, self._total)) * self._total).astype(np.intp)
        picks = picks if self._unit_of is None else self._unit_of.take(picks)
        if resamples > 1:
            picks += size * np.arange(resamples)[:, None]
        return np.bincount(picks.ravel(), minlength=resamples * size).reshape(resamples, size).astype(float)

    def dirichlet(self, random: RandomState, resamples: int, prior: float) -> tuple[Array, Array]:
        """Rubin's smooth counts, which leave no unit out; and that of one more unit, which counts as `prior`."""
        counts = random.standard_gamma(self.counts, (resamples, len(self.counts)))
        more = random.standard_gamma(prior, resamples)
        scale = self._total / (counts.sum(1) + more)
        return counts * scale[:, None], more * scale

    def masses(self, drawn: Array) -> Array:
        """From the counts of units to the mass of each row."""
        drawn = drawn if self._cluster is None else drawn.take(self._cluster, axis=1)
        return drawn if self._factor is None else drawn * self._factor
