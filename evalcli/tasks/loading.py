"""From tables of predictions to each model's predictions, all over the same rows. Each step is taken once:

choose columns, read and check, join, drop, decide the task.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from evalcli.columns import checks
from evalcli.columns.checked import CheckedRows
from evalcli.columns.column import Column, Kind
from evalcli.columns.conversion import with_numbers
from evalcli.columns.groups import by_name, cross, levels_of
from evalcli.columns.join import is_matched, joined, side_by_side
from evalcli.columns.missing import first_fault, is_complete, missing_value
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import (
    Candidates,
    ModelSource,
    Outputs,
    first_proba,
    head_values,
    kept_values,
    model_sources,
)
from evalcli.columns.reading import read_columns
from evalcli.columns.shared import SharedColumns, refuse_difference
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.formats.opening import open_table
from evalcli.formats.table import Fault, InputTable
from evalcli.metrics.record import Measure
from evalcli.options.shared import PredictionOptions
from evalcli.results import GroupKey
from evalcli.tasks.record import Evidence, Inputs, Model, Task, Truth
from evalcli.tasks.registry import decide_task, declared_task, label_kind
from evalcli.text import quoted


@dataclass
class PredictionSet:
    task: Task
    truth: Truth
    models: list[Model]
    rows: int
    dropped: int
    group_keys: list[GroupKey]
    distinct_ids: int | None
    columns: dict[str, Any]
    encodings: list[str]
    notes: list[str]

    @property
    def has_curves(self) -> bool:
        """A lone score has no meaning until a class is known to be positive."""
        is_unsure = self.truth.positive is None and self.models[0].predictions.positive is not None
        return not is_unsure and all(model.predictions.has_scores for model in self.models)

    def bound(self, measures: Sequence[Measure]) -> list[Measure]:
        return self.task.bound(measures, self.truth)


def open_tables(sources: Sequence[Any], options: PredictionOptions) -> tuple[list[InputTable], InputTable | None]:
    if not sources:
        raise UsageError("Give a table of predictions.")
    if [str(it) for it in (*sources, options.truth) if isinstance(it, str | Path)].count("-") > 1:
        raise UsageError("Only one input can come from stdin.")
    tables = [open_table(source, options) for source in sources]
    return tables, open_table(options.truth, options) if options.truth else None


def load_predictions(
    tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
) -> PredictionSet:
    sources, shared = model_sources(tables, options), SharedColumns(tables, truth, options, needs)
    if len(needs.thresholds) not in (0, 1, len(sources)):
        raise UsageError(f"--threshold is given {len(needs.thresholds)} times, but give one, or one for each model.")
    declared = declared_task(options.task, needs)
    labels = _labels_as_read(shared, sources, declared, options)
    candidates = [Candidates(source, labels[0], options, needs) for source in sources]
    sure = [*labels, *shared.required, *(column for it in candidates for column in it.sure_columns)]
    spare = {column for it in candidates for column in it.columns}.difference(sure)
    rows = _read_and_join(shared, sure, spare, options)

    # Rows that will be dropped, or that count 0 times, have no say in the task.
    kept = _usable(rows, sure, shared, options)
    seen = kept_values(kept, labels[0])
    evidence = Evidence(seen, options.match, [Outputs(it, kept, seen) for it in candidates])
    task = declared or decide_task(evidence, needs)

    chosen = [task.choose_columns(outputs) for outputs in evidence.outputs]
    labels = [column.read_as(task.outcome) for column in labels]
    used = list(dict.fromkeys([*labels, *shared.required, *(column for it in chosen for column in it.used)]))
    rows = with_numbers(rows, [it.read_as(Kind.CLASSES) for it in used if it.key not in rows.keys])
    inputs = Inputs(rows, labels, chosen, options, needs)
    faults = [*_shared_faults(rows, shared), *_totals(inputs), *task.faults(inputs)]
    _refuse_faults(rows, used, faults, options)
    inputs = inputs._replace(rows=_usable(rows, used, shared, options))
    return _assembled(task, inputs, sources, shared, _dropped(rows, used, shared, options))


def _labels_as_read(
    shared: SharedColumns, sources: list[ModelSource], declared: Task | None, options: PredictionOptions
) -> list[Column]:
    first, values = shared.labels[0], head_values(shared.labels[0])
    kind = label_kind(declared, values, may_lose_rows=bool(options.drop_missing or options.count))
    # Many whole numbers are classes if each has its probability.
    may_be_classes = kind is Kind.NUMBERS and not declared and not values.is_fractional
    if may_be_classes and all(first_proba(source, first, options) for source in sources):
        kind = Kind.CLASSES
    return [column.read_as(kind) for column in shared.labels]


def _read_and_join(
    shared: SharedColumns, sure: list[Column], spare: set[Column], options: PredictionOptions
) -> CheckedRows:
    is_streamed, reads = len(shared.tables) == 1 and not shared.ids, []
    for table in shared.tables:
        own = [column for column in (*sure, *spare, *shared.columns) if column.table is table]
        read = read_columns(table, own, options, spare, is_streamed)
        reads.append(read)
        no_id = _first_empty_id(read, own) if shared.joins_on_id and not options.drop_missing else None
        if read.stopped_by or len(shared.tables) > 1:
            _refuse_faults(read, [column for column in sure if column.table is table], [no_id], options)
    if not shared.joins_on_id:
        return side_by_side(reads)
    ids = [read.series(shared.id_key(read, column)) for read, column in zip(reads, shared.ids, strict=True)]
    # Models' own files may repeat their ids in step, as after repeated cross-validation.
    return joined(reads, ids, options.drop_missing, may_repeat=not options.truth)


def _first_empty_id(read: CheckedRows, columns: list[Column]) -> Fault | None:
    ids = next(column for column in columns if column.kind is Kind.TEXT)
    found = read.first(ids.table, ids.expr == "")
    return missing_value(ids, found[0], "") if found else None


def _classes_among(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.kind is Kind.CLASSES]


def _refuse_faults(
    rows: CheckedRows, columns: list[Column], others: list[Fault | None], options: PredictionOptions
) -> None:
    if fault := first_fault(rows, columns, options.drop_missing, _classes_among(columns), others):
        raise fault.error()


def _shared_faults(rows: CheckedRows, shared: SharedColumns) -> list[Fault | None]:
    faults = [checks.negative_weight(rows, column) for column in shared.weight[:1]]
    return faults + [checks.bad_count(rows, column) for column in shared.count[:1]]


def _totals(inputs: Inputs) -> list[Fault | None]:
    faults = []
    for model in inputs.models:
        table = model.used[0].table
        if inputs.options.skip_footer is None and table.parts[0].delimiter:
            columns = [it for it in (*inputs.labels, model.score, model.pred) if it and it.table is table]
            faults.append(checks.unmarked_totals(inputs.rows, columns))
    return faults


def _is_whole(rows: CheckedRows, columns: list[Column]) -> pl.Expr:
    return is_matched(rows) & is_complete(rows, columns, _classes_among(columns))


def _usable(rows: CheckedRows, columns: list[Column], shared: SharedColumns, options: PredictionOptions) -> CheckedRows:
    if options.drop_missing:
        rows = rows.filter(_is_whole(rows, columns))
    if shared.count:
        # A row with a count of 0 is not in the expanded file, so it must not bring a class or a group.
        rows = rows.filter(shared.count[0].expr.ne_missing(0))
    if not rows.size:
        raise UsageError(f"No rows of {shared.tables[0].name} are left: all are dropped or have a count of 0.")
    return rows


def _dropped(rows: CheckedRows, columns: list[Column], shared: SharedColumns, options: PredictionOptions) -> int:
    if not options.drop_missing:
        return 0
    gone = rows.filter(~_is_whole(rows, columns))
    count = shared.count[0].expr.fill_null(1) * rows.repeats if shared.count else rows.repeats
    return int(gone.value(count.sum())) if shared.count or rows.has_repeats else gone.size


def _assembled(
    task: Task, inputs: Inputs, sources: list[ModelSource], shared: SharedColumns, dropped: int
) -> PredictionSet:
    rows, truth = inputs.rows, task.truth(inputs)
    task.bound(inputs.needs.measures, truth)
    columns, group_keys = _shared_columns(inputs, shared, truth)
    base = task.empty_predictions(rows.frame.with_columns(**columns), rows.size, truth)
    base = replace(base, groups=max(len(group_keys), 1))
    models = []
    for place, source in enumerate(sources):
        model = Model(source.name, base, inputs.models[place].names())
        task.add_outputs(model, place, inputs, truth)
        model.predictions = _own_columns(model.predictions, rows).held()
        models.append(model)
    return PredictionSet(
        task,
        truth,
        models,
        rows=checks.total_count(rows, columns["count"]) if "count" in columns else rows.size,
        dropped=dropped,
        group_keys=group_keys,
        distinct_ids=shared.distinct_ids(rows),
        columns=shared.names(),
        encodings=sorted({part.encoding for table in shared.tables for part in table.parts if part.encoding}),
        notes=[note for table in shared.tables for note in table.notes] + [note for it in models for note in it.notes],
    )


def _own_columns(predictions: Predictions, rows: CheckedRows) -> Predictions:
    return replace(predictions, rows=predictions.rows.drop(rows.keys))


def _shared_columns(inputs: Inputs, shared: SharedColumns, truth: Truth) -> tuple[dict[str, pl.Expr], list[GroupKey]]:
    rows, (first, *others) = inputs.rows, inputs.labels
    columns = {"label": truth.values(rows, first)}
    mend = "" if shared.joins_on_id else ". If the rows are in another order, join them with --id"
    for other in others:
        problem = f"the label differs from that in {first.table.name}{mend}"
        refuse_difference(rows, other, columns["label"], truth.values(rows, other), problem)
    if shared.weight:
        columns["weight"] = shared.weight[0].expr
        if not 1e-60 < (total := rows.value((columns["weight"] * rows.repeats).sum())) < 1e60:
            raise UsageError(f"The weights in column {quoted(shared.weight[0].name)} sum to {total:g}.")
    if shared.count or rows.has_repeats:
        columns["count"] = shared.count[0].expr * rows.repeats if shared.count else rows.repeats
    if shared.cluster:
        columns["cluster"] = by_name(rows, shared.cluster[0])
    shared.refuse_disagreement(rows)
    if not shared.slicing:
        return columns, []
    columns["group"], names = cross(rows, [levels_of(rows, column) for column in shared.slicing])
    titles = [column.name for column in shared.slicing]
    return columns, [dict(zip(titles, values, strict=True)) for values in names]
