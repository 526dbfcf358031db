"""The predictions that a command model writes in `run`: pred, score or class probabilities, in test order."""

from pathlib import Path

import numpy as np

from evalcli.arrays import Array
from evalcli.errors import UsageError
from evalcli.options.shared import Reading
from evalcli.reading import roles
from evalcli.reading.class_names import Classes, Values
from evalcli.reading.columns import Columns, Wanted, read_columns
from evalcli.reading.examples import Examples
from evalcli.reading.proba_columns import find_proba
from evalcli.reading.sources import open_table
from evalcli.reading.table import Fault
from evalcli.text import counted, listed, quoted

_AS_WRITTEN = Reading(skip_rows=0, skip_footer=0)


def read_model_output(path: Path, examples: Examples, rows: int) -> tuple[Array | None, Array | None, Array | None]:
    table, classes = open_table(path, _AS_WRITTEN), examples.classes
    pred = roles.guess(table, "pred")
    score = roles.guess(table, "score") if examples.task == "binary" else None
    if examples.task == "binary" and score is None and pred is not None and Values(table.head(pred)).is_fractional:
        pred, score = None, pred
    named = find_proba(table, None, classes.values, ()) if classes and score is None else ()
    places = {classes.find(name): index for name, index in named} if classes else {}
    proba = tuple(places[place] for place in range(len(classes.names))) if classes and named else ()
    if pred is None and score is None and not proba:
        raise UsageError(
            f"it needs a header with pred, score or a probability for each class, but has {listed(table.columns)}"
        )
    if score is not None and examples.positive is None:
        raise UsageError("a score has no meaning until 'positive' names the positive class")
    wanted = Wanted(numbers={entry for entry in (score, proba or None) if entry is not None})
    (wanted.classes if classes else wanted.numbers).update(() if pred is None else [pred])
    read = read_columns(table, wanted, _AS_WRITTEN)
    predicted = None if pred is None else _class_codes(read, pred, classes) if classes else read.numbers[pred]
    read.raise_first_fault()
    if read.rows != rows:
        raise UsageError(f"{counted(read.rows, 'row')} for {counted(rows, 'test row')}")
    return predicted, None if score is None else read.numbers[score], read.numbers.get(proba)


def _class_codes(read: Columns, index: int, classes: Classes) -> Array:
    column = read.coded[index]
    if (row := column.first(np.array([classes.find(name) is None for name in column.names]))) is not None:
        read.faults.append(
            Fault(row, index, f"{quoted(column.name_at(row))} is none of the classes {listed(classes.names)}")
        )
    return classes.encode(column)
