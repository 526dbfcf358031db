"""The predictions that a command model writes in `run`: pred, score or class probabilities, in test order."""

from pathlib import Path

import polars as pl

from evalcli.columns import roles
from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column, Kind
from evalcli.columns.missing import refuse_faults
from evalcli.columns.outputs import ModelColumns
from evalcli.columns.proba_columns import find_proba
from evalcli.columns.reading import read_columns
from evalcli.errors import UsageError
from evalcli.formats.opening import open_table
from evalcli.formats.table import Fault, InputTable
from evalcli.models.learner import Predicted
from evalcli.options.shared import InputOptions
from evalcli.tasks.record import Truth
from evalcli.text import counted, listed, quoted

_AS_WRITTEN = InputOptions(skip_rows=0, skip_footer=0)


def read_command_output(path: Path, truth: Truth, test_rows: int) -> Predicted:
    table = open_table(path, _AS_WRITTEN)
    columns = _choose_columns(table, truth)
    numbers = [column for column in columns.used if not column.is_coded]
    rows = read_columns(table, numbers, _AS_WRITTEN, columns.used)
    stray = _unknown_class(rows, columns.pred, truth.classes) if columns.pred and truth.classes else None
    refuse_faults(rows, numbers, False, [stray])
    if rows.size != test_rows:
        raise UsageError(f"{counted(rows.size, 'row')} for {counted(test_rows, 'test row')}")
    return Predicted(
        rows.series(truth.values(rows, columns.pred)).to_numpy() if columns.pred else None,
        rows.series(columns.score.expr).to_numpy() if columns.score else None,
        rows.frame.select(it.expr for _, it in columns.proba).collect().to_numpy() if columns.proba else None,
    )


def _choose_columns(table: InputTable, truth: Truth) -> ModelColumns:
    classes, pred, score = truth.classes, roles.guess(table, "pred"), None
    if len(truth.names) == 2:
        score = roles.guess(table, "score")
        if score is None and pred is not None and DistinctValues(table.head(pred)).is_fractional:
            pred, score = None, pred
    proba = []
    if classes and score is None:
        places = {classes.find(name): index for name, index in find_proba(table, None, "", classes.values, (), False)}
        proba = [(name, Column(table, places[at], Kind.NUMBERS)) for at, name in enumerate(truth.names) if places]
    if pred is None and score is None and not proba:
        raise UsageError(
            f"it needs a header with pred, score or a probability for each class, but has {listed(table.columns)}"
        )
    if score is not None and truth.positive is None:
        raise UsageError("a score has no meaning until 'positive' names the positive class")
    return ModelColumns(
        None if score is None else Column(table, score, Kind.NUMBERS),
        None if pred is None else Column(table, pred, Kind.CLASSES if classes else Kind.NUMBERS),
        tuple(proba),
    )


def _unknown_class(rows: CheckedRows, column: Column, classes: Classes) -> Fault | None:
    is_unknown = looked_up(pl.Series([classes.find(name) is None for name in rows.names[column]]), column.expr)
    return rows.first_fault(
        column, is_unknown, lambda it: f"{quoted(it)} is none of the classes {listed(classes.names)}"
    )
