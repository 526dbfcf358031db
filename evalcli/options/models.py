"""The `models` section of a config for `run`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import Any

from evalcli import limits
from evalcli.errors import UsageError
from evalcli.options.declare import Option
from evalcli.options.values import switch
from evalcli.options.yaml_file import Scalar
from evalcli.text import nearest, quoted

Params = dict[str, Any]
FILES = ("train", "test", "predictions", "model")

_KEYS = ("estimator", "command", "params", "tune", "timeout", "scale")
_FILE_NAME = re.compile(r"\w[\w .+=-]{0,99}")


@dataclass(frozen=True)
class ModelSpec:
    name: str
    estimator: str | None
    command: list[str]
    params: Params
    candidates: list[Params]  # every combination of the tuned values; one empty one if nothing is tuned
    timeout: float | None
    scale: bool


def parse_models(models: Any, source: str) -> list[ModelSpec]:
    if not isinstance(models, Mapping) or not models:
        raise UsageError(f"{source} needs 'models', with a name for each and its 'estimator' or 'command'.")
    if len({str(name).casefold() for name in models}) < len(models):
        raise UsageError(f"{source}: two models have names that differ only in letter case, and so would their files.")
    return [_model(str(name), keys, f"{source}, model {quoted(str(name))}") for name, keys in models.items()]


def _model(name: str, keys: Any, where: str) -> ModelSpec:
    if not _FILE_NAME.fullmatch(name):
        raise UsageError(f"{where}: a model's name is also a file's, so keep to letters, digits, spaces and _ . + = -")
    for key in keys if isinstance(keys, Mapping) else ():
        if key not in _KEYS:
            raise UsageError(f"{where}: unknown key {quoted(key)}.{nearest(key, _KEYS, cutoff=0)}")
    if not isinstance(keys, Mapping) or ("estimator" in keys) == ("command" in keys):
        raise UsageError(f"{where} needs either 'estimator' or 'command'.")
    params, tune = (_typed(keys.get(key, {})) for key in ("params", "tune"))
    if not isinstance(params, dict) or not isinstance(tune, dict):
        raise UsageError(f"{where}: 'params' and 'tune' hold names with values.")
    if both := params.keys() & tune.keys():
        raise UsageError(f"{where}: {quoted(min(both))} is under both 'params' and 'tune'.")
    grid = {key: _tuned_values(values, f"{where}, tune {quoted(key)}") for key, values in tune.items()}
    limits.check(math.prod(map(len, grid.values())), limits.TUNING_CANDIDATES, f"combinations to tune for {name}")
    return ModelSpec(
        name,
        _estimator(keys["estimator"], where) if "estimator" in keys else None,
        _command(keys["command"], [*params, *grid], where) if "command" in keys else [],
        params,
        [dict(zip(grid, values, strict=True)) for values in product(*grid.values())],
        _timeout(_typed(keys.get("timeout")), where),
        Option("", switch).value(keys.get("scale", True), f"{where}: 'scale'"),
    )


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        # Keys keep their types too, as in class_weight: {0: 1, 1: 5}.
        return {_typed(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_typed(item) for item in value]
    return value.typed() if isinstance(value, Scalar) else value


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _tuned_values(values: Any, where: str) -> list[Any]:
    if isinstance(values, list) and values:
        return values
    if not (
        isinstance(values, dict) and set(values) == {"from", "to", "step"} and all(map(_is_number, values.values()))
    ):
        raise UsageError(f"{where} must be a list of values, or {{from: A, to: B, step: S}}.")
    start, end, step = (Decimal(str(values[key])) for key in ("from", "to", "step"))
    if step <= 0 or end < start:
        raise UsageError(f"{where} needs a step above 0, and 'to' at or above 'from'.")
    limits.check((end - start) / step + 1, limits.TUNING_CANDIDATES, "values to tune")
    kind = int if isinstance(values["from"], int) and isinstance(values["step"], int) else float
    return [kind(start + step * place) for place in range(int((end - start) / step) + 1)]


def _estimator(name: Any, where: str) -> str:
    if not (isinstance(name, str) and "." in name and all(part.isidentifier() for part in name.split("."))):
        raise UsageError(f"{where}: 'estimator' is a class's full name, such as sklearn.tree.DecisionTreeClassifier.")
    return str(name)


def _command(words: Any, params: list[Any], where: str) -> list[str]:
    if not (isinstance(words, list) and words and all(isinstance(word, str) and "\0" not in word for word in words)):
        raise UsageError(
            f"{where}: 'command' is a list of words, such as [python3, model.py, \"{{train}}\"]. No shell runs it."
        )
    for name in params:
        if name in FILES:
            raise UsageError(f"{where}: {{{name}}} stands for a file, so no parameter can have that name.")
    for name in ("predictions", *params):
        if not any(f"{{{name}}}" in word for word in words):
            raise UsageError(f'{where}: the command never uses "{{{name}}}".')
    return list(map(str, words))


def _timeout(seconds: Any, where: str) -> float | None:
    if seconds is not None and not (_is_number(seconds) and 0 < seconds < 1e9):
        raise UsageError(f"{where}: 'timeout' is a number of seconds above 0.")
    return seconds
