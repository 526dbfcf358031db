"""A model's output columns: those that could serve, chosen before reading, and what they turn out to hold."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from evalcli.columns import advice, roles
from evalcli.columns.checked import CheckedRows
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.needs import Needs
from evalcli.columns.numbers import head_numbers
from evalcli.columns.proba_columns import ProbaColumns, find_proba, possible_proba
from evalcli.columns.proba_lists import find_list, holds_logits, list_classes, order_needed
from evalcli.errors import UsageError
from evalcli.formats.part import HEAD_ROWS
from evalcli.formats.table import InputTable
from evalcli.options.shared import PredictionOptions
from evalcli.text import quoted

_SEARCHED_COLUMNS = 300


class ModelSource(NamedTuple):
    """A model, with the columns that flags gave it."""

    name: str
    table: InputTable
    score: int | None
    pred: int | None
    may_guess: bool


class ModelColumns(NamedTuple):
    """The columns that a task uses."""

    score: Column | None = None
    pred: Column | None = None
    proba: tuple[tuple[str, Column], ...] = ()  # each class name, with its column
    # What could show that a guessed score is none: columns of predicted classes, and one that is named as the truth.
    witnesses: tuple[Column, ...] = ()
    own_label: Column | None = None
    logits: bool = False

    @property
    def scoring(self) -> list[Column]:
        return [self.score] if self.score else [column for _, column in self.proba]

    @property
    def used(self) -> list[Column]:
        return [*self.scoring, self.pred] if self.pred else self.scoring

    def names(self) -> dict[str, object]:
        names: dict[str, object] = {role: it.name for role, it in (("score", self.score), ("pred", self.pred)) if it}
        if self.proba:
            names["proba"] = {name: column.name for name, column in self.proba}
        return names | ({"logits": True} if self.logits else {})


def named_sources(
    tables: list[InputTable], given: Sequence[str], flag: str, count: int = 0
) -> list[tuple[str, InputTable, str | None]]:
    """Each model's name and table, and the column that a flag gives it."""
    count = count or (len(tables) if len(tables) > 1 else max(len(given), 1))
    if len(given) not in (0, count) and not (len(given) == 1 and len(tables) > 1):
        raise UsageError(f"There are {count} models, but {flag} is given {len(given)} times.")
    if len(tables) == count:
        names = list(map(_model_name, tables))
        if len(set(names)) < count:
            names = [table.name for table in tables]
    else:
        names, tables = list(given) or [""] * count, tables * count
    return [
        (f"{name} #{place + 1}" if names.count(name) > 1 else name, table, given[place % len(given)] if given else None)
        for place, (name, table) in enumerate(zip(names, tables, strict=True))
    ]


def model_sources(tables: list[InputTable], options: PredictionOptions) -> list[ModelSource]:
    count = len(tables) if len(tables) > 1 else max(len(options.score), len(options.pred), 1)
    by_score = named_sources(tables, options.score, "--score", count)
    by_pred = named_sources(tables, options.pred, "--pred", count)
    return [
        ModelSource(
            name if score else other_name,
            table,
            table.index(score, "--score") if score else None,
            table.index(pred, "--pred") if pred else None,
            may_guess=len(tables) == count,
        )
        for (name, table, score), (other_name, _, pred) in zip(by_score, by_pred, strict=True)
    ]


def _model_name(table: InputTable) -> str:
    stem = PurePath(table.name).name.removesuffix(".gz").removesuffix(".zst").rsplit(".", 1)[0]
    return table.given_name or stem or table.name


def head_values(column: Column) -> DistinctValues:
    return DistinctValues(column.table.head(column.place))


def kept_values(rows: CheckedRows, column: Column) -> DistinctValues:
    """A column is read as numbers only if its first rows leave no doubt, so those speak for it."""
    if not column.is_coded:
        return head_values(column)
    return DistinctValues(filter(None, rows.present(column)), na=rows.na)


def first_proba(source: ModelSource, label: Column, options: PredictionOptions) -> dict[int, bool]:
    """The columns that could hold class probabilities, as far as the first labels show."""
    if not _may_have_proba(source, options):
        return {}
    if (place := _list_of(source, label, options)) is not None:
        return dict.fromkeys(source.table.members(place).values(), bool(options.proba))
    return _first_proba_columns(source, label, options)


