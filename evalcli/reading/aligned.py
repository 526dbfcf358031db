"""The columns of one or more tables, checked, joined, and without the rows that are dropped."""

from functools import reduce

import numpy as np
import polars as pl

from evalcli import limits
from evalcli.arrays import Array, derive, first_row, total
from evalcli.errors import UsageError
from evalcli.options.shared import Predictions
from evalcli.reading import checks
from evalcli.reading.class_names import Values
from evalcli.reading.columns import Coded, Columns
from evalcli.reading.join import SEPARATOR, join_rows
from evalcli.reading.layout import Layout, Place
from evalcli.reading.table import Fault, Table


class Aligned:
    def __init__(
        self, layout: Layout, reads: dict[Table, Columns], class_columns: list[Place], options: Predictions
    ) -> None:
        self._layout, self._reads, self._drop_missing = layout, reads, options.drop_missing
        self._complete: dict[Table, list[Array]] = {table: [] for table in reads}
        self._rows: dict[Table, Array] = {}
        self._keep: Array | None = None
        self.dropped, self._has_truth = 0, options.truth is not None
        self._check_cells(class_columns)
        self._join()
        self._drop()

    def numbers(self, table: Table, entry: int | tuple[int, ...]) -> Array:
        return self._arranged(table, self._reads[table].numbers[entry])

    def coded(self, place: Place) -> Coded:
        column = self._reads[place.table].coded[place.column]
        return column._replace(codes=self._arranged(place.table, column.codes))

    def names(self, place: Place) -> list[str]:
        column = self.coded(place)
        return column.names.to_list() if self._keep is None else column.present()

    def ids(self) -> pl.Series:
        """Each row's id; with its repeat, if rows come in repeats."""
        table = self._layout.ids[0].table
        ids = self._keys(self._layout.ids[0])
        if self._keep is None and not self._rows:
            return ids
        return ids.rechunk().gather(self._arranged(table, np.arange(len(ids))))

    def error(self, table: Table, fault: Fault) -> UsageError:
        """For a fault at a row of the aligned columns."""
        row = self._arranged(table, np.arange(self._reads[table].rows))[fault.row]
        return table.error(fault._replace(row=int(row)))

    def _arranged(self, table: Table, column: Array) -> Array:
        column = column[self._rows[table]] if self._rows else column
        return column if self._keep is None else derive(lambda rows, keep: rows[keep], column, self._keep)

    def _check_cells(self, class_columns: list[Place]) -> None:
        layout, reads = self._layout, self._reads
        no_class = Values(name for table, at in class_columns for name in reads[table].coded[at].names).missing
        for place in class_columns:
            own = Values(reads[place.table].coded[place.column].names)
            self._check_names(place, no_class | (own.missing if own.pair and own.count == 2 else set()))
        for place in layout.required_keys:
            self._check_names(place, {""})
        if layout.joins_on_id and not self._drop_missing:
            for table, at in layout.ids:
                reads[table].missing_fault(next(iter((reads[table].texts[at] == "").arg_true()), None), at)
        if layout.weight:
            checks.check_weights(reads[layout.weight.table], layout.weight.column)
        if layout.count:
            checks.check_counts(reads[layout.count.table], layout.count.column)
        for read in reads.values():
            read.raise_first_fault()

    def _check_names(self, place: Place, missing: set[str]) -> None:
        read = self._reads[place.table]
        column = read.coded[place.column]
        is_missing = column.names.is_in(list(missing)).to_numpy()
        if (row := column.first(is_missing)) is None:
            return
        if self._drop_missing:
            self._complete[place.table].append(column.recode(~is_missing))
        else:
            read.missing_fault(row, place.column, column.name_at(row))

    def _keys(self, place: Place) -> pl.Series:
        read = self._reads[place.table]
        ids = read.texts[place.column]
        for table, at in self._layout.folds[0] if len(self._layout.folds) > 1 else ():
            if table is place.table:
                ids = ids + SEPARATOR + read.coded[at].names.gather(read.coded[at].codes)
        return ids

    def _join(self) -> None:
        reads = list(self._reads.values())
        if self._layout.joins_on_id:
            ids = [self._keys(place) for place in self._layout.ids]
            # Models' own files may repeat their ids in step, as after repeated cross-validation.
            rows = join_rows(reads, ids, self._drop_missing, may_repeat=not self._has_truth)
            self._rows = dict(zip(self._reads, rows, strict=True)) if rows else {}
        elif other := next((read for read in reads if read.rows != reads[0].rows), None):
            raise UsageError(
                f"{reads[0].table.name} has {reads[0].rows:,} rows, but {other.table.name} has {other.rows:,}. "
                "Name a column to join them on with --id."
            )

    def _drop(self) -> None:
        masks = self._usable_rows() if self._drop_missing else []
        count = self.numbers(*self._layout.count) if self._layout.count else None
        if self._layout.count and count is not None and self._rows:
            count = np.where(self._rows[self._layout.count.table] >= 0, count, 1)
        usable = reduce(lambda left, right: derive(np.logical_and, left, right), masks) if masks else None
        if usable is not None and count is None:
            self.dropped = len(usable) - int(total(usable))
        elif usable is not None and count is not None:
            self.dropped = int(total(derive(lambda keep, n: np.where(keep, 0, np.nan_to_num(n, nan=1)), usable, count)))
        self._keep = usable if self.dropped or count is not None else None
        # A row with a count of 0 is not in the expanded file, so it must not bring a class or a group.
        if count is not None and first_row(lambda n: n == 0, count) is not None:
            counted = derive(lambda n: n > 0, count)
            self._keep = counted if usable is None else derive(np.logical_and, usable, counted)
        if self._keep is not None and not total(self._keep):
            raise UsageError(
                f"No rows of {self._layout.tables[0].name} are left: all are dropped or have a count of 0."
            )

    def _usable_rows(self) -> list[Array]:
        masks = [rows >= 0 for rows in self._rows.values()]
        for table, read in self._reads.items():
            finite = [derive(lambda v: ~np.isnan(v).reshape(len(v), -1).any(1), it) for it in read.numbers.values()]
            masks += [self._arranged(table, mask) for mask in finite + self._complete[table]]
        return masks


def count_rows(count: Array) -> int:
    # Near the limit it is summed as integers, since floats cannot tell 2^53 from the number after it.
    rows = total(count)
    if limits.TOTAL_COUNT <= rows < 2 * limits.TOTAL_COUNT:
        rows = int(count.astype(np.int64).sum())
    limits.check(rows, limits.TOTAL_COUNT, "rows in the counts")
    return int(rows)
