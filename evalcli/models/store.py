"""The files that `run` leaves in `out`. None replaces an earlier one until all are ready."""

import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evalcli.arrays import Array
from evalcli.engine.predictions import Predictions
from evalcli.errors import UsageError
from evalcli.files import staged
from evalcli.models.learner import Learner
from evalcli.models.run_input import RunInput
from evalcli.options.models import ModelSpec, Params
from evalcli.results import as_json_value
from evalcli.splitting.split import Round

_PICKLE, _OWN_FORMAT, _CARD = "winner.pkl", "winner.model", "winner.json"


def planned_files(out: Path | None, specs: Sequence[ModelSpec]) -> list[Path]:
    if out and out.exists() and not out.is_dir():
        raise UsageError(f"'out' must be a folder, but {out} is a file.")
    return (
        [out / name for name in (*(f"{spec.name}.csv" for spec in specs), _PICKLE, _OWN_FORMAT, _CARD)] if out else []
    )


def held_out_table(predictions: Predictions, rows: Array, data: RunInput, rounds: Sequence[Round]) -> pl.DataFrame:
    """The groups of the predictions are its rounds."""
    names, in_round = pl.Series(predictions.classes, dtype=pl.String), predictions.array("group")
    columns: dict[str, Any] = {
        "id": data.ids.gather(rows),
        "repeat": np.array([each.repeat for each in rounds])[in_round],
        "fold": np.array([each.fold for each in rounds])[in_round],
    }
    for role in predictions.columns("label", "pred"):
        columns[role] = names.gather(predictions.array(role)) if len(names) else predictions.array(role)
    if predictions.has("score") and data.training.truth.positive is not None:
        columns["score"] = predictions.array("score")
    elif predictions.has("proba"):
        columns |= {f"p_{name}": predictions.array("proba")[:, place] for place, name in enumerate(names)}
    if data.groups is not None:
        columns["group"] = data.groups.gather(rows)
    return pl.DataFrame(columns)


def store(
    out: Path,
    tables: dict[str, pl.DataFrame],
    winner: ModelSpec,
    learner: Learner,
    tuned: Params,
    facts: dict[str, Any],
) -> list[str]:
    model = out / (_PICKLE if winner.estimator else _OWN_FORMAT)
    written = [out / f"{name}.csv" for name in tables]
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for path, table in zip(written, tables.values(), strict=True):
            table.write_csv(stack.enter_context(staged(path)))
        card = stack.enter_context(staged(out / _CARD))
        learner.save(tuned, saved := card.with_name("model"))
        if is_saved := saved.is_file():
            shutil.move(saved, stack.enter_context(staged(model)))
        recipe = {"estimator": winner.estimator} if winner.estimator else {"command": winner.command}
        details = {
            "name": winner.name,
            **recipe,
            "params": winner.params | tuned,
            "file": model.name if is_saved else None,
        }
        card.write_text(json.dumps(as_json_value(details | facts), indent=2) + "\n")
    # An earlier run's winner must not pass for this one's.
    for stale in {out / _PICKLE, out / _OWN_FORMAT} - ({model} if is_saved else set()):
        stale.unlink(missing_ok=True)
    return [str(path) for path in (*written, *([model] if is_saved else []), out / _CARD)]
