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
from evalcli.errors import UsageError
from evalcli.files import staged
from evalcli.models.learner import Learner
from evalcli.options.models import ModelSpec, Params
from evalcli.reading.sample import Sample
from evalcli.reading.training_data import TrainingData
from evalcli.results import as_json_value
from evalcli.splitting.split import Round

_PICKLE, _OWN_FORMAT, _CARD = "winner.pkl", "winner.model", "winner.json"


def planned_files(out: Path | None, specs: Sequence[ModelSpec]) -> list[Path]:
    if out and out.exists() and not out.is_dir():
        raise UsageError(f"'out' must be a folder, but {out} is a file.")
    return (
        [out / name for name in (*(f"{spec.name}.csv" for spec in specs), _PICKLE, _OWN_FORMAT, _CARD)] if out else []
    )


def held_out_table(sample: Sample, rows: Array, data: TrainingData, rounds: Sequence[Round]) -> pl.DataFrame:
    """The sample's groups are its rounds."""
    names = pl.Series(sample.classes, dtype=pl.String)
    columns: dict[str, Any] = {
        "id": data.ids.gather(rows),
        "repeat": np.array([each.repeat for each in rounds])[sample.group],
        "fold": np.array([each.fold for each in rounds])[sample.group],
    }
    outcomes = {"label": sample.label, "pred": sample.pred}
    columns |= {name: names.gather(it) if sample.classes else it for name, it in outcomes.items() if it is not None}
    if sample.score is not None and data.examples.positive is not None:
        columns["score"] = sample.score
    elif sample.proba is not None:
        columns |= {f"p_{name}": sample.proba[:, place] for place, name in enumerate(sample.classes)}
    return pl.DataFrame(columns | ({} if data.groups is None else {"group": data.groups.gather(rows)}))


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
