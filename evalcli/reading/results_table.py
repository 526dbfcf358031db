"""A table of results: a row for each data set, and a column for each model."""

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.options.commands import CompareOptions
from evalcli.reading.class_names import Values
from evalcli.reading.columns import Wanted, read_columns
from evalcli.reading.table import Table
from evalcli.text import quoted

_ROW_NAMES = ("", "dataset", "datasets", "data set", "data_set", "data", "task", "task_id", "name", "id", "index")


def read_results(table: Table, options: CompareOptions) -> tuple[list[str], Array, int, list[str]]:
    """The models' names, their values, the number of rows dropped, and notes."""
    named = set(table.named(*_ROW_NAMES)) | ({table.index(options.id, "--id")} if options.id else set())
    columns = tuple(at for at in range(len(table.columns)) if at not in named and Values(table.head(at)).is_numeric)
    if len(columns) < 2:
        raise UsageError(f"{table.name} needs a column of numbers for each of at least two models.")
    names = [table.columns[table.index(table.columns[at], "--results")] for at in columns]
    read = read_columns(table, Wanted(numbers={columns}), options)
    read.raise_first_fault()
    values = read.numbers[columns]
    if len(values) > 3 and np.array_equal(values[:, 0], values[0, 0] + np.arange(len(values))):
        raise UsageError(
            f"Column {quoted(names[0])} of {table.name} counts the rows, so it is hardly a model. Name it with --id.",
            ["--id", names[0]],
        )
    complete = values[~np.isnan(values).any(1)]
    if len(complete) < 2:
        raise UsageError(f"{table.name} needs results on at least two data sets.")
    left_out = [name for at, name in enumerate(table.columns) if at and at not in columns and at not in named and name]
    notes = [f"Column {quoted(name)} holds no numbers, so it is not taken for a model." for name in left_out]
    return names, complete, len(values) - len(complete), table.notes + notes
