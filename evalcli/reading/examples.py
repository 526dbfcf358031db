"""A table to learn from: a label, and features that are numbers or categories."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.options.commands import FitOptions, RunOptions
from evalcli.reading import advice, roles
from evalcli.reading.class_names import Classes, Values
from evalcli.reading.columns import Coded, Columns, Wanted, read_columns
from evalcli.reading.numbers import decimal_evidence, to_numbers
from evalcli.reading.outcomes import choose_positive
from evalcli.reading.table import Table
from evalcli.text import listed, natural_key, quoted


class Feature(NamedTuple):
    """Numbers, with NaN for missing; or codes into `levels`, with -1 for missing."""

    name: str
    values: Array
    levels: list[str] | None = None

    @property
    def is_missing(self) -> Array:
        return np.isnan(self.values) if self.levels is None else self.values < 0


@dataclass
class Examples:
    task: str
    label_name: str
    label: Array
    classes: Classes | None
    positive: int | None
    features: list[Feature]
    usable: Array  # which rows have what they need
    texts: dict[int, pl.Series]
    notes: list[str]

    def settings(self) -> dict[str, Any]:
        positive = self.classes.names[self.positive] if self.classes and self.positive is not None else None
        columns = {"label": self.label_name, "features": [feature.name for feature in self.features]}
        return {"task": self.task, "positive": positive, "columns": columns}

    def keep(self, rows: Array) -> None:
        if not rows.any():
            raise UsageError("No rows are left once those with missing values are dropped.")
        if not rows.all():
            self.label = self.label[rows]
            self.features = [feature._replace(values=feature.values[rows]) for feature in self.features]
            self.texts = {index: cells.filter(rows) for index, cells in self.texts.items()}


class Choice(NamedTuple):
    label: int
    features: list[int]
    notes: list[str]


def choose_columns(table: Table, options: FitOptions | RunOptions, reserved: Collection[str | None] = ()) -> Choice:
    """`reserved` names columns with another job, such as the id, which are features only if asked for."""
    label = roles.find(table, "label", options.label)
    if label is None:
        raise advice.no_label(table)
    excluded = {label, *(table.index(name, "--exclude") for name in options.exclude)}
    named = [table.index(name, "--features") for name in dict.fromkeys(options.features)]
    if label in named:
        raise UsageError(f"The label {quoted(table.columns[label])} cannot be a feature too.")
    # In a sorted file, a row's number gives its label away.
    indices = [name for name in table.columns if re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name)]
    others = {role: [it] if isinstance(it, str) else list(it) for role, it in (options.other_roles or {}).items()}
    given = [*filter(None, reserved), *(name for role, names in others.items() if role != "stratify" for name in names)]
    unasked = set() if named else set(table.named("id", *indices, *given)) - excluded
    features = [at for at in named or range(len(table.columns)) if at not in excluded | unasked]
    if not features:
        raise UsageError(f"{table.name} has no feature columns left to learn from.")
    if len({table.columns[at] for at in features}) < len(features):
        for at in features:
            table.find(table.columns[at])
    notes = [
        f"The config's {role} column is not applied here." for role in ("weight", "count", "cluster") if role in others
    ]
    if unasked:
        notes.append(f"Not used unless 'features' names them: {listed(table.columns[at] for at in sorted(unasked))}.")
    if dates := [table.columns[at] for at in features if (kind := table.stored_type(at)) and kind.is_temporal()]:
        raise UsageError(f"{listed(dates)} holds times, which are neither numbers nor categories. See --exclude.")
    return Choice(label, features, table.notes + notes)


def read_examples(
    table: Table,
    choice: Choice,
    options: FitOptions | RunOptions,
    is_regression: Callable[[Values], bool],
    as_text: Collection[int] = (),
) -> Examples:
    """`run` may have gaps in its features, and `fit --model concept` takes every feature for a category."""
    gaps_allowed, all_categories = isinstance(options, RunOptions), getattr(options, "model", None) == "concept"
    categories = {at for at in choice.features if all_categories or table.stored_type(at) in (pl.Categorical, pl.Enum)}
    numbers = {at for at in choice.features if at not in categories and _holds_numbers(Values(table.head(at)))}

    def read_as(regression: bool) -> Columns:
        wanted = Wanted(set(numbers), keys=set(choice.features) - numbers, texts=set(as_text))
        wanted.optional = numbers if gaps_allowed else set()
        (wanted.numbers if regression else wanted.classes).add(choice.label)
        return read_columns(table, wanted, options)

    read = read_as(is_regression(Values(table.head(choice.label))))
    if choice.label in read.coded and is_regression(Values(read.coded[choice.label].names)):
        read = read_as(True)
    features = [_feature(read, at, options.decimal, at in categories) for at in choice.features]
    label = _feature(read, choice.label, options.decimal, as_category=True)
    usable = np.ones(read.rows, bool)
    for at, column in [(choice.label, label), *(() if gaps_allowed else zip(choice.features, features, strict=True))]:
        if (missing := column.is_missing).any():
            usable &= ~missing
            if at in read.coded and not options.drop_missing:
                read.missing_fault(row := int(missing.argmax()), at, read.coded[at].name_at(row))
    read.raise_first_fault()
    examples = Examples("regression", label.name, label.values, None, None, features, usable, read.texts, choice.notes)
    if choice.label in read.coded:
        _settle_classes(examples, read.coded[choice.label], options)
    return examples


def _holds_numbers(values: Values) -> bool:
    return bool(values.real) and (values.numbers == values.real or values.is_continuous)


def _feature(read: Columns, index: int, decimal: str | None, as_category: bool) -> Feature:
    name = read.table.columns[index]
    if index in read.numbers:
        return Feature(name, read.numbers[index])
    column = read.coded[index]
    values = Values(column.names)
    if not as_category and {it.lower() for it in values.real} <= {"true", "false"}:
        truths = column.names.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
        return Feature(name, column.recode(truths.cast(pl.Float64).to_numpy()))
    if not as_category and values.numbers == values.real:
        return Feature(
            name,
            column.recode(to_numbers(column.names, decimal or decimal_evidence(sorted(values.real))[0]).to_numpy()),
        )
    levels = sorted(values.spellings - values.missing, key=natural_key)
    places = {level: place for place, level in enumerate(levels)}
    return Feature(name, column.recode(np.array([places.get(it, -1) for it in column.names], np.int32)), levels)


def _settle_classes(examples: Examples, column: Coded, options: FitOptions | RunOptions) -> None:
    classes = examples.classes = Classes(Values(column.names), options.match)
    if len(classes.names) < 2 and getattr(options, "model", None) != "concept":
        raise UsageError(f"Column {quoted(examples.label_name)} has one class only, so there is nothing to learn.")
    examples.task = "multiclass" if len(classes.names) > 2 else "binary"
    if examples.task == "multiclass" and (isinstance(options, FitOptions) or options.task == "binary"):
        raise UsageError(f"This needs two classes, but {quoted(examples.label_name)} has {listed(classes.names)}.")
    examples.positive = choose_positive(classes, examples.task, options.positive)
    examples.label = classes.encode(column)
