"""What every result says about how it was made."""

from typing import TYPE_CHECKING, Any, TypeVar

from evalcli import __version__
from evalcli.options.shared import Inference, SizedSlices
from evalcli.results import Result
from evalcli.text import shortest

if TYPE_CHECKING:
    from evalcli.tasks.record import PredictionSet

R = TypeVar("R", bound=Result)

_MOST_LISTED = 6


def input_settings(loaded: "PredictionSet", options: object) -> dict[str, Any]:
    models = loaded.models
    columns = dict(loaded.columns)
    for role in ("score", "pred", "proba", "value"):
        if any(role in model.columns for model in models):
            columns[role] = _one_or_each([model.columns.get(role) for model in models])
    settings = {
        "task": loaded.task.name,
        "positive": loaded.truth.positive_name,
        "threshold": _one_or_each([model.threshold for model in models]),
        "columns": columns,
    }
    given = {
        name: getattr(options, name, None)
        for name in (
            "clip",
            "cost_fp",
            "cost_fn",
            "match",
            "na_is_class",
            "missing_as",
            "tags",
            "gain",
            "lower_is_better",
            "lower_is_positive",
        )
    }
    given = {"logits": _one_or_each([model.columns.get("logits") for model in models])} | given
    settings |= {name: value for name, value in given.items() if value is not None and value is not False}
    if encodings := loaded.shared.encodings:
        settings["encoding"] = encodings
    return settings


def inference_settings(options: Inference, resamples: bool) -> dict[str, Any]:
    return {"level": options.level} | ({"resamples": options.resamples, "seed": options.seed} if resamples else {})


def slice_settings(options: SizedSlices) -> dict[str, Any]:
    return {name: least for name in ("min_rows", "min_positives") if (least := getattr(options, name))}


def _one_or_each(values: list[Any]) -> Any:
    return values[0] if all(value == values[0] for value in values) else values


def signed(result: R, settings: dict[str, Any], loaded: "PredictionSet | None" = None) -> R:
    """Fill in the fields that all results share."""
    result.settings, result.signature = settings, signature(settings)
    if loaded:
        result.rows, result.items, result.dropped = loaded.rows, loaded.items, loaded.dropped
        result.notes[:0] = loaded.notes
    if result.dropped:
        result.notes.append(
            f"Dropped {result.dropped:,} of {result.rows + result.dropped:,} rows as missing or unmatched."
        )
    result.notes = list(dict.fromkeys(result.notes))
    return result


def signature(settings: dict[str, Any]) -> str:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= value if name == "columns" else {name: value}
    if "where" in flat:
        flat["where"] = f"'{' and '.join(flat['where'])}'"
    stated = [f"{name}={_spelled(value)}" for name, value in flat.items() if value not in (None, [], {})]
    return " ".join([f"evalcli={__version__}", *stated])


def _spelled(value: Any) -> str:
    if isinstance(value, dict | list):
        items = [_spelled(item) for item in (value.values() if isinstance(value, dict) else value)]
        return ",".join(items if len(items) <= _MOST_LISTED else [*items[:2], f"...({len(items)})"])
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    return shortest(value) if isinstance(value, float) else str(value)
