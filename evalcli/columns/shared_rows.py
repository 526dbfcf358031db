"""The rows that all models share: reading, joining and dropping them, and their weights and groups."""

from collections.abc import Collection
from functools import cached_property
from itertools import chain

import polars as pl

from evalcli.columns import checks, left_out
from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.column import ROW_NUMBER, Column, Kind, NaWords
from evalcli.columns.garbling import refuse_garbled
from evalcli.columns.groups import by_name, cross, levels_of
from evalcli.columns.join import SEPARATOR, first_repeat, joined, joined_samples, side_by_side
from evalcli.columns.missing import has_gap, refuse_faults, with_gaps_filled
from evalcli.columns.reading import read_columns
from evalcli.columns.row_order import refuse_other_order, telling_columns
from evalcli.columns.shared import SharedColumns
from evalcli.columns.slices import slice_levels
from evalcli.errors import UsageError
from evalcli.formats.part import REPEATS
from evalcli.formats.table import Fault, InputTable
from evalcli.results import GroupKey
from evalcli.text import quoted


class SharedRows(SharedColumns):
    @cached_property
    def read_ids(self) -> list[Column]:
        """An engine looks for repeated ids by itself, since ids would make every row distinct."""
        engine = self.tables[0].engine
        if not (engine and self.ids) or (self.needs.samples and self.ids[0].place in self.tables[0].inner):
            return self.ids
        return self.ids if self.needs.samples and engine.id_counts(self.ids[0].place)[1] is not None else []

    def read(
        self, required: list[Column], others: Collection[Column], predicted: list[Column], na: NaWords
    ) -> CheckedRows:
        required = required + self.ids if self.joins_on_id else required
        others = [*others, *self.cluster, *chain(*self.by), *self.read_ids]
        checks_order = self.needs.same_order and not self.joins_on_id
        telling = telling_columns(self.tables, [*required, *others]) if checks_order else []
        self.used += [*required, *others]
        others += [*chain(*telling), *(self.needs.features or ())]
        reads = [self._read_table(table, required, others, na) for table in self.tables]
        if len(reads) == 1:
            return with_gaps_filled(reads[0].using(required), predicted, self.options.missing_as)
        reads = left_out.by_id(reads, self.ids) if self.joins_on_id else left_out.by_position(reads)
        reads = [self._checked_alone(read, required, predicted) for read in reads]
        refuse_garbled((it.table, read.names[it]) for read in reads for it in read.names if it.kind is Kind.CLASSES)
        if not self.joins_on_id:
            refuse_other_order(rows := side_by_side(reads), telling)
            return rows
        ids = [read.series(self._id_key(read, column)) for read, column in zip(reads, self.ids, strict=True)]
        refuse_garbled(zip(self.tables, ids, strict=True))
        if self.needs.samples and any(first_repeat(own) is not None for own in ids):
            return joined_samples(reads, ids, list(map(self._slice_keys, reads)), self.options.drop_missing)
        # Models' own files may repeat their ids in step, as after repeated cross-validation.
        return joined(reads, ids, self.options.drop_missing, may_repeat=not self.options.truth)

    def _read_table(self, table: InputTable, required: list[Column], others: list[Column], na: NaWords) -> CheckedRows:
        needed, rest, counts = (_own(table, columns) for columns in (required, others, self.count))
        aside = [*counts, *(_own(table, self.ids) if self.joins_on_id else ())]
        streamed = len(self.tables) == 1 and not self.ids and self.needs.features is None
        needed, rest, aside = ([it for it in columns if it.place != ROW_NUMBER] for columns in (needed, rest, aside))
        rows = read_columns(table, needed, self.options, rest, streamed, na, aside)
        if counts and rows.left_out is not None:
            repeats = pl.col(REPEATS) if REPEATS in rows.left_out else 1
            table.filtered = int(rows.left_out.select((counts[0].expr.fill_nan(1).fill_null(1) * repeats).sum()).item())
        if self.options.row_ids and table is self.tables[-1]:
            rows = _numbered(rows, self.ids[-1])
        if table.engine:
            table.filtered += int(table.engine.left_out(counts[0].place if counts else None))
        return rows

    def _checked_alone(self, rows: CheckedRows, required: list[Column], predicted: list[Column]) -> CheckedRows:
        needed = _own(rows.tables[0], required)
        rows = with_gaps_filled(rows.using(needed), _own(rows.tables[0], predicted), self.options.missing_as)
        refuse_faults(rows, needed, self.options.drop_missing)
        return rows

    def _id_key(self, rows: CheckedRows, ids: Column) -> pl.Expr:
        """Each row's id; with its repeat, if rows come in repeats."""
        repeats = [column for column in self.folds[0] if column.table is ids.table] if len(self.folds) > 1 else []
        return ids.expr + SEPARATOR + rows.spelled(repeats[0]) if repeats else ids.expr

    def _slice_keys(self, rows: CheckedRows) -> pl.Series:
        """Samples are paired within a slice."""
        common = [
            it for role in (*self.by, *self.folds) if len(role) == len(self.tables) for it in _own(rows.tables[0], role)
        ]
        spelled = [rows.spelled(it).cast(pl.String).fill_null("") for it in common]
        return rows.series(pl.concat_str(pl.repeat("", pl.len()), *spelled, separator=SEPARATOR))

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
        columns = {"label": next(iter(labels.values()))} if labels else {}
        if self.weight:
            columns["weight"] = self.weight[0].expr
            if not 1e-60 < (total := rows.value((columns["weight"] * rows.repeats).sum())) < 1e60:
                raise UsageError(f"The weights in column {quoted(self.weight[0].name)} sum to {total:g}.")
        if self.count or rows.has_repeats:
            columns["count"] = self.count[0].expr * rows.repeats if self.count else rows.repeats
        if self.cluster:
            columns["cluster"] = by_name(rows, self.cluster[0])
        if not (self.by or self.folds):
            return columns, []
        sliced = zip(self.by, self.slicings, strict=True)
        layers = [slice_levels(rows, role[0], it.cut, columns.get("count")) for role, it in sliced]
        columns["group"], names, _ = cross(rows, [*layers, *(levels_of(rows, role[0]) for role in self.folds)])
        titles = [*self.slice_titles, *(role[0].name for role in self.folds)]
        return columns, [dict(zip(titles, values, strict=True)) for values in names]

    def _refuse_disagreement(self, rows: CheckedRows, labels: dict[Column, pl.Expr]) -> None:
        mend = "" if self.joins_on_id else ". If the rows are in another order, join them with --id"
        _refuse_difference(rows, labels, "the label differs from that in {}" + mend)
        for role in (self.weight, self.count, self.cluster, *self.by, *self.folds):
            problem = "this differs from {}, but all models need the same folds, groups and weights"
            _refuse_difference(rows, {column: rows.spelled(column) for column in role}, problem)

    def distinct_ids(self, rows: CheckedRows) -> int | None:
        """Repeats of a row are no new evidence, so they stop. Gives the number of distinct ids, if folds need it."""
        if self.needs.samples or self.options.independent:
            return None
        if not self.ids or not (self.folds or (self.needs.independent_rows and not self.cluster)):
            return None
        column = self.ids[0]
        why = ", and repeats of a row are no new evidence. "
        mend, fix = "Name their column with --repeat", []
        if not self.folds:
            mend = "Resample them together with --cluster, or compare cross-validated models with --folds and --repeat"
            fix = ["--cluster", column.name]
        if column.table.engine:
            return self._counted_ids(column, why + mend, fix)
        if len(self.folds) < 2:
            checks.refuse_repeats(rows, column, why + mend, *fix)
        return rows.value(column.expr.n_unique()) if self.folds else None

    def _counted_ids(self, column: Column, then: str, fix: list[str]) -> int:
        table = column.table
        assert table.engine
        if column.place in table.inner or table.tests:
            raise UsageError(
                f"To check the ids of {table.name}, make them and what --where names columns of their own."
            )
        distinct, repeated = table.engine.id_counts(column.place)
        if repeated is not None and len(self.folds) < 2:
            raise UsageError(f"{table.name}, column {quoted(column.name)}: {quoted(repeated)} is repeated{then}.", fix)
        return distinct


def _numbered(rows: CheckedRows, ids: Column) -> CheckedRows:
    table = ids.table
    every, kept = pl.int_range(table.rows, dtype=pl.UInt32, eager=True), rows.series(source_row(table))
    others = (every.filter(~every.is_in(kept.implode())) + 1).cast(pl.String).to_frame(ids.key) if table.tests else None
    return rows._replace(frame=rows.frame.with_columns(**{ids.key: (kept + 1).cast(pl.String)}), left_out=others)


def _own(table: InputTable, columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.table is table]


def _refuse_difference(rows: CheckedRows, values: dict[Column, pl.Expr], problem: str) -> None:
    columns = list(values)
    for other in columns[1:]:
        expected, found = values[columns[0]], values[other]
        # Two programs may write the same true value with different last digits.
        is_number = other.kind is Kind.NUMBERS and rows.frame.select(found).collect_schema().dtypes()[0].is_float()
        differs = (expected - found).abs() > 1e-9 * found.abs() if is_number else expected != found
        if fault := rows.first_fault(other, differs, problem.format(columns[0].table.name)):
            raise fault.error()
