"""Config files: which keys they may hold, and which of them serve a command."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evalcli.errors import UsageError
from evalcli.options import yaml_file
from evalcli.options.commands import COMMANDS
from evalcli.options.declare import Option, declared
from evalcli.options.shared import COLUMNS, Scheme
from evalcli.text import nearest, quoted


def config_layers(path: Path, command: str) -> list[dict[str, Any]]:
    """The values that serve a command, weakest first. The whole file is checked, whichever command reads it."""
    content = yaml_file.load(path)
    sections = {key: value for key, value in content.items() if key in COMMANDS and isinstance(value, dict)}
    read = {str(name): _read_keys(keys, declared(COMMANDS[name]), path) for name, keys in sections.items()}
    top = {key: value for key, value in content.items() if key not in sections}
    # A command's own meaning of a shared key comes last, so that it wins.
    every_option = {name: it for kind in (*COMMANDS.values(), COMMANDS[command]) for name, it in declared(kind).items()}
    layers = [_read_keys(top, every_option, path, sections_allowed=True)]
    own = declared(COMMANDS[command])
    roles = {name: it for name, it in layers[0].items() if name not in own and every_option[name].section == COLUMNS}
    layers[0]["other_roles"] = roles
    if command == "run":
        layers.append({name: value for name, value in read.get("split", {}).items() if name in declared(Scheme)})
    return [*layers, read.get(command, {})]


def _read_keys(
    keys: Mapping[yaml_file.Scalar, Any], known: dict[str, Option], path: Path, sections_allowed: bool = False
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, given, is_role in _flattened(keys):
        name, place = key.strip().replace("-", "_"), f"{path}, line {key.line}"
        valid = [
            it for it in known if it not in ("config", "other_roles") and (not is_role or known[it].section == COLUMNS)
        ]
        if name not in valid:
            others = [] if is_role else ["columns", *(COMMANDS if sections_allowed else ())]
            if name in others:
                raise UsageError(f"{place}: {quoted(key)} must have keys with values under it.")
            raise UsageError(f"{place}: unknown key {quoted(key)}.{nearest(name, valid + others, cutoff=0)}")
        if name in values:
            raise UsageError(f"{place}: the key {quoted(key)} is a duplicate.")
        values[name] = known[name].value(given, f"{place}: {quoted(key)}", path.parent)
    return values


def _flattened(keys: Mapping[yaml_file.Scalar, Any]) -> Iterator[tuple[yaml_file.Scalar, Any, bool]]:
    for key, value in keys.items():
        if key == "columns" and isinstance(value, dict):
            yield from ((role, column, True) for role, column in value.items())
        else:
            yield key, value, False
