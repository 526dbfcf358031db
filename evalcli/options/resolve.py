"""From keyword arguments, and the config file that they may name, to a command's options."""

from typing import Any, TypeVar

from evalcli.options.commands import COMMANDS
from evalcli.options.declare import merge, read_arguments
from evalcli.options.shared import Output

Options = TypeVar("Options", bound=Output)


def resolve(kind: type[Options], arguments: dict[str, Any]) -> Options:
    layers = [read_arguments(kind, arguments)]
    if path := layers[0].get("config"):
        from evalcli.options.config import config_layers

        command = next(name for name, options in COMMANDS.items() if options is kind)
        layers[:0] = config_layers(path, command)
    return kind(**merge(kind, layers))
