"""Deciding the task, and which columns each model needs, from the values seen so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from evalcli.errors import UsageError
from evalcli.metrics.record import Measure
from evalcli.options.shared import Predictions
from evalcli.reading import advice, roles
from evalcli.reading.class_names import MOST_WHOLE_NUMBER_CLASSES, Classes, Values
from evalcli.reading.numbers import has_fraction
from evalcli.reading.proba_columns import ProbaColumns, find_proba
from evalcli.reading.table import Table
from evalcli.text import listed, quoted


@dataclass(frozen=True)
class Needs:
    """What a command wants of its input."""

    measures: Sequence[Measure] = ()
    whatever_there_is: bool = False  # for a default summary
    scores_if_any: bool = False  # for the curves on a page
    scores_only: bool = False  # for curves and sweeps, which set their own thresholds
    probabilities: bool = False
    positive: bool = False
    thresholds: Sequence[float] = ()
    by: Sequence[str] = ()
    folds: Sequence[str] = ()  # the repeat, if any, and the fold
    cluster: str | None = None
    independent_rows: bool = False

    def asks_for(self, *families: str) -> Measure | None:
        return next((measure for measure in self.measures if measure.family in families), None)


class Source(NamedTuple):
    """A model, with the columns that flags gave it."""

    name: str
    table: Table
    score: str
    pred: str
    may_guess: bool


class ModelColumns(NamedTuple):
    score: int | None = None
    pred: int | None = None
    proba: ProbaColumns = ()


class Plan(NamedTuple):
    task: str
    models: list[ModelColumns]


Seen = dict[tuple[Table, int], Values]


def model_sources(tables: list[Table], options: Predictions) -> list[Source]:
    count = len(tables) if len(tables) > 1 else max(len(options.score), len(options.pred), 1)
    for flag, given in (("--score", options.score), ("--pred", options.pred)):
        if len(given) not in (0, count) and not (len(given) == 1 and len(tables) > 1):
            raise UsageError(f"There are {count} models, but {flag} is given {len(given)} times.")
    scores, preds = ([*(given or [""])] * count for given in (options.score, options.pred))
    if len(tables) == 1 < count:
        names, tables = list(options.score or options.pred), tables * count
    else:
        names = [PurePath(table.name).name.removesuffix(".gz").rsplit(".", 1)[0] or table.name for table in tables]
        names = names if len(set(names)) == count else [table.name for table in tables]
    names = [f"{name} #{place + 1}" if names.count(name) > 1 else name for place, name in enumerate(names)]
    may_guess = len(set(tables)) == count
    return [Source(names[at], tables[at], scores[at], preds[at], may_guess) for at in range(count)]


def task_from_labels(labels: Values, declared: str | None, needs: Needs, has_proba: bool = False) -> str | None:
    """'regression' or the declared task if that is settled by now; None if the labels are classes."""
    numeric, of_classes = needs.asks_for("regression"), needs.asks_for("classes", "ranking", "pairs", "probability")
    if numeric and of_classes:
        raise UsageError(f"{numeric.text} is for regression and {of_classes.text} for classes; ask for one kind.")
    if declared and (wrong := of_classes if declared == "regression" else numeric):
        raise UsageError(f"{wrong.text} is no metric for --task {declared}.")
    if declared or numeric:
        return declared or "regression"
    if not (labels.is_fractional or (labels.is_continuous and not has_proba)):
        return None
    if of_classes or needs.scores_only:
        why = "have fractions" if labels.is_fractional else f"are over {MOST_WHOLE_NUMBER_CLASSES} different numbers"
        raise UsageError(
            f"The labels {why}, so this looks like regression, but {of_classes.text if of_classes else 'this command'} "
            "is for classes. If they are classes, say so with --task multiclass."
        )
    return "regression"


def make_plan(sources: list[Source], label: tuple[Table, int], options: Predictions, needs: Needs, seen: Seen) -> Plan:
    planners = [_Planner(source, label, options, needs, seen) for source in sources]
    tasks = [planner.task() for planner in planners]
    task = next(task for task in ("regression", "multiclass", "binary") if task in tasks)
    return Plan(task, [planner.columns(task) for planner in planners])


class _Planner:
    """Roles are looked up only when needed, so two candidates for an unused role are no obstacle."""

    def __init__(
        self, source: Source, label: tuple[Table, int], options: Predictions, needs: Needs, seen: Seen
    ) -> None:
        self.source, self.table, self.options, self.needs, self.seen = source, source.table, options, needs, seen
        self.labels = self._values(*label)
        self.label = label[1] if label[0] is self.table else None
        self.named_score = self.table.index(source.score, "--score") if source.score else None
        self.named_pred = self.table.index(source.pred, "--pred") if source.pred else None
        if self.label is not None and self.label in (self.named_score, self.named_pred):
            raise UsageError(f"Column {quoted(self.table.columns[self.label])} cannot be both truth and prediction.")
        others = [self.table.find(name) for name in (options.weight, options.count, options.id) if name]
        self.taken = [self.label, self.named_score, self.named_pred, *others]

    def _values(self, table: Table, index: int) -> Values:
        if (table, index) not in self.seen:
            self.seen[table, index] = Values(table.head(index))
        return self.seen[table, index]

    def _guesses(self, role: str) -> list[int]:
        return roles.candidates(self.table, role, self.taken) if self.source.may_guess else []

    @cached_property
    def pred(self) -> int | None:
        """A column of predicted classes."""
        if self.named_pred is not None:
            return None if self._is_continuous(self.named_pred) else self.named_pred
        return roles.only(self.table, "pred", [at for at in self._guesses("pred") if not self._is_continuous(at)])

    def _is_continuous(self, index: int) -> bool:
        values = self._values(self.table, index)
        if values.real <= self.labels.real:
            return False
        return (
            values.is_continuous if self.labels.count <= 2 else values.is_fractional and not self.labels.is_fractional
        )

    @cached_property
    def score(self) -> int | None:
        if self.named_score is not None or self.options.proba:
            return self.named_score
        if self.named_pred is not None and self._is_continuous(self.named_pred):
            return self.named_pred
        fractions = [at for at in self._guesses("pred") if self._is_continuous(at)]
        return roles.only(self.table, "score", self._guesses("score") + fractions)

    @cached_property
    def proba(self) -> ProbaColumns:
        if not self.options.proba and (self.named_score is not None or not self.source.may_guess):
            return ()
        return find_proba(self.table, self.options.proba, self.labels, self.taken, self.options.logits)

    @property
    def wants_pred(self) -> bool:
        wants_classes = self.needs.whatever_there_is or self.needs.asks_for("classes")
        return bool(wants_classes) and not (self.needs.scores_only or self.needs.thresholds)

    def task(self) -> str:
        has_proba = self.labels.is_continuous and not self.labels.is_fractional and bool(self.proba)
        if task := task_from_labels(self.labels, self.options.task, self.needs, has_proba):
            return task
        if self._predicts_ratings():
            return "regression"
        if self._count(self.labels) > 2 or len(self.proba) > 2:
            return "multiclass"
        # A stray prediction beside a known pair is a fault with a line, and not a third class.
        if self.labels.pair and self.labels.count == 2:
            return "binary"
        preds = self._values(self.table, self.pred).spellings if self.wants_pred and self.pred is not None else set()
        return "multiclass" if self._count(Values(self.labels.spellings | preds)) > 2 else "binary"

    def _count(self, values: Values) -> int:
        return len(Classes(values, "exact").names) if self.options.match == "exact" else values.count

    def _predicts_ratings(self) -> bool:
        """Whether a few whole numbers, such as stars, are predicted by fractions."""
        if not self.labels.is_numeric or self.labels.count == 2 or self.labels.pair:
            return False
        preds = self._guesses("pred") if self.named_pred is None else [self.named_pred]
        is_undecided = not (self.needs.measures or self.needs.scores_only or self.proba)
        return is_undecided and any(self._values(self.table, at).is_fractional for at in preds)

    def columns(self, task: str) -> ModelColumns:
        if task == "regression":
            pred = self.named_pred if self.source.pred else roles.only(self.table, "pred", self._guesses("pred"))
            if pred is None:
                raise self._nothing_found("Regression needs predicted values: name them with --pred.", False)
            return ModelColumns(pred=pred)
        if task == "multiclass" and (self.source.score or self.needs.thresholds):
            raise UsageError(
                f"--score and --threshold are for two classes, but there are more: {listed(sorted(self.labels.real))}. "
                "Give a probability for each class with --proba, or predicted classes with --pred."
            )
        pred = self.pred if self.wants_pred else None
        if task == "multiclass" and self.wants_pred and pred is None and not self.proba:
            self._refuse_fractions()
        needs_scores = (
            self.needs.scores_only or self.needs.thresholds or self.needs.asks_for("ranking", "pairs", "probability")
        )
        if pred is not None and not (needs_scores or self.needs.whatever_there_is or self.needs.scores_if_any):
            return ModelColumns(pred=pred)
        score = self.score if task == "binary" else None
        proba = self.proba if score is None else ()
        if score is None and not proba and (needs_scores or pred is None):
            raise self._nothing_found(self._need(task, bool(needs_scores)), bool(needs_scores))
        return ModelColumns(score, pred, proba)

    def _refuse_fractions(self) -> None:
        for index in self._guesses("pred") if self.named_pred is None else [self.named_pred]:
            fraction = min(filter(has_fraction, self._values(self.table, index).numbers), default="")
            raise UsageError(
                f"Column {quoted(self.table.columns[index])} of {self.table.name} holds fractions such as {fraction}, "
                f"but the labels are the classes {listed(sorted(self.labels.real), 8)}. Is this --task regression?"
            )

    def _need(self, task: str, needs_scores: bool) -> str:
        if task == "multiclass":
            classes = f"The labels have the classes {listed(sorted(self.labels.real), 8)}."
            either = "" if needs_scores else ", or predicted classes with --pred"
            return f"{classes} Give a probability for each class with --proba{either}."
        if needs_scores:
            return "This needs a score that is higher for the positive class: name it with --score."
        return "Name the predictions with --score, --pred or --proba."

    def _nothing_found(self, need: str, needs_scores: bool) -> UsageError:
        return advice.no_prediction(self.table, self.label, need, needs_scores)
