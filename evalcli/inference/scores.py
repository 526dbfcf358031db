"""One model's values: pooled, in each group, and across the groups."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat

import numpy as np

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.engine.sums import sum_by
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.metrics.classes import f_of, f_score
from evalcli.metrics.families import TAGS
from evalcli.metrics.record import REGISTRY, Measure
from evalcli.metrics.tags import over_tags
from evalcli.options.shared import Inference
from evalcli.results import GroupKey, Interval, MetricValues, amount, number
from evalcli.results.score import Across, Group


def reported(measure: Measure, value: float) -> float | None:
    return amount(value) if measure.metric.is_count and value == value else number(value)


def _each_reported(measure: Measure, values: Array) -> list[float | None]:
    if measure.metric.is_count or np.isnan(values).any():
        return [reported(measure, it) for it in values.tolist()]
    return values.tolist()


class Scores:
    def __init__(self, predictions: Predictions, measures: Sequence[Measure], keys: Sequence[GroupKey] = ()) -> None:
        self.predictions, self.keys = predictions, list(keys)
        self.measures = {measure.text: measure for measure in measures}
        self.pooled = Tallies(predictions.pooled())
        self.grouped = Tallies(predictions) if predictions.groups > 1 else self.pooled
        self.intervals: dict[str, Interval] = {}
        self.group_intervals: dict[str, list[Interval]] = {}
        self.included = np.ones(len(self.keys), bool)

    @cached_property
    def values(self) -> MetricValues:
        found = zip(self.measures.items(), self.pooled.values(list(self.measures.values())), strict=True)
        return {text: reported(measure, values[0]) for (text, measure), values in found}

    @cached_property
    def thresholds(self) -> MetricValues:
        return {text: self.pooled.operating_threshold(it) for text, it in self.measures.items() if it.at}

    def in_groups(self, text: str) -> tuple[Tallies, Measure] | None:
        """An operating point is applied to every group at the pooled threshold, as a deployed model would be."""
        measure = self.measures[text]
        if not measure.at:
            return self.grouped, measure
        if (threshold := self.thresholds[text]) is None:
            return None
        return Tallies(self.predictions.at_threshold(threshold)), replace(measure, at=None)

    @cached_property
    def group_values(self) -> dict[str, Array]:
        sources = {text: self.in_groups(text) for text in self.measures}
        return {text: it[0].value(it[1]) if it else np.full(len(self.keys), np.nan) for text, it in sources.items()}

    @cached_property
    def group_rows(self) -> Array:
        """A task whose rows are not the table's says how many each one has `listed`."""
        if self.predictions.has("listed"):
            return sum_by(self.predictions.array("group"), self.predictions.array("listed"), self.predictions.groups)
        if len(self.predictions.classes) == 2 and not self.predictions.has_sets:
            return self.grouped.unweighted.class_totals.sum(-1)
        return self.grouped.unweighted.totals

    @cached_property
    def group_items(self) -> Array | None:
        return self.grouped.items.totals if self.predictions.has("item") else None

    def add_intervals(self, texts: Iterable[str], options: Inference, in_groups: bool = False) -> None:
        from evalcli.inference.intervals import intervals

        measures = {text: self.measures[text] for text in texts}
        found = intervals(self.pooled, list(measures.values()), options)
        self.intervals = {text: found[measure][0] for text, measure in measures.items()}
        if in_groups and self.keys:
            found = intervals(self.grouped, [measure for measure in measures.values() if not measure.at], options)
            for text, measure in measures.items():
                if not measure.at:
                    self.group_intervals[text] = found[measure]
                elif source := self.in_groups(text):
                    self.group_intervals[text] = intervals(source[0], [source[1]], options)[source[1]]

    def exclude_groups(self, min_rows: int, min_positives: int) -> None:
        if min_positives and self.predictions.positive is None:
            raise UsageError("--min-positives is for two classes. Use --min-rows.")
        if min_rows:
            self.included &= (self.group_rows if self.group_items is None else self.group_items) >= min_rows
        if min_positives:
            self.included &= self.group_positives >= min_positives

    @cached_property
    def group_positives(self) -> Array:
        return self.grouped.unweighted.class_totals[:, self.grouped.class_of(None)]

    def groups(self, with_positives: bool = False) -> list[Group]:
        if not self.keys:
            return []
        columns = [_each_reported(self.measures[text], values) for text, values in self.group_values.items()]
        metrics = [dict(zip(self.measures, values, strict=True)) for values in zip(*columns, strict=True)]
        intervals = [{text: found[at] for text, found in self.group_intervals.items()} for at in range(len(self.keys))]
        rows, items, positives = (
            repeat(None) if it is None else it.astype(np.int64).tolist()
            for it in (self.group_rows, self.group_items, self.group_positives if with_positives else None)
        )
        return list(map(Group, self.keys, rows, metrics, intervals, (~self.included).tolist(), items, positives))

    def across(self, text: str) -> Across:
        values = self.group_values[text][self.included]
        if not len(values):
            return Across(None, None, None, None)
        spread = values.std(ddof=1) if len(values) > 1 else np.nan
        return Across(*map(number, (values.mean(), spread, values.min(), values.max(), self._of_means(text))))

    def _of_means(self, text: str) -> float:
        measure = self.measures[text]
        if measure.metric.formula is not f_score:
            return np.nan
        metrics = map(over_tags if measure.family is TAGS else REGISTRY.__getitem__, ("precision", "recall"))
        precision, recall = (
            self.grouped.value(replace(measure, metric=it, arguments=()))[self.included].mean() for it in metrics
        )
        return float(f_of(precision, recall, dict(measure.arguments).get("beta") or 1.0))