def _first_proba_columns(source: ModelSource, label: Column, options: PredictionOptions) -> dict[int, bool]:
    return possible_proba(source.table, options.proba, label.name, head_values(label), _taken(source, label, options))


def _list_of(source: ModelSource, label: Column, options: PredictionOptions) -> int | None:
    """Unless it is named, a list is passed over beside a column for each class."""
    if not options.proba and any(_first_proba_columns(source, label, options).values()):
        return None
    return find_list(source.table, options.proba, label.name)


def _may_have_proba(source: ModelSource, options: PredictionOptions) -> bool:
    return bool(options.proba) or (source.score is None and source.may_guess)


def _taken(source: ModelSource, label: Column, options: PredictionOptions) -> list[int | None]:
    others = [source.table.find(name) for name in (options.weight, options.count, options.id, options.proba) if name]
    return [label.place if label.table is source.table else None, source.score, source.pred, *others]


class Candidates:
    """Every column that some task could take for one model's output, so that one reading serves them all."""

    def __init__(self, source: ModelSource, label: Column, options: PredictionOptions, needs: Needs) -> None:
        self.source, self.label, self.options, self.needs = source, label, options, needs
        if label.table is source.table and label.place in (source.score, source.pred):
            raise UsageError(f"Column {quoted(label.name)} cannot be both truth and prediction.")
        self._first_labels = head_values(label)
        self.preds = [self._as_read(it) for it in self._named_or_guessed("pred", source.pred, label.kind)]
        self.scores: list[Column] = []
        self.probas: dict[Column, bool] = {}
        if label.is_coded and (source.score is not None or not options.proba):
            self.scores = self._named_or_guessed("score", source.score, Kind.NUMBERS)
        if label.is_coded and not self._pred_is_enough():
            self.probas = {
                Column(source.table, at, Kind.NUMBERS): it for at, it in first_proba(source, label, options).items()
            }
        self.own_label = self._own_label()
        self.witnesses = self._witnesses()
        self.columns = [*self.preds, *self.scores, *self.probas, *self.witnesses]

    def _own_label(self) -> Column | None:
        source, options = self.source, self.options
        if not options.truth or self.preds or source.score is not None or options.proba:
            return None
        places = source.table.named(self.label.name) or roles.candidates(source.table, "label")
        return Column(source.table, places[0], Kind.CATEGORIES) if places else None

    def _witnesses(self) -> list[Column]:
        source, table = self.source, self.source.table
        if not self.label.is_coded or source.score is not None or self.options.logits:
            return []
        found = [it for it in self.preds if it.is_coded]
        if self.own_label and self.scores:
            found.append(self.own_label)
        taken = {*_taken(source, self.label, self.options), *(it.place for it in (*self.preds, *self.scores))}
        guessed = [it.place for it in (*self.scores, *self.preds)]
        named = [
            at
            for at, name in enumerate(table.columns[: min(table.width, _SEARCHED_COLUMNS)])
            if advice.sounds_predicted(name)
        ]
        named = [at for at in named if at not in taken and DistinctValues(table.head(at)).count <= 2]
        if named and not all((head_numbers(table, at) < 0.5).any() for at in guessed):
            found += [Column(table, at, Kind.CATEGORIES) for at in named]
        return found

    def _named_or_guessed(self, role: str, named: int | None, kind: Kind) -> list[Column]:
        table = self.source.table
        if named is not None:
            return [Column(table, named, kind)]
        if not self.source.may_guess:
            return []
        taken = _taken(self.source, self.label, self.options)
        if role == "pred":
            return [Column(table, at, kind) for at in roles.predictions_of(table, self.label.name, taken)]
        # Spark ML calls its list probability.
        return [Column(table, at, kind) for at in roles.candidates(table, role, taken) if len(table.members(at)) < 2]

    def _as_read(self, pred: Column) -> Column:
        if not pred.is_coded or self._first_labels.is_fractional:
            return pred
        values = head_values(pred)
        return pred.read_as(Kind.NUMBERS) if len(values.real) > HEAD_ROWS // 2 and values.is_fractional else pred

    def _pred_is_enough(self) -> bool:
        if self.needs.any_scores:
            return False
        return any(not _is_continuous(head_values(it), self._first_labels) for it in self.preds)

    @property
    def sure_columns(self) -> list[Column]:
        """Those that are used whatever the task, if the model can be scored at all."""
        uses_pred = self.needs.pred_column or not (self.scores or self.probas)
        sure = self.preds if uses_pred and len(self.preds) == 1 else []
        if sure and not self.needs.scores:
            return sure
        if self.scores:
            return sure + self.scores if len(self.scores) == 1 and not self.probas else sure
        return sure + [column for column, is_sure in self.probas.items() if is_sure]


