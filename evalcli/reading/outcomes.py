"""The truth and each model's predictions, with their classes, the positive class and the threshold settled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalcli import limits
from evalcli.arrays import Array, code_type, derive, first_row
from evalcli.errors import UsageError
from evalcli.metrics.record import Measure
from evalcli.options.shared import Predictions
from evalcli.reading import checks
from evalcli.reading.aligned import Aligned
from evalcli.reading.class_names import OTHER, Classes, Values
from evalcli.reading.columns import Columns
from evalcli.reading.layout import Layout, Place
from evalcli.reading.plan import ModelColumns, Needs, Plan, Source
from evalcli.reading.sample import Sample
from evalcli.reading.table import Fault, Table
from evalcli.text import listed, quoted


@dataclass
class Model:
    name: str
    sample: Sample
    columns: dict[str, Any]
    threshold: float | None = None
    has_probabilities: bool = False


def check_probabilities(read: Columns, model: ModelColumns) -> None:
    columns = tuple(index for _, index in model.proba)
    if model.score is not None:
        read.faults += filter(None, [checks.improbable_score(read.numbers[model.score], model.score)])
    elif columns:
        read.faults += filter(None, [checks.improbable_row(read.numbers[columns], columns)])


def choose_positive(classes: Classes, task: str, named: str | None) -> int | None:
    if task == "multiclass":
        if named:
            raise UsageError(
                f"--positive is for two classes, but there are {len(classes.names):,}: {listed(classes.names)}. "
                f"For one class against the rest, ask for a metric such as recall[{named}]."
            )
        return None
    classes.complete_pair()
    return classes.index(named, "--positive") if named else classes.known_positive()


def positive_needed(classes: Classes, label: Array) -> UsageError:
    rarer = classes.names[int(np.bincount(label, minlength=2).argmin())]
    names = [name for name in classes.names if name != OTHER]
    return UsageError(
        f"Which class is positive: {' or '.join(map(quoted, names))}? Name it with --positive.",
        ["--positive", names[0] if rarer == OTHER else rarer],
    )


def check_measures(measures: list[Measure], task: str, classes: Classes) -> None:
    for measure in measures:
        if task == "multiclass" and (measure.at or measure.metric.binary_only):
            raise UsageError(f"{measure.text} is for two classes, but the classes are {listed(classes.names)}.")
        if measure.of_class:
            classes.index(measure.of_class, measure.text)


class Outcomes:
    def __init__(
        self, layout: Layout, plan: Plan, aligned: Aligned, preds: list[Place], options: Predictions, needs: Needs
    ) -> None:
        self.layout, self.plan, self.aligned, self.options, self.needs = layout, plan, aligned, options, needs
        self.notes: list[str] = []
        self.classes = None if plan.task == "regression" else self._find_classes(preds)
        self.positive = choose_positive(self.classes, plan.task, options.positive) if self.classes else None
        if self.classes:
            check_measures(list(needs.measures), plan.task, self.classes)
        elif needs.thresholds or options.logits:
            raise UsageError("--threshold and --logits are for classes, but the task is regression. See --task.")

    @property
    def positive_name(self) -> str | None:
        return None if self.classes is None or self.positive is None else self.classes.names[self.positive]

    def _find_classes(self, preds: list[Place]) -> Classes:
        labels = [name for place in self.layout.labels for name in self.aligned.names(place)]
        predicted = {place: self.aligned.names(place) for place in preds}
        columns = [name for model in self.plan.models for name, _ in model.proba]
        values = Values([*labels, *columns, *(name for names in predicted.values() for name in names)])
        classes = Classes(values, self.options.match)
        limits.check(len(classes.names), limits.CLASSES, "classes")
        in_truth = set(map(classes.identity, labels))
        for place, names in predicted.items():
            if not values.pair and in_truth.isdisjoint(map(classes.identity, names)):
                raise UsageError(
                    f"The labels ({listed(sorted(set(labels)), 5)}) and the predictions in column {quoted(place.name)} "
                    f"({listed(sorted(set(names)), 5)}) have no class in common. "
                    "If that column is a score, use --score."
                )
        if self.plan.task == "binary" and len(classes.names) > 2:
            raise self._third_class(classes, in_truth, preds)
        return classes

    def _third_class(self, classes: Classes, in_truth: set[str], preds: list[Place]) -> UsageError:
        for place in preds if len(in_truth) <= 2 else ():
            column = self.aligned.coded(place)
            if (
                row := column.first(np.array([classes.identity(it) not in in_truth for it in column.names]))
            ) is not None:
                problem = (
                    f"{quoted(column.name_at(row))} is not one of the true classes, {listed(sorted(in_truth))}. "
                    "If it is a third class, use --task multiclass; if the column is a score, --score"
                )
                return self.aligned.error(place.table, Fault(row, place.column, problem))
        return UsageError(f"The task is binary, but the classes are {listed(classes.names)}. See --task and --match.")

    def _outcome(self, place: Place) -> Array:
        return self.classes.encode(self.aligned.coded(place)) if self.classes else self.aligned.numbers(*place)

    def truth(self) -> Sample:
        first, *others = self.layout.labels
        label = self._outcome(first)
        for place in others:
            if (row := first_row(differ, label, self._outcome(place))) is not None:
                mend = "" if self.layout.joins_on_id else ". If the rows are in another order, join them with --id"
                problem = f"the label differs from that in {first.table.name}{mend}"
                raise self.aligned.error(place.table, Fault(row, place.column, problem))
        names = tuple(self.classes.names) if self.classes else ()
        return Sample(self.plan.task, label, classes=names, positive=1 if self.positive is None else self.positive)

    def model(self, place: int, shared: Sample) -> Model:
        source, columns = self.layout.sources[place], self.plan.models[place]
        table = source.table
        if self.plan.task == "binary" and self.positive is None:
            columns = self._without_positive(columns, shared)
        model = Model(source.name, shared, _names(table, columns))
        if columns.pred is not None:
            model.sample = replace(model.sample, pred=self._outcome(Place(table, columns.pred)))
        if columns.score is not None:
            score = self.aligned.numbers(table, columns.score)
            model.sample = replace(model.sample, score=score, logits=self.options.logits)
            model.has_probabilities = self.options.logits or not checks.improbable_score(score, 0)
            self._refuse_confidence(source, model)
        elif columns.proba:
            self._add_proba(model, table, columns)
        if self.classes and model.sample.pred is None and not self.needs.scores_only:
            self._add_classes(
                model, self.needs.thresholds[place % len(self.needs.thresholds)] if self.needs.thresholds else None
            )
        return model

    def _without_positive(self, columns: ModelColumns, shared: Sample) -> ModelColumns:
        """What can be used while no class is known to be positive. A lone score has no meaning then."""
        assert self.classes is not None
        needs = self.needs
        asked = needs.positive or needs.thresholds or any(measure.needs_positive for measure in needs.measures)
        score_is_spare = columns.pred is not None and not needs.asks_for("ranking", "pairs", "probability")
        if asked or (columns.score is not None and not score_is_spare):
            raise positive_needed(self.classes, shared.label)
        return columns._replace(score=None)

    def _refuse_confidence(self, source: Source, model: Model) -> None:
        """Text classifiers often write, as `score`, their confidence in whichever class they predicted."""
        score, pred = model.sample.score, model.sample.pred
        if source.score or pred is None or score is None or not model.has_probabilities or self.options.logits:
            return
        if first_row(lambda values: values < 0.5, score) is None:
            says_yes = pred == model.sample.positive
            if score[~says_yes].max(initial=0) > score[says_yes].min(initial=1):
                name = model.columns["score"]
                raise UsageError(
                    f"Column {quoted(name)} of {source.table.name} is never under 0.5, even where the negative class "
                    "is predicted, so it looks like the confidence in the predicted class. If higher does mean more "
                    "positive, confirm with --score; otherwise ask for --metrics that need no score."
                )

    def _add_proba(self, model: Model, table: Table, columns: ModelColumns) -> None:
        assert self.classes is not None
        indices, names = tuple(index for _, index in columns.proba), self.classes.names
        places = {self.classes.identity(name): place for place, (name, _) in enumerate(columns.proba)}
        if len(places) < len(indices):
            raise UsageError(f"{table.name} has two probability columns for one class. Name them with --proba.")
        if lacking := [name for name in names if self.classes.identity(name) not in places]:
            raise UsageError(f"{table.name} has no probability column for the class {listed(lacking)}. See --proba.")
        order = [places[self.classes.identity(name)] for name in names]
        proba = self.aligned.numbers(table, indices)
        proba = proba if order == sorted(order) else derive(lambda rows: rows.take(order, axis=1), proba)
        model.has_probabilities = self.options.logits or not checks.improbable_row(proba, indices)
        if not model.has_probabilities:
            self.notes.append(f"The class columns of {table.name} are no probabilities that sum to 1. Is one missing?")
        positive = model.sample.positive
        if self.plan.task == "multiclass":
            model.sample = replace(model.sample, proba=derive(_softmax, proba) if self.options.logits else proba)
        elif self.options.logits:
            log_odds = derive(lambda rows: rows[:, positive] - rows[:, 1 - positive], proba)
            model.sample = replace(model.sample, score=log_odds, logits=True)
        else:
            model.sample = replace(model.sample, proba=proba, score=proba[:, positive])

    def _add_classes(self, model: Model, threshold: float | None) -> None:
        sample = model.sample
        if not (self.needs.whatever_there_is or self.needs.asks_for("classes")):
            return
        is_margins = threshold is None and not model.has_probabilities
        if sample.proba is not None and (sample.task == "multiclass" or is_margins):
            narrow = code_type(len(sample.classes))
            model.sample = replace(sample, pred=derive(lambda rows: rows.argmax(1).astype(narrow), sample.proba))
            return
        if threshold is None and model.has_probabilities:
            threshold = 0.0 if self.options.logits else 0.5
        if threshold is not None:
            model.sample, model.threshold = sample.at_threshold(threshold), threshold
        elif measure := self.needs.asks_for("classes"):
            raise UsageError(
                f"{measure.text} needs predicted classes, and scores outside [0, 1] have no default threshold. "
                "Give one with --threshold, or use --logits if they are log-odds. `evalcli sweep` helps to choose."
            )


def _names(table: Table, columns: ModelColumns) -> dict[str, Any]:
    single = {"score": columns.score, "pred": columns.pred}
    names: dict[str, Any] = {role: table.columns[index] for role, index in single.items() if index is not None}
    return names | ({"proba": {name: table.columns[index] for name, index in columns.proba}} if columns.proba else {})


def differ(one: Array, other: Array) -> Array:
    """Two programs may write the same true value with different last digits."""
    return ~np.isclose(one, other, rtol=1e-9, atol=0) if one.dtype.kind == "f" else one != other


def _softmax(rows: Array) -> Array:
    odds = np.exp(rows - rows.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)
