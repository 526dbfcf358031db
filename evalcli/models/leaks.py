"""Columns that let a model seem to predict what it cannot: ids, row numbers, and copies of the label."""

import json
import re

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.columns.class_names import DistinctValues
from evalcli.errors import UsageError
from evalcli.formats.table import InputTable
from evalcli.models.training_table import Feature
from evalcli.splitting.shuffle import Chance, Purpose
from evalcli.text import listed

# As patient_id, patientID, "Patient ID", id_patient and subject.id; but not paid, or valid.
_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|mrn)$|^id[\W_])|[a-z]I[dD]$")
_PERSON = re.compile(r"(?:patient|subject|participant|user|customer)[\W_]?(?:id|no|nr|nbr|number)?", re.IGNORECASE)
_ADDED_BY_SPLIT = re.compile(r"(?:new_)?(?:fold|split|draws)(?:_\d+)?")
_FEWEST_NUMBERED_ROWS = 10
_SAMPLED_ROWS = 50_000
# The share of the label's roughness that a column may leave, and how rough it must be for that to be no accident.
_LEFT_OF_CLASSES, _LEFT_OF_VALUES = 0.02, 0.001
_FEWEST_CHANGES = 10


def id_columns(table: InputTable) -> list[int]:
    def names_people(at: int) -> bool:
        """A column of yes and no says whether someone is a patient, and not which."""
        values = DistinctValues(table.head(at))
        return not (values.pair and values.count == 2)

    return [
        at
        for at, name in enumerate(table.columns[: table.width])
        if _ID.search(name) or (_PERSON.fullmatch(name) and names_people(at))
    ]


def split_columns(table: InputTable) -> list[int]:
    return [at for at, name in enumerate(table.columns) if _ADDED_BY_SPLIT.fullmatch(name)]


def names_the_rows(feature: Feature) -> bool:
    """Whether it is a row number, or a code that each row has for itself."""
    values, rows = feature.values, len(feature.values)
    if rows < _FEWEST_NUMBERED_ROWS:
        return False
    if feature.levels is not None:
        return not any(" " in level for level in feature.levels) and len(np.unique(values)) == rows
    # Rows may have been shuffled, or else some taken out.
    span = np.ptp(values) + 1
    if not (span <= 2 * rows and (values == values.round()).all()):
        return False
    return bool((np.diff(values) > 0).all() or (span == rows == len(np.unique(values))))


def refuse_giveaways(label: Feature, features: list[Feature], groups: Array | None, excluded: tuple[str, ...]) -> None:
    rows = Chance(0, 0).order(Purpose.ORDER, len(label.values))[:_SAMPLED_ROWS]
    columns = {"label": label.values[rows], "group": rows if groups is None else groups[rows]}
    if names := [it.name for it in features if _gives_away(pl.DataFrame(columns | {"x": it.values[rows]}), label, it)]:
        line = json.dumps([*excluded, *names], ensure_ascii=False)
        raise UsageError(
            f"The label can be read from {listed(names)} alone, as if it were known only afterwards. "
            f"Leave it out with this line in the config; or, if it is a true predictor, name it in 'features'.\n"
            f"  exclude: {line}"
        )


def _gives_away(rows: pl.DataFrame, label: Feature, feature: Feature) -> bool:
    """Sorted by such a column, neighbours have the same label. The rows come in a random order."""
    x, is_category = pl.col("x"), feature.levels is not None
    rows = rows.unique(maintain_order=True)
    if is_category:
        # A date that only one class has is a level for each of its rows.
        rows = rows.with_columns(x=pl.when(x.is_duplicated()).then(x).otherwise(-2))
    if label.levels is None:
        step, most_left = (pl.col("label").diff().abs() - 1).clip(0) ** 2, _LEFT_OF_VALUES
        rows = rows.with_columns(pl.col("label").rank("dense").cast(pl.Float64))
    else:
        step, most_left = (pl.col("label") != pl.col("label").shift()).cast(pl.Float64), _LEFT_OF_CLASSES
    by_chance = rows.select(step.mean()).item() or 0
    steps = rows.sort("x", maintain_order=True).select(step.filter(x == x.shift()) if is_category else step).to_series()
    # Along a number, the classes may follow each other.
    allowed = 0 if is_category or label.levels is None else len(label.levels) - 1
    is_telling = min(by_chance, 0.5) * steps.count() >= _FEWEST_CHANGES * max(allowed, 1)
    return bool(is_telling and steps.sum() - allowed <= most_left * by_chance * steps.count())
