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
from evalcli.files import staged, writing
from evalcli.models.own_files import CARD, digest, own_files
from evalcli.models.run_input import RunInput
from evalcli.models.training import Contestant, Tuning
from evalcli.options.models import ModelSpec
from evalcli.results import as_json_value
from evalcli.splitting.split import Round

_PICKLE, _OWN_FORMAT = "winner.pkl", "winner.model"


def planned_files(out: Path | None, specs: Sequence[ModelSpec]) -> list[Path]:
    """Those that may be written or removed."""
    if out is None:
        return []
    if out.exists() and not out.is_dir():
        raise UsageError(f"'out' must be a folder, but {out} is a file.")
    names = {CARD, *(f"{spec.name}.csv" for spec in specs), *map(_model_file, specs)}
    planned = {out / name for name in names}
    return sorted(planned | own_files(out, planned))


def _model_file(spec: ModelSpec) -> str:
    return _PICKLE if spec.estimator else _OWN_FORMAT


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
    contestant: Contestant,
    tuning: Tuning,
    facts: dict[str, Any],
) -> list[str]:
    winner = contestant.spec
    model = out / _model_file(winner)
    drafts: dict[Path, Path] = {}
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # The card is replaced last, so that it never vouches for files that are not there yet.
        card = stack.enter_context(staged(out / CARD))
        for name, table in tables.items():
            drafts[out / f"{name}.csv"] = draft = stack.enter_context(staged(out / f"{name}.csv"))
            table.write_csv(draft)
        contestant.learner.save(tuning.params, tuning.threshold, saved := card.with_name("model"))
        if saved.is_file():
            drafts[model] = stack.enter_context(staged(model))
            shutil.move(saved, drafts[model])
        recipe = {"estimator": winner.estimator} if winner.estimator else {"command": winner.command}
        details: dict[str, Any] = {"name": winner.name, **recipe, "params": winner.params | tuning.params}
        details["threshold"] = tuning.threshold
        details["file"] = model.name if model in drafts else None
        digests = {path.name: digest(draft) for path, draft in drafts.items()}
        card.write_text(json.dumps(as_json_value(details | facts | {"sha256": digests}), indent=2) + "\n")
        written = [*drafts, out / CARD]
        stale = own_files(out, written).difference(written)
    # An earlier run's results must not pass for this one's.
    for path in stale:
        path.unlink(missing_ok=True)
    return list(map(str, written))
