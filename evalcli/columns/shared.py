"""The columns that all models share: the truth, weights, groups and ids. Tables that both have one must agree."""

from collections.abc import Sequence
from itertools import chain

import polars as pl

from evalcli.columns import advice, roles
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind
from evalcli.columns.join import SEPARATOR, first_repeat
from evalcli.columns.needs import Needs
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.shared import PredictionOptions
from evalcli.text import quoted


class SharedColumns:
    """Each role is a list: its column in every table that has it."""

    def __init__(
        self, tables: list[InputTable], truth: InputTable | None, options: PredictionOptions, needs: Needs
    ) -> None:
        self.tables = [*tables, truth] if truth else tables
        self.needs = needs
        self.ids = self._find_ids(options)
        self.labels = self._find_labels([truth] if truth else tables, options)
        self.weight = self._everywhere(options.weight, "--weight", Kind.NUMBERS)
        self.count = self._everywhere(options.count, "--count", Kind.NUMBERS)
        self.cluster = self._everywhere(needs.cluster, "--cluster", Kind.KEYS)
        self.by = [self._everywhere(name, "--by", Kind.KEYS) for name in dict.fromkeys(needs.by)]
        self.folds = [self._everywhere(name, "--folds or --repeat", Kind.KEYS) for name in needs.folds]

    def _everywhere(self, name: str | None, flag: str, kind: Kind) -> list[Column]:
        if not name:
            return []
        found = [Column(table, at, kind) for table in self.tables if (at := table.find(name)) is not None]
        return found or [Column(self.tables[0], self.tables[0].index(name, flag), kind)]

    def _find_ids(self, options: PredictionOptions) -> list[Column]:
        are_used = len(self.tables) > 1 or self.needs.independent_rows or self.needs.folds
        if not (are_used or options.id):
            return []
        places = [roles.find_id(table, options.id) for table in self.tables]
        if options.truth and None in places:
            both = [name for name in self.tables[0].columns if name and name in self.tables[-1].columns]
            raise UsageError(
                "--truth joins two files on an id column that both have. Name it with --id.",
                ["--id", both[0] if both else advice.PLACEHOLDER],
            )
        ids = [Column(table, at, Kind.TEXT) for table, at in zip(self.tables, places, strict=True) if at is not None]
        return ids if are_used else []

    @property
    def joins_on_id(self) -> bool:
        return len(self.ids) == len(self.tables) > 1

    def _find_labels(self, tables: list[InputTable], options: PredictionOptions) -> list[Column]:
        """Every table's own truth. With ids to join on, only the first needs one."""
        labels: list[Column] = []
        for table in tables:
            taken = [] if options.truth else [table.find(name) for name in (*options.score, *options.pred)]
            is_optional = bool(labels) and self.joins_on_id
            if options.label and is_optional:
                index = table.find(options.label)
            else:
                index = roles.find(table, "label", options.label, taken)
            if index is not None:
                labels.append(Column(table, index, Kind.CLASSES))
            elif not is_optional:
                lacks_prediction = not (options.score or options.pred or options.proba or options.truth)
                raise advice.no_label(table, taken, lacks_prediction)
        return labels

    @property
    def required(self) -> list[Column]:
        """Beside the labels, the columns in which an empty cell is a missing value."""
        return [*self.weight, *self.count, *self.cluster[:1], *chain(*self.folds)]

    @property
    def columns(self) -> list[Column]:
        """All but the labels."""
        return [*self.required, *self.cluster, *chain(*self.by), *self.ids]

    @property
    def slicing(self) -> list[Column]:
        return [columns[0] for columns in (*self.by, *self.folds)]

    def id_key(self, rows: CheckedRows, ids: Column) -> pl.Expr:
        """Each row's id; with its repeat, if rows come in repeats."""
        repeats = self.folds[0] if len(self.folds) > 1 else []
        for column in repeats:
            if column.table is ids.table:
                return ids.expr + SEPARATOR + looked_up(rows.names[column], column.expr)
        return ids.expr

    def refuse_disagreement(self, rows: CheckedRows) -> None:
        for first, *others in filter(None, [self.weight, self.count, self.cluster, *self.by, *self.folds]):
            problem = f"this differs from {first.table.name}, but all models need the same folds, groups and weights"
            for other in others:
                one, two = (looked_up(rows.names[it], it.expr) if it.is_coded else it.expr for it in (first, other))
                refuse_difference(rows, other, one, two, problem)

    def distinct_ids(self, rows: CheckedRows) -> int | None:
        """Repeats of a row are no new evidence, so they stop. Gives the number of distinct ids, if folds need it."""
        needs = self.needs
        if not self.ids or not (needs.folds or (needs.independent_rows and not needs.cluster)):
            return None
        column = self.ids[0]
        if len(needs.folds) < 2 and (place := first_repeat(ids := rows.series(column.expr))) is not None:
            row = rows.source_rows(column.table)[place]
            problem = f"{quoted(ids[place])} is repeated, and repeats of a row are no new evidence. "
            if needs.folds:
                raise column.fault(row, problem + "Name their column with --repeat").error()
            problem += (
                "Resample them together with --cluster, or compare cross-validated models with --folds and --repeat"
            )
            raise column.fault(row, problem, "--cluster", column.name).error()
        return rows.value(column.expr.n_unique()) if needs.folds else None

    def names(self) -> dict[str, object]:
        found: dict[str, Sequence[Column]] = {"label": self.labels, "weight": self.weight, "count": self.count}
        found |= {"cluster": self.cluster, "id": self.ids if self.joins_on_id else []}
        found |= zip(("folds", "repeat"), reversed(self.folds), strict=False)
        names: dict[str, object] = {role: columns[0].name for role, columns in found.items() if columns}
        if self.by:
            names["by"] = [columns[0].name for columns in self.by]
        return names


def refuse_difference(rows: CheckedRows, column: Column, expected: pl.Expr, found: pl.Expr, problem: str) -> None:
    differs = expected != found
    if column.kind is Kind.NUMBERS:
        # Two programs may write the same true value with different last digits.
        differs = (expected - found).abs() > 1e-9 * found.abs()
    if first := rows.first(column.table, differs):
        raise column.fault(first[0], problem).error()
