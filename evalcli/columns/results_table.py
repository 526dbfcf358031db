"""A table of results: a row for each data set, and a column for each model."""

import re

import numpy as np

from evalcli.arrays import Array
from evalcli.columns.class_names import DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.join import first_repeat
from evalcli.columns.missing import refuse_faults
from evalcli.columns.reading import read_columns
from evalcli.columns.where import choose_rows
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.options.commands import CompareOptions
from evalcli.text import listed, quoted

_ROW_NAMES = ("", "dataset", "datasets", "data set", "data_set", "data", "task", "task_id", "name", "id", "index")


def read_results(table: InputTable, options: CompareOptions) -> tuple[list[str], Array, int, list[str]]:
    """The models' names, their values, the number of rows dropped, and notes."""
    named = [table.index(options.id, "--id")] if options.id else table.named(*_ROW_NAMES)
    choose_rows([table], options)
    heads = {at: DistinctValues(table.head(at)) for at in range(table.width) if at not in named + table.named("")}
    columns = _model_columns(heads)
    if len(columns) < 2:
        raise UsageError(f"{table.name} needs a column of numbers for each of at least two models.")
    names = [table.columns[table.index(table.columns[at], "--results")] for at in columns]
    naming = named[-1:] or [at for at in heads if at == 0 and not heads[at].is_numeric]
    models, texts = [Column(table, at, Kind.NUMBERS) for at in columns], [Column(table, at, Kind.TEXT) for at in naming]
    rows, faults = read_columns(table, models, options, texts), []
    for column in texts:
        if (row := first_repeat(rows.series(column.expr))) is not None:
            faults.append(
                column.fault(
                    rows.source(table, row), "this data set is repeated. Give one row for each, such as its mean"
                )
            )
    refuse_faults(rows, models, options.drop_missing, faults)
    values = rows.frame.select(it.expr for it in models).collect().to_numpy(order="c")
    if len(values) > 3 and np.array_equal(values[:, 0], values[0, 0] + np.arange(len(values))):
        raise UsageError(
            f"Column {quoted(names[0])} of {table.name} counts the rows, so it is hardly a model. Name it with --id.",
            ["--id", names[0]],
        )
    complete = values[~np.isnan(values).any(1)]
    if len(complete) < 2:
        raise UsageError(f"{table.name} needs results on at least two data sets.")
    left_out = [table.columns[at] for at in heads if at not in (*columns, *naming)]
    notes = [f"Not taken for models: {listed(left_out)}."] if left_out else []
    return names, complete, len(values) - len(complete), table.notes + notes


def _model_columns(heads: dict[int, DistinctValues]) -> tuple[int, ...]:
    """Beside fractions below 1, a column of larger whole numbers holds seeds or sizes, not the same metric."""
    numeric = {at: values for at, values in heads.items() if values.is_numeric}
    fractions = [values for values in numeric.values() if values.is_fractional]
    are_shares = len(fractions) > 1 and all(
        re.match(r"-?[01]?(?:[.,]|$)", it) for each in fractions for it in each.numbers
    )
    return tuple(at for at, it in numeric.items() if it.is_fractional or not are_shares or it.numbers <= {"0", "1"})
