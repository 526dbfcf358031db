"""A table to learn from: a label, and features that are numbers or categories."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalcli import limits
from evalcli.arrays import Array
from evalcli.columns import advice, checks, roles
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.missing import missing_names
from evalcli.columns.numbers import decimal_evidence, to_numbers
from evalcli.columns.where import choose_rows
from evalcli.engine.predictions import Predictions, frame_of
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.shared import FeatureOptions
from evalcli.tasks.record import LabelTask, Truth
from evalcli.tasks.registry import task_to_learn
from evalcli.text import listed, natural_key, quoted


class Feature(NamedTuple):
    """Numbers, with NaN for missing; or codes into `levels`, with -1 for missing."""

    name: str
    values: Array
    levels: list[str] | None = None


@dataclass
class TrainingTable:
    task: LabelTask
    truth: Truth
    label: Feature
    features: list[Feature]
    dropped: int
    notes: list[str]

    @property
    def is_positive(self) -> Array:
        return self.label.values == self.truth.positive

    def settings(self) -> dict[str, Any]:
        columns = {"label": self.label.name, "features": [feature.name for feature in self.features]}
        return {"task": self.task.name, "positive": self.truth.positive_name, "columns": columns}

    def predictions(self, rows: Array | slice, **outputs: Array | None) -> Predictions:
        frame = frame_of({"label": self.label.values[rows]} | outputs)
        return self.task.empty_predictions(frame.lazy(), len(frame), self.truth)


class TrainingColumns(NamedTuple):
    label: int
    features: list[Column]
    categories: set[int]  # the places of those that are categories, whatever they hold
    all_categories: bool  # as for concept learning, which can also do with one class
    notes: list[str]


def choose_columns(
    table: InputTable, options: FeatureOptions, reserved: Collection[str | None] = (), all_categories: bool = False
) -> TrainingColumns:
    """`reserved` names columns with another job, such as the id, which are features only if asked for."""
    choose_rows([table], options)
    label = roles.find(table, "label", options.label)
    if label is None:
        raise advice.no_label(table)
    excluded = {label, *(table.index(name, "--exclude") for name in options.exclude)}
    named = [table.index(name, "--features") for name in dict.fromkeys(options.features)]
    if label in named:
        raise UsageError(f"The label {quoted(table.columns[label])} cannot be a feature too.")
    # In a sorted file, a row's number gives its label away.
    indices = [name for name in table.columns if re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name)]
    others = options.other_columns
    given = [*filter(None, reserved), *(name for role, names in others.items() if role != "stratify" for name in names)]
    # A map that holds the label would give it away.
    holders = {it.root for it in table.inner.values()}
    # And a column that --where holds to one value says nothing.
    fixed = [it.column for it in table.conditions if it.sign == "=="]
    unasked = set() if named else {*table.named("id", *indices, *given, *fixed), *holders} - excluded
    features = [at for at in named or range(table.width) if at not in excluded | unasked]
    _check_features(table, features)
    _refuse_unapplied(table, others, {*excluded, *named})
    notes = [left_out(table.columns[at] for at in sorted(unasked))] if unasked else []
    categories = {table.index(name, "--categorical") for name in options.categorical}
    categories.update(at for at in features if all_categories or table.stored_type(at) in (pl.Categorical, pl.Enum))
    columns = [Column(table, at, Kind.CATEGORIES if at in categories else _feature_kind(table, at)) for at in features]
    return TrainingColumns(label, columns, categories, all_categories, table.notes + notes)


def _refuse_unapplied(table: InputTable, others: dict[str, list[str]], settled: set[int]) -> None:
    """Training on each row once would answer another question than the config asks."""
    for role in ("weight", "count"):
        for at in table.named(*others.get(role, ())):
            if at not in settled:
                raise UsageError(
                    f"The config has {quoted(table.columns[at])} as the {role}, but training counts each row once. "
                    "If that is meant, add the column to `exclude`."
                )


def left_out(names: Iterable[str]) -> str:
    return f"Not used unless 'features' names them: {listed(names)}."


def _check_features(table: InputTable, features: list[int]) -> None:
    if not features:
        raise UsageError(f"{table.name} has no feature columns left to learn from.")
    if len({table.columns[at] for at in features}) < len(features):
        for at in features:
            table.find(table.columns[at])
    if dates := [table.columns[at] for at in features if (kind := table.stored_type(at)) and kind.is_temporal()]:
        raise UsageError(f"{listed(dates)} holds times, which are neither numbers nor categories. See --exclude.")


def _feature_kind(table: InputTable, index: int) -> Kind:
    values = DistinctValues(table.head(index))
    holds_numbers = bool(values.real) and (values.numbers == values.real or values.is_continuous)
    return Kind.NUMBERS if holds_numbers else Kind.CATEGORIES


def training_table(
    rows: CheckedRows, label: Column, chosen: TrainingColumns, task: LabelTask, options: FeatureOptions
) -> TrainingTable:
    if not rows.size:
        raise UsageError("No rows are left once those with missing values are dropped.")
    truth = Truth()
    if label.is_coded:
        checks.refuse_lists(rows, [label], options.match)
        classes = Classes(DistinctValues(rows.present(label), na=rows.na), options.match)
        limits.check(len(classes.names), limits.CLASSES, "classes")
        if len(classes.names) < 2 and not chosen.all_categories:
            raise UsageError(f"Column {quoted(label.name)} has one class only, so there is nothing to learn.")
        learned = task_to_learn(task, classes, label.name)
        task, truth = learned, learned.truth_of(classes, options.positive)
    own = Feature(label.name, rows.series(truth.values(rows, label)).to_numpy(), list(truth.names) or None)
    features = _features(rows, chosen.features, options.decimal, chosen.categories)
    return TrainingTable(task, truth, own, features, label.table.rows - label.table.filtered - rows.size, chosen.notes)


def _features(rows: CheckedRows, columns: list[Column], decimal: str | None, categories: set[int]) -> list[Feature]:
    described = [_described(rows, column, decimal, column.place in categories) for column in columns]
    frame = rows.frame.select(values.alias(str(at)) for at, (values, _) in enumerate(described)).collect()
    return [
        Feature(column.name, values.to_numpy(), levels)
        for column, values, (_, levels) in zip(columns, frame, described, strict=True)
    ]


def _described(
    rows: CheckedRows, column: Column, decimal: str | None, as_category: bool
) -> tuple[pl.Expr, list[str] | None]:
    if not column.is_coded:
        return column.expr, None
    names = rows.names[column]
    values = DistinctValues(names)
    if not as_category and {name.lower() for name in values.real} <= {"true", "false"}:
        truths = names.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
        return looked_up(truths.cast(pl.Float64), column.expr), None
    if not as_category and values.numbers == values.real:
        return looked_up(to_numbers(names, decimal or decimal_evidence(sorted(values.real))[0]), column.expr), None
    levels = sorted(set(names.filter(~missing_names(rows, column))), key=natural_key)
    places = {level: place for place, level in enumerate(levels)}
    return looked_up(np.array([places.get(name, -1) for name in names], np.int32), column.expr), levels
