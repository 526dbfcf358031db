"""A sample's tallies, built when first needed, and the value of any measure from them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from evalcli.arrays import CHUNK_ROWS, Array, derive, map_chunks
from evalcli.engine.confusion import tally_confusion
from evalcli.engine.ranked import RankedTally, Ranking
from evalcli.engine.rows import RowChunk, RowTally
from evalcli.engine.sides import part_rows, part_values
from evalcli.engine.sums import added, nested, sum_by
from evalcli.metrics.classes import macro
from evalcli.metrics.ranking import TOLERANCE, merit_within_bound
from evalcli.metrics.record import Measure
from evalcli.metrics.tallies import Confusion, Steps
from evalcli.parallel import in_parallel
from evalcli.progress import tracked
from evalcli.reading.sample import Sample

# Past this many scores, each class's ranking is built again when needed and not kept.
_KEPT_SCORES = 30_000_000


def product(*factors: Array | None) -> Array | None:
    given = [factor for factor in factors if factor is not None]
    return None if not given else given[0] if len(given) == 1 else derive(lambda *rows: np.prod(rows, axis=0), *given)


class Tallies:
    def __init__(self, sample: Sample, mass: Array | None, layouts: dict[object, Ranking] | None = None) -> None:
        self.sample, self.mass = sample, mass
        self._layouts = {} if layouts is None else layouts
        self._ranked: dict[int, RankedTally] = {}
        self._per_class: dict[tuple[object, ...], Array] = {}
        self._values: dict[Measure, Array] = {}

    @classmethod
    def of(cls, sample: Sample) -> "Tallies":
        return cls(sample, product(sample.weight, sample.count))

    def reweighted(self, mass: Array | None) -> "Tallies":
        """The same rows under other masses, such as a batch of resamples. Nothing is sorted again."""
        return Tallies(self.sample, mass, self._layouts)

    @cached_property
    def squared(self) -> "Tallies":
        """Under squared weights, for Kish's effective size."""
        weight = self.sample.weight
        return self if weight is None else self.reweighted(product(weight, weight, self.sample.count))

    @cached_property
    def unweighted(self) -> "Tallies":
        """With every row counted once, or as often as its count says."""
        return self if self.sample.weight is None else Tallies(self.sample, self.sample.count)

    @cached_property
    def confusion(self) -> Confusion:
        return tally_confusion(self.sample, self.mass)

    @cached_property
    def rows(self) -> RowTally:
        return RowTally(self.sample, self.mass, self._layouts)

    @cached_property
    def class_totals(self) -> Array:
        if "confusion" in self.__dict__:
            return self.confusion.actual
        sample, size = self.sample, len(self.sample.classes)

        def count(rows: slice) -> Array:
            chunk = RowChunk(sample, self.mass, rows)
            return sum_by(nested(chunk.group, chunk.label, size), chunk.mass, sample.groups * size)

        sums = added(map_chunks(count, len(sample)))
        return sums.reshape(*sums.shape[:-1], sample.groups, size)

    def ranked(self, index: int, with_rows: bool = False) -> RankedTally:
        """One class against the rest."""
        if index in self._ranked and not with_rows:
            return self._ranked[index]
        tally = self._rank(
            index, lambda: (self._scores_of(index), self.sample.label, index, self.sample.group), with_rows
        )
        if self.sample.task == "binary":
            self._ranked[index] = tally
        return tally

    def _rank(
        self, name: object, columns: Callable[[], tuple[Array, Array, int, Array | None]], with_rows: bool = False
    ) -> RankedTally:
        sample, mass = self.sample, self.mass
        with_rows = with_rows or mass is not None or sample.group is not None
        ranking = self._layouts.get((name, True)) or self._layouts.get((name, with_rows))
        if ranking is None:
            score, label, positive, group = columns()
            sides = (
                part_rows(score, label == positive, group, sample.groups)
                if with_rows
                else part_values(score, label, positive)
            )
            ranking = Ranking(*sides)
            if sample.task == "binary" or len(sample) * len(sample.classes) <= _KEPT_SCORES:
                self._layouts[name, with_rows] = ranking
        if name == "micro" and mass is not None:
            mass = np.repeat(mass, len(sample.classes), axis=-1)
        return RankedTally(ranking, mass)

    def _scores_of(self, index: int) -> Array:
        sample = self.sample
        if sample.proba is not None:
            return sample.proba[:, index]
        assert sample.score is not None
        return sample.score if index == sample.positive else derive(np.negative, sample.score)

    def _every_class_score(self) -> tuple[Array, Array, int, Array | None]:
        sample, size = self.sample, len(self.sample.classes)
        is_true = (sample.label[:, None] == np.arange(size)).ravel()
        group = None if sample.group is None else np.repeat(sample.group, size)
        return RowChunk(sample, None, slice(None)).proba.ravel(), is_true, 1, group

    def value(self, measure: Measure) -> Array:
        """One value for each group, and each resample. NaN where it is undefined."""
        if measure not in self._values:
            value = self._compute(measure)
            # Rounding can carry a value just past the end of its range.
            self._values[measure] = np.clip(np.where(np.isfinite(value), value, np.nan), *measure.metric.range) + 0.0
        return self._values[measure]

    def _compute(self, measure: Measure) -> Array:
        if measure.at:
            return measure.merit(self._best_merit(measure))
        if measure.family == "classes":
            if measure.averaging(self.sample.task) in ("macro", "weighted"):
                return macro(measure.metric, self.confusion, measure.formula, measure.average == "weighted")
            return measure.formula(self.confusion_for(measure))
        if measure.family == "ranking":
            return self._ranking_value(measure)
        return measure.formula(self if measure.family == "pairs" else self.rows)

    def class_of(self, measure: Measure) -> int:
        return self.sample.positive if measure.of_class is None else self.sample.classes.index(measure.of_class)

    def confusion_for(self, measure: Measure) -> Confusion:
        if measure.average == "micro":
            return self.confusion.pooled()
        is_whole = measure.metric.whole and measure.of_class is None
        return self.confusion if is_whole else self.confusion.of_class(self.class_of(measure))

    def _ranking_value(self, measure: Measure) -> Array:
        average = measure.averaging(self.sample.task)
        if average is None:
            return measure.formula(self.ranked(self.class_of(measure)))
        if average == "micro":
            return measure.formula(self._rank("micro", self._every_class_score))
        weight = self.class_totals if average == "weighted" else self.class_totals > 0
        return np.where(weight > 0, self.per_class([measure])[0] * weight, 0).sum(-1) / weight.sum(-1)

    def per_class(self, measures: list[Measure]) -> list[Array]:
        """Ranking measures for each class against the rest, on a last axis. A class is ranked once for them all."""
        names = [(measure.metric, measure.arguments) for measure in measures]
        if new := {name: measure for name, measure in zip(names, measures, strict=True) if name not in self._per_class}:

            def of_class(index: int) -> Array:
                tally = self.ranked(index)
                return np.stack([measure.formula(tally) for measure in new.values()])

            self._per_class.update(zip(new, self._over_classes(of_class), strict=True))
        return [self._per_class[name] for name in names]

    def _over_classes(self, work: Callable[[int], Array]) -> Array:
        size = len(self.sample.classes)
        threads = None if len(self.sample) > CHUNK_ROWS // 8 else 1
        return np.stack(list(tracked(in_parallel(work, range(size), threads), "Ranking", size)), axis=-1)

    def mean_auc(self) -> Array:
        sample, totals, size = self.sample, self.class_totals, len(self.sample.classes)

        def against_others(index: int) -> Array:
            above = self.ranked(index, with_rows=True).others_above()
            above = above if self.mass is None else above * self.mass
            sums = sum_by(nested(sample.group, sample.label, size), above, sample.groups * size)
            pairs = totals * totals[..., index, None] * (np.arange(size) != index)
            return np.where(pairs > 0, sums.reshape(totals.shape) / pairs, 0).sum(-1)

        present = (totals > 0).sum(-1)
        return self._over_classes(against_others).sum(-1) / (present * (present - 1))

    def _best_merit(self, measure: Measure) -> Array:
        tally = self.ranked(self.sample.positive)
        nothing = np.zeros_like(tally.positives)
        above_all = Steps(nothing, nothing, nothing, nothing, tally.positives, tally.negatives)
        return np.fmax(
            tally.largest(lambda steps: merit_within_bound(measure, steps)), merit_within_bound(measure, above_all)
        )

    def operating_threshold(self, measure: Measure) -> float | None:
        """The highest threshold at which an operating point has its value."""
        best, tally = measure.merit(self.value(measure)[0]), self.ranked(self.sample.positive)
        if np.isnan(best):
            return None
        reaches = tally.each(lambda steps: merit_within_bound(measure, steps)) >= best - TOLERANCE * abs(best)
        if reaches.any():
            return float(tally.step_thresholds()[reaches.argmax()]) + 0.0
        return float(np.nextafter(tally.score_range[1], np.inf))