def _is_continuous(values: DistinctValues, labels: DistinctValues) -> bool:
    """Whether a column of predictions holds scores or values, and not these labels' classes."""
    if values.real <= labels.real:
        return False
    if labels.count <= 2:
        return values.is_continuous
    return values.is_fractional and not labels.is_fractional


class Outputs:
    """A model's candidates, on the rows that are kept. Roles are looked up only when needed, so two candidates for
    an unused role are no obstacle."""

    def __init__(self, candidates: Candidates, rows: CheckedRows, labels: DistinctValues) -> None:
        self.candidates, self.labels = candidates, labels
        self.source, self.table, self.needs = candidates.source, candidates.source.table, candidates.needs
        self.values = {column: kept_values(rows, column) for column in candidates.preds}

    def only(self, role: str, columns: list[Column]) -> Column | None:
        roles.only(self.table, role, [column.place for column in columns])
        return columns[0] if columns else None

    def not_found(self, need: str, needs_scores: bool) -> UsageError:
        label, own = self.candidates.label, self.candidates.own_label
        place = label.place if label.table is self.table else None
        return advice.no_prediction(self.table, place, need, needs_scores, own.name if own else "")

    @property
    def witnesses(self) -> tuple[Column, ...]:
        return tuple(it for it in self.candidates.witnesses if it not in self._continuous)

    @cached_property
    def _continuous(self) -> list[Column]:
        return [it for it, values in self.values.items() if not it.is_coded or _is_continuous(values, self.labels)]

    @cached_property
    def pred(self) -> Column | None:
        """A column of predicted classes, if one is wanted."""
        if not self.needs.pred_column:
            return None
        return self.only("pred", [column for column in self.values if column not in self._continuous])

    @cached_property
    def score(self) -> Column | None:
        scores, fractions = self.candidates.scores, [it.read_as(Kind.NUMBERS) for it in self._continuous]
        if self.source.score is not None or self.candidates.options.proba:
            return self.only("score", scores)
        if self.source.pred is not None and fractions:
            return fractions[0]
        return self.only("score", scores + fractions)

    @cached_property
    def named_proba(self) -> ProbaColumns:
        options = self.candidates.options
        if not _may_have_proba(self.source, options):
            return ()
        label = self.candidates.label
        if self._list is None:
            if options.classes:
                raise UsageError(
                    f"--classes orders a list of probabilities, but {self.table.name} shows none. See --proba."
                )
            taken = _taken(self.source, label, options)
            return find_proba(self.table, options.proba, label.name, self.labels, taken, options.logits)
        classes = list_classes(self.table, self._list, self.labels, options.classes)
        # A list that nobody asked for is no obstacle to predicted classes.
        if classes is None and (options.proba or self.needs.scores or not self.candidates.preds):
            if self.candidates.scores and self.labels.count <= 2:
                return ()
            raise order_needed(self.table, self._list, self.labels)
        if classes is None and self.needs.any_scores:
            self.table.notes.append(
                f"Not used until --classes gives its order: {quoted(self.table.columns[self._list])}."
            )
        return tuple((classes or {}).items())

    @cached_property
    def _list(self) -> int | None:
        options = self.candidates.options
        return _list_of(self.source, self.candidates.label, options) if _may_have_proba(self.source, options) else None

    def with_scale(self, columns: ModelColumns) -> ModelColumns:
        is_named_so = bool(columns.proba) and self._list is not None and holds_logits(self.table, self._list)
        return columns._replace(logits=self.candidates.options.logits or is_named_so)

    @cached_property
    def proba(self) -> tuple[tuple[str, Column], ...]:
        found = tuple((name, Column(self.table, at, Kind.NUMBERS)) for name, at in self.named_proba)
        return found if {column for _, column in found} <= set(self.candidates.probas) else ()
