"""All that `run` reads from its table, in one pass and over the same rows."""

from typing import NamedTuple

import polars as pl

from evalcli.arrays import Array
from evalcli.columns import roles
from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.join import first_repeat
from evalcli.columns.missing import complete_rows, first_word, refuse_faults
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import kept_values
from evalcli.columns.reading import as_numbers, read_columns
from evalcli.formats.table import InputTable
from evalcli.models.training_table import Feature, TrainingTable, choose_columns, training_table
from evalcli.options.commands import RunOptions
from evalcli.splitting.strata import RowsToSplit, SplitColumns
from evalcli.tasks.record import Evidence
from evalcli.tasks.registry import decide_task, declared_task, label_kind, na_words


class RunInput(NamedTuple):
    training: TrainingTable
    population: RowsToSplit
    ids: pl.Series
    groups: pl.Series | None
    cells: pl.DataFrame  # the features and then the label, for command models
    notes: list[str]

    def row_hashes(self) -> Array:
        columns = [self.training.label, *self.training.features]
        frame = pl.DataFrame({str(place): it.values for place, it in enumerate(columns)})
        return frame.hash_rows().to_numpy(writable=True)


def read_run_input(table: InputTable, options: RunOptions, needs: Needs, with_cells: bool) -> RunInput:
    chosen = choose_columns(table, options, reserved=[options.id, options.group, options.time])
    placing, declared = SplitColumns(table, options, options), declared_task(options.task, needs)
    first_labels = DistinctValues(table.head(chosen.label))
    label = Column(table, chosen.label, label_kind(declared, first_labels, options.drop_missing))
    ids, groups = roles.find_id(table, options.id), table.index(options.group, "--group") if options.group else None
    written = [*(it.place for it in chosen.features), chosen.label] if with_cells else []
    texts = {at: Column(table, at, Kind.TEXT) for at in (*written, ids, groups) if at is not None}
    rows = read_columns(
        table, [label], options, [*chosen.features, *placing.to_read, *texts.values()], na=na_words(declared)
    )
    # Features may have gaps, which each model fills.
    refuse_faults(rows, [label], options.drop_missing, [first_word(rows, column) for column in chosen.features])
    rows = complete_rows(placing.place(rows), [label], options.drop_missing)
    task = declared or decide_task(Evidence(kept_values(rows, label), options.match), needs)
    if label.kind is not task.outcome:
        rows, label = as_numbers(rows, [label]), label.read_as(task.outcome)
        rows = complete_rows(rows, [label], options.drop_missing)
    training = training_table(rows, label, chosen, task, options)
    cells = [
        _plain(rows.series(texts[at].expr), feature)
        for at, feature in zip(written, [*training.features, training.label], strict=False)
    ]
    own_ids, notes = _ids(rows, table, None if ids is None else texts[ids], bool(options.group))
    group_names = None if groups is None else rows.series(texts[groups].expr)
    population = placing.rows_to_split(rows)
    return RunInput(training, population, own_ids, group_names, pl.DataFrame(cells), training.notes + notes)


def _ids(rows: CheckedRows, table: InputTable, column: Column | None, is_grouped: bool) -> tuple[pl.Series, list[str]]:
    numbers = rows.series(source_row(table)) + 1
    if column is None:
        return numbers, []
    ids = rows.series(column.expr)
    if first_repeat(ids) is None and not (ids == "").any():
        return ids, []
    leak = "" if is_grouped else " If rows with one id belong together, keep them on one side with 'group'."
    return numbers, [f"Ids are repeated or empty, so held-out predictions are numbered by row.{leak}"]


def _plain(cells: pl.Series, feature: Feature) -> pl.Series:
    """The cells as written, unless a command would misread them, as it would 2,5 or both Yes and yes."""
    written = cells.replace("", None).alias(feature.name)
    if feature.levels is not None:
        meant = pl.Series(feature.name, [*feature.levels, None], pl.String).gather(feature.values)
        return written if written.n_unique() == meant.n_unique() else meant
    numbers = pl.Series(feature.name, feature.values, nan_to_null=True)
    reads_alike = (
        written.cast(pl.Float64, strict=False).equals(numbers) and written.null_count() == numbers.null_count()
    )
    return written if reads_alike else numbers
