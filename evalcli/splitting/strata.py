"""The rows to split, with their strata, groups and times."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from evalcli.arrays import Array
from evalcli.columns import advice, roles
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.groups import Levels, by_name, cross
from evalcli.columns.missing import all_values, complete_rows, missing_names
from evalcli.columns.reading import as_numbers
from evalcli.columns.slices import bin_ends
from evalcli.columns.times import with_time_ranks
from evalcli.formats.table import InputTable
from evalcli.options.conditions import MISSING
from evalcli.options.shared import Labelled, Scheme
from evalcli.text import listed, quoted

QUANTILE_BINS = 10


class Strata(NamedTuple):
    codes: Array
    names: list[str]


@dataclass(frozen=True)
class RowsToSplit:
    rows: int
    strata: Strata | None = None
    is_stratified: bool = False  # if not, the strata only serve the summary
    groups: Array | None = None
    times: Array | None = None  # ranks

    def take(self, rows: Array) -> "RowsToSplit":
        return replace(
            self,
            rows=len(rows),
            strata=self.strata and self.strata._replace(codes=self.strata.codes[rows]),
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )


class SplitColumns:
    """The columns that decide where a row goes."""

    def __init__(self, table: InputTable, scheme: Scheme, options: Labelled) -> None:
        self.table, self._scheme, self._options = table, scheme, options
        self._labels = [table.index(options.label, "--label")] if options.label else roles.candidates(table, "label")
        self._strata = [self._stratum(table.index(name, "--stratify")) for name in dict.fromkeys(scheme.stratify)]
        if (
            not self._strata
            and len(self._labels) == 1
            and not DistinctValues(table.head(self._labels[0])).is_continuous
        ):
            self._strata = [Column(table, self._labels[0], Kind.CLASSES)]
        self._group = [Column(table, table.index(scheme.group, "--group"), Kind.KEYS)] if scheme.group else []
        self._time = [Column(table, table.index(scheme.time, "--time"), Kind.TEXT)] if scheme.time else []
        self.to_read = [*self._strata, *self._group, *self._time]
        self.required = [*self._stratified, *self._group]
        self._names: list[str] = []

    def _stratum(self, index: int) -> Column:
        has_many_numbers = DistinctValues(self.table.head(index)).has_many_numbers
        return Column(self.table, index, Kind.NUMBERS if has_many_numbers else Kind.CLASSES)

    @property
    def _by_default(self) -> bool:
        scheme = self._scheme
        return bool(scheme.kfold or scheme.holdout) and not (scheme.time or scheme.no_stratify)

    @property
    def _stratified(self) -> list[Column]:
        return self._strata if self._scheme.stratify or self._by_default else []

    def place(self, rows: CheckedRows) -> CheckedRows:
        """The rows that have what the scheme needs, with their stratum, group and time."""
        if not self._scheme.stratify:
            self._strata = [it for it in self._strata if not all_values(rows, [it]).is_continuous]
        late = [it for it in self._strata if it.is_coded and _are_many_numbers(all_values(rows, [it]))]
        rows = as_numbers(rows, late)
        self._strata = [it.read_as(Kind.NUMBERS) if it in late else it for it in self._strata]
        if self._time:
            rows = with_time_ranks(rows, self._time[0], self._scheme.time_format, self._options.decimal)
        times = [column.read_as(Kind.NUMBERS) for column in self._time]
        rows = complete_rows(rows, [*self._stratified, *self._group, *times], self._options.drop_missing)
        columns = {"time": times[0].expr} if times else {}
        if self._group and rows.size:
            columns["group"] = by_name(rows, self._group[0])
        if self._strata and rows.size:
            layers = [self._levels(rows, column) for column in self._strata]
            columns["stratum"], names, _ = layers[0] if len(layers) == 1 else cross(rows, layers)
            self._names = ["/".join(each) for each in names]
        return rows._replace(frame=rows.frame.with_columns(**columns))

    def _levels(self, rows: CheckedRows, column: Column) -> Levels:
        if not column.is_coded:
            return _quantile_bins(rows, column.expr)
        in_use = bool(self._stratified)
        match = self._options.match or (None if in_use else "exact")
        classes = Classes(all_values(rows, [column]), match, are_strata=True)
        codes, names = classes.encode(rows, column), classes.names
        if not in_use and (is_missing := missing_names(rows, column)).any():
            codes = pl.when(looked_up(is_missing, column.expr)).then(pl.lit(len(names), pl.UInt32)).otherwise(codes)
            names = [*names, MISSING]
        return Levels(codes, [(name,) for name in names])

    def rows_to_split(self, placed: CheckedRows) -> RowsToSplit:
        frame = placed.frame.select(pl.selectors.by_name("stratum", "group", "time", require_all=False)).collect()
        arrays = {column.name: column.to_numpy() for column in frame}
        strata = Strata(arrays["stratum"], self._names) if self._names else None
        return RowsToSplit(placed.size, strata, bool(self._stratified), arrays.get("group"), arrays.get("time"))

    def names(self) -> dict[str, object]:
        names = {
            "stratify": [it.name for it in self._stratified],
            "group": self._scheme.group,
            "time": self._scheme.time,
        }
        return {role: name for role, name in names.items() if name}

    def notes(self) -> list[str]:
        if self._stratified or not self._by_default:
            return []
        names = [self.table.columns[at] for at in self._labels]
        if len(names) == 1:
            hint = f"--stratify {names[0]} balances its range."
            return [f"Not stratified: {quoted(names[0])} holds values, not classes. {hint}"]
        reason = "several columns could be the label" if names else "no column is named like a class label"
        could = names or advice.class_columns(self.table)
        return [f"Not stratified: {reason}." + (f" --stratify could use {listed(could, 8)}." if could else "")]


def _are_many_numbers(values: DistinctValues) -> bool:
    return values.has_many_numbers and values.numbers == values.real


def _quantile_bins(rows: CheckedRows, values: pl.Expr) -> Levels:
    ends = bin_ends(rows.series(values).to_numpy(), None, QUANTILE_BINS).tolist()
    names = [f"<={end:.4g}" for end in ends]
    if len(set(names)) < len(names):
        names = [f"<={end!r}" for end in ends]
    return Levels(pl.sum_horizontal(values > end for end in ends).cast(pl.UInt8), [(name,) for name in names])
