"""The rows to split, with their strata, groups and times."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from evalcli.arrays import Array
from evalcli.options.shared import Labelled, Scheme
from evalcli.reading import advice, roles
from evalcli.reading.class_names import MOST_WHOLE_NUMBER_CLASSES, Classes, Values
from evalcli.reading.columns import Columns, Wanted, read_columns
from evalcli.reading.groups import MISSING_GROUP, by_name, compact
from evalcli.reading.numbers import decimal_evidence, to_numbers
from evalcli.reading.table import Table
from evalcli.reading.times import read_times
from evalcli.text import listed, quoted

QUANTILE_BINS = 10


class Strata(NamedTuple):
    codes: Array
    names: list[str]


@dataclass(frozen=True)
class Population:
    rows: int
    strata: Strata | None = None
    is_stratified: bool = False  # if not, the strata only serve the summary
    groups: Array | None = None
    times: Array | None = None  # ranks

    def take(self, rows: Array) -> "Population":
        return replace(
            self,
            rows=len(rows),
            strata=self.strata and self.strata._replace(codes=self.strata.codes[rows]),
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )


@dataclass
class SplitInput:
    population: Population
    kept: Array | None  # which of the table's rows it holds, if some are dropped
    piece_rows: list[int]
    columns: dict[str, list[str] | str | None]
    notes: list[str] = field(default_factory=list)


def stratifies_by_default(scheme: Scheme) -> bool:
    return bool(scheme.kfold or scheme.holdout) and not (scheme.time or scheme.no_stratify)


def read_population(table: Table, scheme: Scheme, options: Labelled) -> SplitInput:
    named = [table.index(name, "--stratify") for name in dict.fromkeys(scheme.stratify)]
    labels = [table.index(options.label, "--label")] if options.label else roles.candidates(table, "label")
    guessed = labels if len(labels) == 1 and not named and not Values(table.head(labels[0])).is_continuous else []
    group, time = (
        table.index(it, flag) if it else None for it, flag in ((scheme.group, "--group"), (scheme.time, "--time"))
    )
    numbers = [at for at in named if _has_many_numbers(Values(table.head(at)))]
    wanted = Wanted(numbers=set(numbers), classes={*named, *guessed} - {*numbers, group})
    wanted.keys, wanted.texts = ({at} if at is not None else set() for at in (group, time))
    read = read_columns(table, wanted, options)
    guessed = [at for at in guessed if not Values(read.coded[at].names).is_continuous]
    stratified = named or (guessed if stratifies_by_default(scheme) else [])
    times, has_time = (
        (None, None) if time is None or read.faults else read_times(read, time, scheme.time_format, options.decimal)
    )
    kept = _complete_rows(read, stratified, group, (time, has_time), options.drop_missing)
    layers = [_layer(read, at, kept, options, in_use=bool(stratified)) for at in named or guessed]
    population = Population(
        read.rows,
        reduce(_crossed, layers) if layers else None,
        bool(stratified),
        None if group is None else by_name(read.coded[group]),
        times,
    )
    columns = {"stratify": [table.columns[at] for at in stratified], "group": scheme.group, "time": scheme.time}
    notes = [_why_not_stratified(table, labels)] if stratifies_by_default(scheme) and not stratified else []
    return SplitInput(population if kept is None else population.take(kept), kept, read.piece_rows, columns, notes)


def _has_many_numbers(values: Values) -> bool:
    return values.is_numeric and values.count > MOST_WHOLE_NUMBER_CLASSES


def _why_not_stratified(table: Table, labels: list[int]) -> str:
    names = [table.columns[at] for at in labels]
    if len(names) == 1:
        return (
            f"Not stratified: {quoted(names[0])} holds values, not classes. --stratify {names[0]} balances its range."
        )
    reason = "several columns could be the label" if names else "no column is named like a class label"
    could = names or advice.class_columns(table)
    return f"Not stratified: {reason}." + (f" --stratify could use {listed(could, 8)}." if could else "")


def _complete_rows(
    read: Columns, strata: list[int], group: int | None, time: tuple[int | None, Array | None], drop_missing: bool
) -> Array | None:
    missing = {at: np.isnan(read.numbers[at]) for at in strata if at in read.numbers}
    no_value = {at: Values(read.coded[at].names).missing for at in strata if at not in missing}
    for at, names in (no_value | ({} if group is None else {group: {""}})).items():
        if (is_missing := read.coded[at].names.is_in(list(names)).to_numpy()).any():
            missing[at] = read.coded[at].recode(is_missing)
    if time[0] is not None and time[1] is not None:
        missing[time[0]] = ~time[1]
    missing = {at: rows for at, rows in missing.items() if rows.any()}
    for at, rows in () if drop_missing else missing.items():
        row = int(rows.argmax())
        read.missing_fault(row, at, read.coded[at].name_at(row) if at in read.coded else "")
    read.raise_first_fault()
    return np.flatnonzero(~reduce(np.logical_or, missing.values())) if missing else None


def _layer(read: Columns, index: int, kept: Array | None, options: Labelled, in_use: bool) -> Strata:
    if index in read.numbers:
        return quantile_bins(read.numbers[index], kept)
    column = read.coded[index]
    values = Values(column.names)
    if _has_many_numbers(values) and values.numbers == values.real:
        numbers = to_numbers(column.names, options.decimal or decimal_evidence(sorted(values.real))[0])
        return quantile_bins(column.recode(numbers.to_numpy()), kept)
    classes = Classes(values, options.match or (None if in_use else "exact"))
    names = classes.names
    is_missing = column.names.is_in(list(values.missing)).to_numpy()
    if in_use or not is_missing.any():
        return Strata(classes.encode(column), names)
    codes = np.where(column.recode(is_missing), np.int32(len(names)), classes.encode(column))
    return Strata(codes, [*names, MISSING_GROUP])


def quantile_bins(values: Array, kept: Array | None = None) -> Strata:
    """Bin j ends at the value of rank ceil(j n / 10). Equal values share a bin."""
    ordered = np.sort(values if kept is None else values[kept])
    ranks = -(-np.arange(1, QUANTILE_BINS + 1) * len(ordered) // QUANTILE_BINS)
    ends = np.unique(ordered[ranks - 1]) if len(ordered) else np.zeros(1)
    codes = np.zeros(len(values), np.uint8)
    for end in ends[:-1]:
        codes += values > end
    names = [f"<={end:.4g}" for end in ends]
    return Strata(codes, names if len(set(names)) == len(names) else [f"<={float(end)!r}" for end in ends])


def _crossed(outer: Strata, inner: Strata) -> Strata:
    width = len(inner.names)
    codes, used = compact(outer.codes.astype(np.int64) * width + inner.codes, len(outer.names) * width)
    return Strata(codes, [f"{outer.names[code // width]}/{inner.names[code % width]}" for code in used.tolist()])
