"""Telling a guessed score from what text classifiers write under that name: their confidence in the predicted class."""

import polars as pl

from evalcli.columns.checked import CheckedRows, looked_up
from evalcli.columns.class_names import Classes, DistinctValues
from evalcli.columns.column import Column
from evalcli.columns.spellings import loosely
from evalcli.errors import UsageError
from evalcli.text import quoted


def refuse_own_label(rows: CheckedRows, own: Column, label: Column, classes: Classes, score: Column) -> None:
    """Beside --truth, a model's own label column is a copy of the truth, or else most likely its prediction."""
    places = pl.Series([classes.find(name) for name in rows.names[own]], dtype=pl.Int32).fill_null(-1)
    differs = looked_up(places, own.expr) != classes.encode(rows, label)
    problem = (
        f"this differs from the label in {label.table.name}. If it is the predicted class, say so with "
        f"--pred {own.name}. To pass it over, name the score with --score {score.name}"
    )
    if fault := rows.first_fault(own, differs, problem):
        raise fault.error()


def refuse_confidence(rows: CheckedRows, score: Column, predicted: Column, positive: str) -> None:
    spans = rows.frame.group_by(predicted.expr).agg(low=score.expr.min(), high=score.expr.max()).drop_nulls().collect()
    if spans.is_empty():
        return
    lows, highs = spans["low"].to_numpy(), spans["high"].to_numpy()
    half = 0.5 if highs.max() <= 1 else 50
    names = rows.names[predicted].gather(spans[predicted.key]).to_list()
    if lows.min() < half or highs.max() > 2 * half or _follows(names, lows.tolist(), highs.tolist(), positive):
        return
    raise UsageError(
        f"Column {quoted(score.name)} of {score.table.name} is never under {half}, even where {quoted(predicted.name)} "
        "has the negative class, so it looks like the confidence in the predicted class. If higher does mean more "
        "positive, confirm with --score; otherwise ask for --metrics that need no score."
    )


def _follows(names: list[str], lows: list[float], highs: list[float], positive: str) -> bool:
    """Whether some threshold on the score gives these predicted classes."""
    real = DistinctValues(names).real
    spans = [(loosely(name), low, high) for name, low, high in zip(names, lows, highs, strict=True) if name in real]
    classes = {name for name, _, _ in spans}
    top = loosely(positive)
    if top not in classes and len(classes) == 2:
        # They are spelled in another way, as LABEL_1.
        top = max(spans, key=lambda span: span[2])[0]
    highest_other = max((high for name, _, high in spans if name != top), default=0)
    return highest_other <= min((low for name, low, _ in spans if name == top), default=0)
