"""The rows that all models share: reading, joining and dropping them, and their weights and groups."""

from collections.abc import Collection
from itertools import chain

import polars as pl

from evalcli.columns import checks
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.column import Column, Kind, NaWords
from evalcli.columns.garbling import refuse_garbled
from evalcli.columns.groups import by_name, cross, levels_of
from evalcli.columns.join import SEPARATOR, joined, side_by_side
from evalcli.columns.missing import has_gap, refuse_faults
from evalcli.columns.reading import read_columns
from evalcli.columns.row_order import refuse_other_order, telling_columns
from evalcli.columns.shared import SharedColumns
from evalcli.errors import UsageError
from evalcli.formats.table import Fault, InputTable
from evalcli.results import GroupKey
from evalcli.text import quoted


class SharedRows(SharedColumns):
    def read(self, required: list[Column], others: Collection[Column], na: NaWords) -> CheckedRows:
        required = required + self.ids if self.joins_on_id else required
        others = [*others, *self.cluster, *chain(*self.by), *self.ids]
        checks_order = self.needs.same_order and not self.joins_on_id
        telling = telling_columns(self.tables, [*required, *others]) if checks_order else []
        reads = [self._read_table(table, required, [*others, *chain(*telling)], na) for table in self.tables]
        refuse_garbled((it.table, read.names[it]) for read in reads for it in read.names if it.kind is Kind.CLASSES)
        if not self.joins_on_id:
            refuse_other_order(rows := side_by_side(reads), telling)
            return rows
        ids = [read.series(self._id_key(read, column)) for read, column in zip(reads, self.ids, strict=True)]
        refuse_garbled(zip(self.tables, ids, strict=True))
        # Models' own files may repeat their ids in step, as after repeated cross-validation.
        return joined(reads, ids, self.options.drop_missing, may_repeat=not self.options.truth)

    def _read_table(self, table: InputTable, required: list[Column], others: list[Column], na: NaWords) -> CheckedRows:
        needed, rest = ([it for it in columns if it.table is table] for columns in (required, others))
        is_alone = len(self.tables) == 1
        rows = read_columns(table, needed, self.options, rest, streamed=is_alone and not self.ids, na=na)
        if not is_alone:
            refuse_faults(rows.using(needed), needed, self.options.drop_missing)
        return rows

    def _id_key(self, rows: CheckedRows, ids: Column) -> pl.Expr:
        """Each row's id; with its repeat, if rows come in repeats."""
        repeats = [column for column in self.folds[0] if column.table is ids.table] if len(self.folds) > 1 else []
        return ids.expr + SEPARATOR + _spelled(rows, repeats[0]) if repeats else ids.expr

    def faults(self, rows: CheckedRows) -> list[Fault | None]:
        faults = [checks.negative_weight(rows, column) for column in self.weight[:1]]
        return faults + [checks.bad_count(rows, column) for column in self.count[:1]]

    def usable(self, rows: CheckedRows, columns: list[Column]) -> CheckedRows:
        if self.options.drop_missing:
            rows = rows.filter(~has_gap(rows, columns))
        if self.count:
            # A row with a count of 0 is not in the expanded file, so it must not bring a class or a group.
            rows = rows.filter(self.count[0].expr.ne_missing(0))
        if not rows.size:
            raise UsageError(f"No rows of {self.tables[0].name} are left: all are dropped or have a count of 0.")
        return rows

    def dropped(self, rows: CheckedRows, columns: list[Column]) -> int:
        count = self.count[0].expr.fill_null(1) * rows.repeats if self.count else rows.repeats
        return int(rows.value((has_gap(rows, columns) * count).sum())) if self.options.drop_missing else 0

    def values(self, rows: CheckedRows, labels: dict[Column, pl.Expr]) -> tuple[dict[str, pl.Expr], list[GroupKey]]:
        """The columns of the predictions that no model has for itself, and the key of each group."""
        self._refuse_disagreement(rows, labels)
        columns = {"label": next(iter(labels.values()))}
        if self.weight:
            columns["weight"] = self.weight[0].expr
            if not 1e-60 < (total := rows.value((columns["weight"] * rows.repeats).sum())) < 1e60:
                raise UsageError(f"The weights in column {quoted(self.weight[0].name)} sum to {total:g}.")
        if self.count or rows.has_repeats:
            columns["count"] = self.count[0].expr * rows.repeats if self.count else rows.repeats
        if self.cluster:
            columns["cluster"] = by_name(rows, self.cluster[0])
        if not (slicing := [role[0] for role in (*self.by, *self.folds)]):
            return columns, []
        columns["group"], names = cross(rows, [levels_of(rows, column) for column in slicing])
        titles = [column.name for column in slicing]
        return columns, [dict(zip(titles, values, strict=True)) for values in names]

    def _refuse_disagreement(self, rows: CheckedRows, labels: dict[Column, pl.Expr]) -> None:
        mend = "" if self.joins_on_id else ". If the rows are in another order, join them with --id"
        _refuse_difference(rows, labels, "the label differs from that in {}" + mend)
        for role in (self.weight, self.count, self.cluster, *self.by, *self.folds):
            problem = "this differs from {}, but all models need the same folds, groups and weights"
            _refuse_difference(rows, {column: _spelled(rows, column) for column in role}, problem)

    def distinct_ids(self, rows: CheckedRows) -> int | None:
        """Repeats of a row are no new evidence, so they stop. Gives the number of distinct ids, if folds need it."""
        if not self.ids or not (self.folds or (self.needs.independent_rows and not self.cluster)):
            return None
        column = self.ids[0]
        why = ", and repeats of a row are no new evidence. "
        if not self.folds:
            mend = "Resample them together with --cluster, or compare cross-validated models with --folds and --repeat"
            checks.refuse_repeats(rows, column, why + mend, "--cluster", column.name)
        elif len(self.folds) < 2:
            checks.refuse_repeats(rows, column, why + "Name their column with --repeat")
        return rows.value(column.expr.n_unique()) if self.folds else None


def _spelled(rows: CheckedRows, column: Column) -> pl.Expr:
    return looked_up(rows.names[column], column.expr) if column.is_coded else column.expr


def _refuse_difference(rows: CheckedRows, values: dict[Column, pl.Expr], problem: str) -> None:
    columns = list(values)
    for other in columns[1:]:
        expected, found = values[columns[0]], values[other]
        # Two programs may write the same true value with different last digits.
        differs = (expected - found).abs() > 1e-9 * found.abs() if other.kind is Kind.NUMBERS else expected != found
        if fault := rows.first_fault(other, differs, problem.format(columns[0].table.name)):
            raise fault.error()
