"""From tables of predictions to each model's predictions, all over the same rows. Each step is taken once:

choose columns, read and check, join, drop, decide the task.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalcli.columns.column import Column, Kind
from evalcli.columns.missing import refuse_faults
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
from evalcli.columns.reading import as_numbers
from evalcli.columns.shared_rows import SharedRows
from evalcli.columns.where import choose_rows
from evalcli.errors import UsageError
from evalcli.formats.opening import open_each
from evalcli.formats.table import InputTable
from evalcli.options.shared import PredictionOptions
from evalcli.tasks.record import Evidence, Inputs, LabelTask, Model, PredictionSet, assembled
from evalcli.tasks.registry import decide_task, declared_task, label_kind, na_words, self_reading_task


def open_tables(sources: Sequence[Any], options: PredictionOptions) -> tuple[list[InputTable], InputTable | None]:
    if not sources:
        raise UsageError("Give a table of predictions.")
    tables = open_each([*sources, options.truth] if options.truth else sources, options)
    if len(tables) > 1 and (counted := next((table for table in tables if table.engine), None)):
        raise UsageError(
            f"Only counts come from {counted.name}, and those cannot be joined. Join the tables in its own engine, "
            "and name each model's column with `score` or `pred`."
        )
    choose_rows(tables, options)
    return (tables[:-1], tables[-1]) if options.truth else (tables, None)


def load_predictions(
    tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
) -> PredictionSet:
    models = max(len(tables), len(options.score), len(options.pred), len(options.value))
    if len(needs.thresholds) not in (0, 1, models):
        raise UsageError(f"--threshold is given {len(needs.thresholds)} times, but give one, or one for each model.")
    if task := self_reading_task(tables, truth, options, needs):
        return task.load(tables, truth, options, needs._replace(measures=[task.own(it) for it in needs.measures]))
    return _with_labels(tables, truth, options, needs)


def _with_labels(
    tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
) -> PredictionSet:
    sources, shared = model_sources(tables, options), SharedRows(tables, truth, options, needs)
    shared.find_labels()
    declared = declared_task(options.task, needs)
    labels = _labels_as_read(shared, sources, declared)
    candidates = [Candidates(source, labels[0], options, needs) for source in sources]
    sure = [*labels, *shared.required, *(column for it in candidates for column in it.sure_columns)]
    read = {*sure, *(column for it in candidates for column in it.columns)}
    predicted = [column for it in candidates for column in (*it.preds, *it.scores)]
    rows = shared.read(sure, read, predicted, na_words(declared))

    # Rows that will be dropped, or that count 0 times, have no say in the task.
    kept = shared.usable(rows.using(sure), sure)
    seen = kept_values(kept, labels[0])
    evidence = Evidence(seen, options.match, [Outputs(it, kept, seen) for it in candidates])
    task = declared or decide_task(evidence, needs)

    chosen = [outputs.with_scale(task.choose_columns(outputs)) for outputs in evidence.outputs]
    labels = [column.read_as(task.outcome) for column in labels]
    used = list(dict.fromkeys([*labels, *shared.required, *(column for it in chosen for column in it.used)]))
    rows = as_numbers(rows, [it.read_as(Kind.CLASSES) for it in used if it not in read]).using(used)
    inputs = Inputs(rows, labels, chosen, options, needs)
    refuse_faults(rows, used, options.drop_missing, [*shared.faults(rows), *task.faults(inputs)])
    inputs = inputs._replace(rows=shared.usable(rows, used))
    return _assembled(task, inputs, sources, shared, shared.dropped(rows, used))


def _labels_as_read(shared: SharedRows, sources: list[ModelSource], declared: LabelTask | None) -> list[Column]:
    first, values, options = shared.labels[0], head_values(shared.labels[0]), shared.options
    kind = label_kind(declared, values, may_lose_rows=bool(options.drop_missing or options.count))
    # Many whole numbers are classes if each has its probability.
    may_be_classes = kind is Kind.NUMBERS and not declared and not values.is_fractional
    if may_be_classes and all(first_proba(source, first, options) for source in sources):
        kind = Kind.CLASSES
    return [column.read_as(kind) for column in shared.labels]


def _assembled(
    task: LabelTask, inputs: Inputs, sources: list[ModelSource], shared: SharedRows, dropped: int
) -> PredictionSet:
    rows, truth = inputs.rows, task.truth(inputs)
    task.bound(inputs.needs.measures, truth)
    columns, keys = shared.values(rows, {column: truth.values(rows, column) for column in inputs.labels})
    base = replace(task.empty_predictions(rows.frame.with_columns(**columns), rows.size, truth), groups=len(keys) or 1)
    models = [Model(source.name, base, own.names()) for source, own in zip(sources, inputs.models, strict=True)]
    for place, model in enumerate(models):
        task.add_outputs(model, place, inputs, truth)
    return assembled(task, truth, models, rows, shared, keys, dropped)
