"""All that `run` reads from its table, over the same rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.options.commands import RunOptions
from evalcli.reading import roles
from evalcli.reading.examples import Examples, Feature, choose_columns, read_examples
from evalcli.reading.groups import first_repeat
from evalcli.reading.plan import Needs, task_from_labels
from evalcli.reading.population import Population, read_population
from evalcli.reading.table import Table


class TrainingData(NamedTuple):
    examples: Examples
    population: Population
    ids: pl.Series
    groups: pl.Series | None
    cells: pl.DataFrame  # the features and then the label, for command models
    notes: list[str]

    def row_hashes(self) -> Array:
        columns = [self.examples.label, *(feature.values for feature in self.examples.features)]
        return pl.DataFrame({str(place): it for place, it in enumerate(columns)}).hash_rows().to_numpy(writable=True)


def read_training_data(table: Table, options: RunOptions, needs: Needs, with_cells: bool) -> TrainingData:
    choice = choose_columns(table, options, reserved=[options.id, options.group, options.time])
    id_column = table.index(options.id, "--id") if options.id else roles.find_id(table, None)
    group_column = table.index(options.group, "--group") if options.group else None
    as_written = [*choice.features, choice.label] if with_cells else []
    examples = read_examples(
        table,
        choice,
        options,
        lambda labels: task_from_labels(labels, options.task, needs) == "regression",
        as_text=as_written + [at for at in (id_column, group_column) if at is not None],
    )
    to_split = read_population(table, options, options)
    placed = np.arange(len(examples.usable)) if to_split.kept is None else to_split.kept
    population = to_split.population.take(np.flatnonzero(examples.usable[placed]))
    kept = np.zeros_like(examples.usable)
    kept[placed] = examples.usable[placed]
    examples.keep(kept)
    notes, ids = list(examples.notes), None if id_column is None else examples.texts[id_column]
    if ids is not None and (first_repeat(ids) is not None or (ids == "").any()):
        leak = "" if options.group else " If rows with one id belong together, keep them on one side with 'group'."
        notes.append(f"Ids are repeated or empty, so held-out predictions are numbered by row.{leak}")
        ids = None
    cells = pl.DataFrame()
    if with_cells:
        columns = [
            _plain(examples.texts[at], feature) for at, feature in zip(choice.features, examples.features, strict=True)
        ]
        label = Feature(examples.label_name, examples.label, examples.classes.names if examples.classes else None)
        cells = pl.DataFrame([*columns, _plain(examples.texts[choice.label], label)])
    ids = pl.Series(np.flatnonzero(kept) + 1) if ids is None else ids
    groups = None if group_column is None else examples.texts[group_column]
    return TrainingData(examples, population, ids, groups, cells, notes)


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
