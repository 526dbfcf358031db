"""What a task says: when it applies, which columns it takes, and how its models are judged by default."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import polars as pl

from evalcli.columns import checks
from evalcli.columns.checked import CheckedRows
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import ModelColumns, Outputs
from evalcli.columns.shared_rows import SharedRows
from evalcli.engine.predictions import Predictions
from evalcli.engine.tallies import Tallies
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.metrics.families import Family
from evalcli.metrics.record import METRICS, Measure
from evalcli.options.shared import PredictionOptions
from evalcli.results import GroupKey


class Evidence(NamedTuple):
    """What the rows that are kept show. A table to learn from has labels, but no outputs."""

    labels: DistinctValues
    match: str | None
    outputs: Sequence[Outputs] = ()


class Inputs(NamedTuple):
    """The checked rows, and the columns that the task chose."""

    rows: CheckedRows
    labels: list[Column]
    models: list[ModelColumns]
    options: PredictionOptions
    needs: Needs


class Truth(NamedTuple):
    classes: Classes | None = None
    positive: int | None = None  # None unless it is known
    lower_is_better: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.classes.names) if self.classes else ()

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else self.names[self.positive]

    def values(self, rows: CheckedRows, column: Column) -> pl.Expr:
        return self.classes.encode(rows, column) if self.classes else column.expr


@dataclass
class Model:
    name: str
    predictions: Predictions
    columns: dict[str, object] = field(default_factory=dict)
    threshold: float | None = None
    has_probabilities: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class PredictionSet:
    task: "Task"
    truth: Truth
    models: list[Model]
    rows: int
    dropped: int
    group_keys: list[GroupKey]
    columns: dict[str, Any]
    notes: list[str]
    shared: SharedRows
    checked: CheckedRows  # the first rows of the predictions, as they were read
    id_key: str | None  # the column of those that names each
    distinct_ids: int | None = None
    items: int | None = None

    @property
    def lone_name(self) -> str:
        """For the only model's curves. Those of each class need none."""
        return "" if self.truth.classes and self.truth.positive is None else self.models[0].name

    def curve_kinds(self) -> list[str]:
        return curve_kinds(self.task, self.truth, self.models)

    def bound(self, measures: Sequence[Measure]) -> list[Measure]:
        return self.task.bound(measures, self.truth)


def curve_kinds(task: "Task", truth: Truth, models: Sequence[Model]) -> list[str]:
    """Those for a page. A lone score has no meaning until a class is known to be positive."""
    is_unsure = truth.positive is None and models[0].predictions.positive is not None
    if truth.classes and (is_unsure or not all(model.predictions.has_scores for model in models)):
        return []
    return [*task.curves, *(["calibration"] if all(model.has_probabilities for model in models) else [])]


def assembled(
    task: "Task",
    truth: Truth,
    models: list[Model],
    rows: CheckedRows,
    shared: SharedRows,
    keys: list[GroupKey],
    dropped: int,
) -> PredictionSet:
    """From models whose predictions are the checked rows with further columns."""
    for model in models:
        own_columns = model.predictions.rows.drop(rows.frame.collect_schema())
        model.predictions = replace(model.predictions, rows=own_columns).held()
    first = models[0].predictions
    return PredictionSet(
        task=task,
        truth=truth,
        models=models,
        rows=checks.total_count(first.rows, pl.col("count")) if first.has("count") else rows.size,
        dropped=dropped,
        group_keys=keys,
        columns=shared.names(),
        notes=shared.notes + [note for it in models for note in it.notes],
        shared=shared,
        checked=rows,
        id_key=shared.read_ids[0].key if shared.read_ids else None,
        distinct_ids=shared.distinct_ids(rows),
    )


class Task(ABC):
    name: str
    families: tuple[Family, ...]
    loss_metric: str  # for `diagnose`
    curves: tuple[str, ...] = ()  # that are drawn by default
    unit = "item"  # what several rows make up, if they do
    keeps_rows = True  # its checked rows are rows of the user's tables

    def own(self, measure: Measure) -> Measure:
        """A name may mean one thing here and another elsewhere, as accuracy does."""
        if measure.family in self.families and measure.average != "samples":
            return measure
        namesakes = (it for it in METRICS if it.name == measure.metric.name and it.family in self.families)
        if measure.average == "samples" or (metric := next(namesakes, None)) is None:
            raise UsageError(
                f"{measure.text} is no metric for the task {self.name}. `evalcli metrics` lists those of each."
            )
        return replace(measure, metric=metric)

    def bound(self, measures: Sequence[Measure], truth: Truth) -> list[Measure]:
        """The measures as they apply to these classes: that in recall[1.0] is spelled as the data spells it."""
        classes = truth.classes
        return [
            replace(it, of_class=classes.names[classes.index(it.of_class, it.text)]) if it.of_class and classes else it
            for it in map(self.own, measures)
        ]

    @abstractmethod
    def summary_metrics(self, model: Model, truth: Truth) -> tuple[list[str], list[str]]:
        """The metrics of the default summary, and notes on what the input does not allow."""

    @abstractmethod
    def comparison_metric(self, models: Sequence[Model]) -> str: ...

    def blind_models(self, tallies: Tallies) -> dict[Family, list[Tallies]]:
        """For each family, the models that ignore their input. The best of them shows what no skill scores."""
        return {}


class SelfReadingTask(Task):
    """It is known before any row is read, and so reads its own columns."""

    own_options: tuple[str, ...]  # which no other task takes
    unused_options: tuple[str, ...]

    @abstractmethod
    def is_asked_for(self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions) -> bool: ...

    @abstractmethod
    def load(
        self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
    ) -> PredictionSet: ...


class LabelTask(Task):
    """A row has one label, and the labels show which of these tasks it is."""

    outcome: Kind  # what the truth is read as
    na: NaWords = NaWords.AMONG_NUMBERS_AND_PAIRS  # once the task is declared
    # `run` picks its winner by the first that the models allow, and always reports the last.
    training_metrics: tuple[str, ...]

    @property
    def has_scores(self) -> bool:
        return any("score" in family.reads for family in self.families)

    @abstractmethod
    def applies(self, evidence: Evidence) -> bool: ...

    def misfit(self, evidence: Evidence, asked: str) -> UsageError:
        """For rows that call for this task, when what is asked is for another."""
        return UsageError(f"These rows look like {self.name}, but {asked} is not for that. See --task.")

    @abstractmethod
    def choose_columns(self, outputs: Outputs) -> ModelColumns: ...

    def faults(self, inputs: Inputs) -> list[Fault | None]:
        """What is wrong with the values, before any row is dropped."""
        return []

    def truth(self, inputs: Inputs) -> Truth:
        return Truth()

    @abstractmethod
    def add_outputs(self, model: Model, place: int, inputs: Inputs, truth: Truth) -> None:
        """Give one model's predictions the columns that its metrics read."""

    def complete_trained(self, model: Model, truth: Truth) -> None:
        """Derive what is lacking from the outputs of a model that `run` has trained."""

    def empty_predictions(self, rows: pl.LazyFrame, size: int, truth: Truth) -> Predictions:
        """The rows, before a model's outputs are added."""
        return Predictions(rows, size, truth.names)
