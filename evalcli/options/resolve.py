"""From keyword arguments, and the config file that they may name, to a command's options."""

import re
from collections.abc import Collection
from typing import Any, TypeVar

from evalcli.errors import UsageError
from evalcli.options.commands import COMMANDS
from evalcli.options.declare import declared, flag, merge, read_arguments
from evalcli.options.shared import Output
from evalcli.text import quoted

Options = TypeVar("Options", bound=Output)


def resolve(kind: type[Options], arguments: dict[str, Any]) -> Options:
    layers = [read_arguments(kind, arguments)]
    if path := layers[0].get("config"):
        from evalcli.options.config import config_layers

        command = next(name for name, options in COMMANDS.items() if options is kind)
        layers[:0] = config_layers(path, command)
    return kind(**merge(kind, layers))


def traced_to_config(error: UsageError, options: Output, typed: Collection[str]) -> UsageError:
    """Messages name options as flags, which the user may never have typed."""
    if options.config is None:
        return error
    known = declared(type(options))
    from_config = {
        flag(name): name for name, it in known.items() if name not in typed and getattr(options, name) != it.default
    }
    message, newline, rest = str(error).partition("\n")
    for named in dict.fromkeys(re.findall(r"--[a-z-]+", message)):
        if named in from_config:
            message += f" Here {named} is the key {quoted(from_config[named])} of {options.config}."
    # A flag replaces the config's list, so an offered one must repeat it.
    lists = [it for it in error.fix if it in from_config and known[from_config[it]].many]
    kept = [word for it in lists for value in getattr(options, from_config[it]) for word in (it, str(value))]
    return UsageError(message + newline + rest, [*kept, *error.fix])
