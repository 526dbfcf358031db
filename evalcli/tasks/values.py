"""Each row already has its result, such as 0 or 1, or a rating. Rows that share an id are one item's samples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from evalcli.columns import advice, checks
from evalcli.columns.checked import CheckedRows, absent
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.join import first_repeat
from evalcli.columns.missing import refuse_faults
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import named_sources
from evalcli.columns.reading import as_results
from evalcli.columns.repeats import numbered
from evalcli.columns.shared_rows import SharedRows
from evalcli.columns.spellings import OUTCOMES
from evalcli.engine.items import ItemTally
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.metrics.families import QUANTILES, SUCCESSES, VALUES
from evalcli.metrics.record import Measure, Metric
from evalcli.options.shared import PredictionOptions
from evalcli.tasks.record import Model, PredictionSet, SelfReadingTask, Truth, assembled
from evalcli.text import quoted

_ITEM_NAMES = [f"{it}_id" for it in ("doc", "task", "question", "problem", "prompt", "item", "example", "instance")]
_MOST_SUMMARY_SAMPLES = 1000


class Values(SelfReadingTask):
    name = "values"
    families = (VALUES, SUCCESSES, QUANTILES)
    loss_metric = "mean"
    own_options = ("value", "lower_is_better", "independent")
    unused_options = ("score", "pred", "proba", "positive", "logits", "classes", "lower_is_positive")

    def is_asked_for(self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions) -> bool:
        return bool(options.value)

    def load(
        self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
    ) -> PredictionSet:
        if not options.value:
            raise advice.no_value(tables[0])
        if needs.thresholds:
            raise UsageError("--threshold is for scores of classes, and not for --value.")
        sources = named_sources(tables, options.value, "--value")
        given = [_as_read(table, table.index(str(column), "--value")) for _, table, column in sources]
        shared = SharedRows(tables, truth, options, needs._replace(samples=not options.independent))
        suspects, items = _unnamed_items(shared), [] if options.independent else shared.read_ids
        rows = shared.read([*given, *shared.required, *items], suspects, given, NaWords.AMONG_NUMBERS)
        rows, columns = (
            as_results(rows, [it for it in given if it.is_coded]),
            [it.read_as(Kind.NUMBERS) for it in given],
        )
        used = [*columns, *shared.required, *items[:1]]
        refuse_faults(rows, used, options.drop_missing, [*shared.faults(rows), *_no_outcomes(rows, columns, needs)])
        dropped, rows = shared.dropped(rows, used), shared.usable(rows, used)
        for column in suspects:
            mend = "If those rows are samples of one item, say so with --id; if not, with --independent"
            checks.refuse_repeats(rows, column, f". {mend}", "--id", column.name)
        common, keys = shared.values(rows, {})
        if items:
            common |= _items(rows, shared)
        base = Predictions(rows.frame.with_columns(**common), rows.size, groups=len(keys) or 1)
        models = [
            Model(name, base.with_columns(value=_own_samples(rows, column)), {"value": column.name})
            for (name, _, _), column in zip(sources, columns, strict=True)
        ]
        loaded = assembled(self, Truth(lower_is_better=options.lower_is_better), models, rows, shared, keys, dropped)
        loaded.items = loaded.distinct_ids = int(ItemTally(models[0].predictions.pooled()).totals[0])
        return loaded

    def bound(self, measures: Sequence[Measure], truth: Truth) -> list[Measure]:
        measures = super().bound(measures, truth)
        return [replace(it, metric=_turned(it.metric)) for it in measures] if truth.lower_is_better else measures

    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        if not np.isin(model.predictions.array("value"), (0, 1)).all():
            return ["mean", "p5", "median", "p95"], []
        samples = min(int(ItemTally(model.predictions).sizes.min()), _MOST_SUMMARY_SAMPLES)
        return ["mean", *([f"pass@{samples}", f"pass^{samples}"] if samples > 1 else [])], []

    def comparison_metric(self, models: Sequence[Model]) -> str:
        return "mean"


@cache
def _turned(metric: Metric) -> Metric:
    return replace(metric, direction="lower")


def _as_read(table: InputTable, place: int) -> Column:
    has_words = any(name.lower() in OUTCOMES for name in DistinctValues(table.head(place)).real)
    return Column(table, place, Kind.CATEGORIES if has_words else Kind.NUMBERS)


def _unnamed_items(shared: SharedRows) -> list[Column]:
    """Samples that are taken for items would make an interval too narrow."""
    needs, table = shared.needs, shared.tables[0]
    if shared.ids or shared.cluster or shared.options.independent or table.engine:
        return []
    if not (needs.independent_rows or needs.asks_for(SUCCESSES)) or needs.folds:
        return []
    return [Column(table, at, Kind.TEXT) for at in table.named(*_ITEM_NAMES)]


def _no_outcomes(rows: CheckedRows, columns: list[Column], needs: Needs) -> list[Fault | None]:
    if not (measure := needs.asks_for(SUCCESSES)):
        return []

    def problem(cell: str) -> str:
        return f"{measure.text} needs values that are 0 or 1, not {quoted(cell)}"

    return [rows.first_fault(it, ~it.expr.is_in([0.0, 1.0]) & it.expr.is_not_nan(), problem) for it in columns]


def _items(rows: CheckedRows, shared: SharedRows) -> dict[str, pl.Expr]:
    column = shared.ids[0]
    ids = rows.series(column.expr)
    if first_repeat(ids) is None and not (shared.count or rows.has_repeats):
        return {}
    names, codes = numbered(ids)
    item = pl.lit((names.rank("dense") - 1).gather(codes))
    problem = f"this differs from an earlier row of the same {quoted(column.name)}, but an item has one"
    for own in (*shared.weight[:1], *shared.cluster[:1]):
        if fault := rows.first_change(own, item, problem):
            raise fault.error()
    return {"item": item}


def _own_samples(rows: CheckedRows, column: Column) -> pl.Expr:
    if absent(column.table) not in rows.frame.collect_schema():
        return column.expr
    return pl.when(pl.col(absent(column.table))).then(np.nan).otherwise(column.expr)
