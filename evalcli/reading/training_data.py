"""All that `run` reads from its table, over the same rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from evalcli.options.commands import RunOptions
from evalcli.reading import roles
from evalcli.reading.examples import Examples, choose_columns, read_examples
from evalcli.reading.groups import first_repeat
from evalcli.reading.plan import Needs, task_from_labels
from evalcli.reading.population import Population, read_population
from evalcli.reading.table import Table


class TrainingData(NamedTuple):
    examples: Examples
    population: Population
    ids: pl.Series
    cells: pl.DataFrame  # the features and then the label, as written; only if asked for
    notes: list[str]


def read_training_data(table: Table, options: RunOptions, needs: Needs, with_cells: bool) -> TrainingData:
    choice = choose_columns(table, options, reserved=[options.id, options.group, options.time])
    id_column = table.index(options.id, "--id") if options.id else roles.find_id(table, None)
    as_written = [*choice.features, choice.label] if with_cells else []
    examples = read_examples(
        table,
        choice,
        options,
        lambda labels: task_from_labels(labels, options.task, needs) == "regression",
        as_text=as_written + ([] if id_column is None else [id_column]),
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
    cells = pl.DataFrame({table.columns[at]: examples.texts[at].replace("", None) for at in as_written})
    return TrainingData(examples, population, pl.Series(np.flatnonzero(kept) + 1) if ids is None else ids, cells, notes)
