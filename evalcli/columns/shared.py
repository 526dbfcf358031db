"""Finding the columns that all models share: the truth, weights, groups and ids."""

from collections.abc import Sequence
from itertools import chain

from evalcli.columns import advice, roles
from evalcli.columns.column import ROW_NUMBER, Column, Kind
from evalcli.columns.needs import Needs
from evalcli.columns.slices import slicings
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.shared import PredictionOptions


class SharedColumns:
    """Each role is a list: its column in every table that has it."""

    def __init__(
        self,
        tables: list[InputTable],
        truth: InputTable | None,
        options: PredictionOptions,
        needs: Needs,
        finds_ids: bool = True,
    ) -> None:
        self.tables = [*tables, truth] if truth else tables
        self.options, self.needs = options, needs
        if options.row_ids and not (truth and finds_ids):
            raise UsageError("--row-ids is for joining --truth row by row.")
        self.ids = self._find_ids(options) if finds_ids else []
        self.labels: list[Column] = []
        self.used: list[Column] = []  # all that are read for some role
        self.weight = self._everywhere(options.weight, "--weight", Kind.NUMBERS)
        self.count = self._everywhere(options.count, "--count", Kind.NUMBERS)
        self.cluster = self._everywhere(needs.cluster, "--cluster", Kind.KEYS)
        self.slicings = list(dict.fromkeys(it for text in needs.by for it in slicings(text, self.tables)))
        self.by = [self._everywhere(it.column, "--by", it.kind) for it in self.slicings]
        self.folds = [self._everywhere(name, "--folds or --repeat", Kind.KEYS) for name in needs.folds]
        # Beside the labels, the columns in which an empty cell is a missing value.
        self.required = [*self.weight, *self.count, *self.cluster[:1], *chain(*self.folds)]

    def _everywhere(self, name: str | None, flag: str, kind: Kind) -> list[Column]:
        if not name:
            return []
        found = [Column(table, at, kind) for table in self.tables if (at := table.find(name)) is not None]
        return found or [Column(self.tables[0], self.tables[0].index(name, flag), kind)]

    def _find_ids(self, options: PredictionOptions) -> list[Column]:
        are_used = len(self.tables) > 1 or self.needs.independent_rows or self.needs.folds or self.needs.samples
        if not (are_used or options.id):
            return []
        places = [roles.find_id(table, options.id) for table in (self.model_tables if options.row_ids else self.tables)]
        if options.row_ids:
            places.append(ROW_NUMBER)
        if options.truth and None in places:
            raise advice.no_id(self.tables[0], self.tables[-1])
        ids = [Column(table, at, Kind.TEXT) for table, at in zip(self.tables, places, strict=True) if at is not None]
        return ids if are_used else []

    @property
    def slice_titles(self) -> list[str]:
        return [it.title(columns[0]) for it, columns in zip(self.slicings, self.by, strict=True)]

    @property
    def joins_on_id(self) -> bool:
        return len(self.ids) == len(self.tables) > 1

    def find_labels(self) -> None:
        """Every table's own truth. With ids to join on, only the first needs one."""
        labels, options = self.labels, self.options
        for table in self.tables[-1:] if options.truth else self.tables:
            taken = [] if options.truth else [table.find(name) for name in (*options.score, *options.pred)]
            is_optional = bool(labels) and self.joins_on_id
            if options.label and is_optional:
                index = table.find(options.label)
            else:
                index = table.index(options.label, "--label") if options.label else roles.guess_truth(table, taken)
            if index is not None:
                labels.append(Column(table, index, Kind.CLASSES))
            elif not is_optional:
                lacks_prediction = not (options.score or options.pred or options.proba or options.truth)
                raise advice.no_label(table, taken, lacks_prediction)
        # Row numbers fit any table, so the models' own labels must show that it is the right one.
        own = [
            (table, table.find("label"))
            for table in self.model_tables
            if options.row_ids and "label" not in options.pred
        ]
        labels += [Column(table, at, Kind.CLASSES) for table, at in own if at is not None]

    @property
    def model_tables(self) -> list[InputTable]:
        return self.tables[:-1] if self.options.truth else self.tables

    @property
    def used_names(self) -> set[str]:
        """A list or map stands for its members."""
        members = [it for it in self.used if it.place in it.table.inner and it.table.inner[it.place].siblings]
        return {it.name for it in self.used} | {it.name.rpartition(".")[0] for it in members}

    @property
    def encodings(self) -> list[str]:
        return sorted({table.encoding for table in self.tables if table.encoding})

    @property
    def notes(self) -> list[str]:
        return [note for table in self.tables for note in table.notes]

    def names(self) -> dict[str, object]:
        found: dict[str, Sequence[Column]] = {"label": self.labels, "weight": self.weight, "count": self.count}
        found |= {"cluster": self.cluster, "id": self.ids if self.joins_on_id or self.needs.samples else []}
        found |= zip(("folds", "repeat"), reversed(self.folds), strict=False)
        names: dict[str, object] = {role: columns[0].name for role, columns in found.items() if columns}
        if self.by:
            names["by"] = self.slice_titles
        return names
