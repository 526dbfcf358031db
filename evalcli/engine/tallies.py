"""One model's tallies, built when first needed, and the value of any measure from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from evalcli.arrays import CHUNK_ROWS, Array
from evalcli.engine.confusion import Cells, ClassTally, ConfusionTally, count_by, count_cells
from evalcli.engine.items import ItemTally
from evalcli.engine.predictions import Predictions, proba_column
from evalcli.engine.quantiles import QuantileTally, sorted_values
from evalcli.engine.ranked import RankedTally, Ranking
from evalcli.engine.rows import RowTally
from evalcli.engine.sides import Side, keys_of, part_rows, sorted_side
from evalcli.engine.sums import nested, sum_by
from evalcli.engine.tags import TagCells, TagTally
from evalcli.metrics.classes import macro
from evalcli.metrics.families import RANKING, Family
from evalcli.metrics.ranking import TOLERANCE, merit_within_bound
from evalcli.metrics.record import Measure
from evalcli.metrics.tallies import ConfusionCounts, Steps
from evalcli.parallel import in_parallel
from evalcli.progress import tracked

T = TypeVar("T")

# Past this many scores, each class's ranking is built again when needed and not kept.
_KEPT_SCORES = 30_000_000
_ROUNDING = 1e-9
MANY_CLASSES = 16


class Tallies:
    def __init__(
        self, predictions: Predictions, draws: Array | None = None, layouts: dict[object, Any] | None = None
    ) -> None:
        self.predictions, self._draws = predictions, draws
        self._layouts = {} if layouts is None else layouts
        self._ranked: dict[int, RankedTally] = {}
        self._rows: dict[tuple[str, ...], RowTally] = {}
        self._per_class: dict[tuple[object, ...], Array] = {}
        self._values: dict[Measure, Array] = {}
        self._per_item: dict[Measure, Array] = {}

    def resampled(self, draws: Array) -> "Tallies":
        """The same counted rows, under the masses of a batch of resamples. Nothing is sorted again."""
        return Tallies(self.predictions, draws, self._layouts)

    def values_under(self, draws: Array, measures: Sequence[Measure]) -> list[Array]:
        resampled = self.resampled(draws)
        values = resampled.values(measures)
        for rows in resampled._rows.values():
            rows.forget()
        return values

    @cached_property
    def squared(self) -> "Tallies":
        """Under squared weights, for Kish's effective size."""
        if not self.predictions.has("weight"):
            return self
        return Tallies(self.predictions.with_columns(weight=pl.col("weight") ** 2), None, self._layouts)

    @cached_property
    def unweighted(self) -> "Tallies":
        """With every row counted once, or as often as its count says."""
        return Tallies(self.predictions.without("weight")) if self.predictions.has("weight") else self

    @property
    def mass(self) -> Array | None:
        return self.predictions.array("mass") if self._draws is None else self._draws

    @cached_property
    def totals(self) -> Array:
        """The mass of each group."""
        return count_by(self.predictions, "group")["mass"]

    @cached_property
    def confusion(self) -> ClassTally:
        predictions = self.predictions
        if predictions.has_sets:
            return TagTally(self._laid_out(TagCells), predictions, self.mass)
        if self._draws is None:
            cells = count_cells(predictions)
        else:
            label, pred = predictions.array("label"), predictions.array("pred")
            cells = Cells(None, label, label if pred is None else pred, self._draws)
        return ConfusionTally(cells, predictions.classes, predictions.groups)

    @cached_property
    def class_totals(self) -> Array:
        return self.confusion.class_totals

    def _laid_out(self, layout: Callable[[Predictions], T]) -> T:
        if layout not in self._layouts:
            self._layouts[layout] = layout(self.predictions)
        return self._layouts[layout]

    def is_class(self, index: int) -> Array:
        """For each row, whether that is its true class, or one of its tags."""
        if self.predictions.has_sets:
            return self._laid_out(TagCells).truth(index)
        return self.predictions.array("label") == index

    @cached_property
    def items(self) -> ItemTally:
        return ItemTally(self.predictions)

    def per_item(self, measure: Measure) -> Array:
        if measure not in self._per_item:
            if measure.family.tally == "sets":
                self._per_item[measure] = self._laid_out(TagCells).for_each_row(measure.formula)
            else:
                self._per_item[measure] = measure.formula(self.items)
        return self._per_item[measure]

    @cached_property
    def quantiles(self) -> QuantileTally:
        return QuantileTally(self.predictions, self._laid_out(sorted_values), self.mass)

    def rows(self, family: Family) -> RowTally:
        given = {} if self._draws is None else {"mass": self._draws}
        return self._rows.setdefault(family.reads, RowTally(self.predictions, family.reads, given, self._layouts))

    def ranked(self, index: int | None = None, with_rows: bool = False) -> RankedTally:
        """One class against the rest; by default the positive one."""
        predictions = self.predictions
        index = self.class_of(None) if index is None else index
        if index in self._ranked and not with_rows:
            return self._ranked[index]
        with_rows = with_rows or predictions.has("weight", "count", "group")
        ranking = self._ranking(index, with_rows, lambda: self._sides(index, with_rows))
        tally = RankedTally(ranking, self.mass, predictions.array("mass"), self._draws_by_row)
        if predictions.positive is not None:
            self._ranked[index] = tally
        return tally

    @cached_property
    def _draws_by_row(self) -> Array | None:
        if self._draws is None or len(self.predictions.classes) < MANY_CLASSES:
            return None
        return np.ascontiguousarray(self._draws.T)

    def _ranking(self, name: object, with_rows: bool, sides: Callable[[], tuple[Side, Side]]) -> Ranking:
        ranking = self._layouts.get((name, True)) or self._layouts.get((name, with_rows)) or Ranking(*sides())
        size, classes = self.predictions.size, len(self.predictions.classes)
        if classes == 2 or size * classes <= _KEPT_SCORES:
            self._layouts[name, with_rows] = ranking
        return ranking

    def _sides(self, index: int, with_rows: bool) -> tuple[Side, Side]:
        predictions = self.predictions
        has_proba = predictions.has("proba")
        sign = 1 if has_proba or index == predictions.positive else -1
        if not (with_rows or predictions.has_sets) and predictions.size > CHUNK_ROWS:
            rows, is_own = predictions.rows, pl.col("label") == index
            queries = [
                rows.filter(it).select(proba_column(index) if has_proba else "score") for it in (is_own, ~is_own)
            ]
            streams = [(batch.to_series().to_numpy() for batch in it.collect_batches(lazy=True)) for it in queries]
            hits, misses = map(sorted_side, list(in_parallel(lambda it: keys_of(it, predictions.size, sign), streams)))
            return hits, misses
        score = predictions.array("proba")[:, index] if has_proba else predictions.array("score")
        is_hit = self.is_class(index)
        if with_rows:
            return part_rows(score, is_hit, predictions.array("group"), predictions.groups, sign)
        hits, misses = (sorted_side(-float(sign) * score[it]) for it in (is_hit, ~is_hit))
        return hits, misses

    def _ranked_micro(self) -> RankedTally:
        """Every class's score of every row, as if each were a row."""
        predictions, size = self.predictions, len(self.predictions.classes)

        def sides() -> tuple[Side, Side]:
            if predictions.has_sets:
                scores, is_true = predictions.array("proba").ravel(), self._laid_out(TagCells).truth().ravel()
            else:
                scores = self.rows(RANKING).each(lambda chunk: chunk.proba.ravel())
                is_true = (predictions.array("label")[:, None] == np.arange(size)).ravel()
            group = np.repeat(predictions.array("group"), size) if predictions.has("group") else None
            return part_rows(scores, is_true, group, predictions.groups)

        masses = (None if it is None else np.repeat(it, size, axis=-1) for it in (self.mass, predictions.array("mass")))
        return RankedTally(self._ranking("micro", True, sides), *masses)

    def values(self, measures: Sequence[Measure]) -> list[Array]:
        """Each class is ranked once for them all."""
        if averaged := [it for it in measures if it.family is RANKING and it.is_mean_over_classes]:
            self.per_class(averaged)
        return list(map(self.value, measures))

    def value(self, measure: Measure) -> Array:
        """One value for each group, and each resample. NaN where it is undefined."""
        if measure not in self._values:
            value = _FROM_TALLY[measure.family.tally](self, measure)
            value = np.where(np.isfinite(value), value, np.nan)
            # Rounding can carry a value just past the end of its range. Any further is a bug, and must show.
            in_range = np.clip(value, *measure.metric.range)
            self._values[measure] = np.where(np.abs(value - in_range) <= _ROUNDING, in_range, value) + 0.0
        return self._values[measure]

    def class_of(self, measure: Measure | None) -> int:
        if measure and measure.of_class is not None:
            return self.predictions.classes.index(measure.of_class)
        assert self.predictions.positive is not None
        return self.predictions.positive

    def confusion_for(self, measure: Measure) -> ConfusionCounts:
        if measure.average == "micro":
            return self.confusion.pooled()
        if measure.metric.whole and measure.of_class is None:
            return self.confusion.each_class
        return self.confusion.of_class(self.class_of(measure))

    def _from_confusion(self, measure: Measure) -> Array:
        if measure.average in ("macro", "weighted"):
            return macro(measure.metric, self.confusion.each_class, measure.formula, measure.average == "weighted")
        return measure.formula(self.confusion_for(measure))

    def _mean_over_items(self, measure: Measure) -> Array:
        return self.items.mean(self.per_item(measure))

    def _from_ranked(self, measure: Measure) -> Array:
        if measure.at:
            return measure.merit(self._best_merit(measure))
        if measure.average is None:
            return measure.formula(self.ranked(self.class_of(measure)))
        if measure.average == "micro":
            return measure.formula(self._ranked_micro())
        weight = self.class_totals if measure.average == "weighted" else self.class_totals > 0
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
        size = len(self.predictions.classes)
        threads = None if self.predictions.size > CHUNK_ROWS // 4 else 1
        return np.stack(list(tracked(in_parallel(work, range(size), threads), "Ranking", size)), axis=-1)

    def mean_auc(self) -> Array:
        predictions, totals, size = self.predictions, self.class_totals, len(self.predictions.classes)
        cell = nested(predictions.array("group"), predictions.array("label"), size)

        def against_others(index: int) -> Array:
            above = self.ranked(index, with_rows=True).others_above()
            above = above if self.mass is None else above * self.mass
            sums = sum_by(cell, above, predictions.groups * size)
            pairs = totals * totals[..., index, None] * (np.arange(size) != index)
            return np.where(pairs > 0, sums.reshape(totals.shape) / pairs, 0).sum(-1)

        present = (totals > 0).sum(-1)
        return self._over_classes(against_others).sum(-1) / (present * (present - 1))

    def _best_merit(self, measure: Measure) -> Array:
        tally = self.ranked()
        nothing = np.zeros_like(tally.positives)
        above_all = Steps(nothing, nothing, nothing, nothing, tally.positives, tally.negatives)
        return np.fmax(
            tally.largest(lambda steps: merit_within_bound(measure, steps)), merit_within_bound(measure, above_all)
        )

    def operating_threshold(self, measure: Measure) -> float | None:
        """The highest threshold at which an operating point has its value."""
        best, tally = measure.merit(self.value(measure)[0]), self.ranked()
        if np.isnan(best):
            return None
        reaches = tally.each(lambda steps: merit_within_bound(measure, steps)) >= best - TOLERANCE * abs(best)
        if reaches.any():
            return self.predictions.sign * float(tally.step_thresholds()[reaches.argmax()]) + 0.0
        return self.predictions.sign * float(np.nextafter(tally.score_range[1], np.inf))


_FROM_TALLY: dict[str, Callable[[Tallies, Measure], Array]] = {
    "confusion": Tallies._from_confusion,
    "ranked": Tallies._from_ranked,
    "class pairs": lambda tallies, measure: measure.formula(tallies),
    "rows": lambda tallies, measure: measure.formula(tallies.rows(measure.family)),
    "items": Tallies._mean_over_items,
    "sets": Tallies._mean_over_items,
    "quantiles": lambda tallies, measure: measure.formula(tallies.quantiles),
}
