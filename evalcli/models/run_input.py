"""All that `run` reads from its table, in one pass and over the same rows."""

from typing import NamedTuple

import polars as pl

from evalcli.arrays import Array
from evalcli.columns import roles
from evalcli.columns.checked import CheckedRows, source_row
from evalcli.columns.checks import refuse_repeats
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.join import first_repeat
from evalcli.columns.missing import complete_rows, first_word, refuse_faults
from evalcli.columns.needs import Needs
from evalcli.columns.outputs import kept_values
from evalcli.columns.reading import as_numbers, read_columns
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.models import leaks
from evalcli.models.training_table import Feature, TrainingTable, choose_columns, left_out, training_table
from evalcli.options.commands import RunOptions
from evalcli.splitting.schemes import leaves_repeats_open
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
    id_like = leaks.id_columns(table)
    reserved = [
        options.id,
        options.group,
        options.time,
        *(table.columns[at] for at in id_like + leaks.split_columns(table)),
    ]
    chosen = choose_columns(table, options, reserved)
    placing, declared = SplitColumns(table, options, options), declared_task(options.task, needs)
    first_labels = DistinctValues(table.head(chosen.label))
    label = Column(table, chosen.label, label_kind(declared, first_labels, options.drop_missing))
    ids, groups = roles.find_id(table, options.id), table.index(options.group, "--group") if options.group else None
    written = [*(it.place for it in chosen.features), chosen.label] if with_cells else []
    known = {chosen.label, *(it.place for it in chosen.features)}
    clusters = table.named(*options.other_columns.get("cluster", ()))
    units = [at for at in (ids, *id_like, *clusters) if at is not None and at not in known]
    may_repeat = units if leaves_repeats_open(options) else []
    texts = {at: Column(table, at, Kind.TEXT) for at in (*written, *may_repeat, ids, groups) if at is not None}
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
    for at in may_repeat:
        _refuse_repeated_id(rows, texts[at])
    training, population = training_table(rows, label, chosen, task, options), placing.rows_to_split(rows)
    if not options.features:
        _remove_leaks(training, population, options)
    written_as = {table.columns[at]: texts[at].expr for at in written}
    cells = [_plain(rows.series(written_as[it.name]), it) for it in (*training.features, training.label) if with_cells]
    own_ids, notes = _ids(rows, table, None if ids is None else texts[ids])
    group_names = None if groups is None else rows.series(texts[groups].expr)
    return RunInput(training, population, own_ids, group_names, pl.DataFrame(cells), training.notes + notes)


def _refuse_repeated_id(rows: CheckedRows, ids: Column) -> None:
    mend = (
        f"A model could pass the test by remembering it. Keep its rows on one side with the line 'group: {ids.name}' "
        "in the config; or say 'no_group: true' if they are independent, or name the column in 'features'"
    )
    refuse_repeats(rows, ids, f". {mend}", "--group", ids.name)


def _remove_leaks(training: TrainingTable, population: RowsToSplit, options: RunOptions) -> None:
    if names := [it.name for it in training.features if leaks.names_the_rows(it)]:
        training.features = [it for it in training.features if it.name not in names]
        training.notes.append(f"{left_out(names)} They only number or name the rows.")
        if not training.features:
            raise UsageError(f"No feature columns are left to learn from. {training.notes[-1]}")
    # A lone feature was plainly meant.
    if len(training.features) > 1:
        leaks.refuse_giveaways(training.label, training.features, population.groups, options.exclude)


def _ids(rows: CheckedRows, table: InputTable, column: Column | None) -> tuple[pl.Series, list[str]]:
    numbers = rows.series(source_row(table)) + 1
    if column is None:
        return numbers, []
    ids = rows.series(column.expr)
    if first_repeat(ids) is None and not (ids == "").any():
        return ids, []
    return numbers, ["Ids are repeated or empty, so held-out predictions are numbered by row."]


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
