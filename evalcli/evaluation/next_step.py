"""The `diagnose` command that shows what broke, for a comparison whose gate failed."""

from typing import Any

from evalcli.options.commands import CompareOptions, DiagnoseOptions
from evalcli.options.declare import declared, flag
from evalcli.options.shared import Output
from evalcli.results.compare import CompareResult
from evalcli.tasks.record import PredictionSet

_NOT_PASSED_ON = {*declared(Output), "metrics", "weight", "cost_fp", "cost_fn", "clip"}
_FOR_EACH_MODEL = ("score", "pred", "value", "threshold")


def diagnose_command(result: CompareResult, loaded: PredictionSet, options: CompareOptions) -> list[str]:
    """Nothing if no model failed, or if its rows cannot be read again."""
    names = [model.name for model in loaded.models]
    failed = next((gate.model for gate in result.gates if not gate.passed and gate.model), None)
    tables, truth = loaded.shared.model_tables, [options.truth] if options.truth else []
    if failed is None or any(not table.is_rereadable for table in loaded.checked.tables):
        return []
    pair = [0, names.index(failed)]
    words = ["diagnose", *(tables[at].name for at in (pair if len(tables) > 1 else [0]))]
    for name, option in declared(DiagnoseOptions).items():
        value = getattr(options, name, option.default)
        if name in _FOR_EACH_MODEL and len(value) == len(names):
            value = tuple(value[at] for at in pair)
        if name == "encoding" and len(value) > 1:
            value = (*(value[at] for at in (pair if len(tables) > 1 else [0])), *value[-1:] * len(truth))
        if name not in _NOT_PASSED_ON and value != option.default:
            words += _spelled(name, value)
    if options.repeat and loaded.id_key:
        words += ["--cluster", options.id or "id"]
    if loaded.truth.classes and not options.threshold and not all(_can_predict(loaded, at) for at in pair):
        words += ["--threshold", "NUMBER"]
    return words


def _can_predict(loaded: PredictionSet, place: int) -> bool:
    model = loaded.models[place]
    return model.has_probabilities or model.predictions.has("pred", "proba")


def _spelled(name: str, value: Any) -> list[str]:
    if value is True:
        return [flag(name)]
    return [word for it in (value if isinstance(value, tuple) else [value]) for word in (flag(name), str(it))]
