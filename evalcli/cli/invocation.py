"""What was typed on the command line."""

import getopt
from typing import Any, NamedTuple

from evalcli.cli.catalog import CATALOG
from evalcli.errors import UsageError
from evalcli.options.commands import COMMANDS
from evalcli.options.declare import Option, declared, flag


class Invocation(NamedTuple):
    command: str
    sources: list[str]
    arguments: dict[str, Any]


def flags_of(command: str) -> dict[str, Option]:
    """`run` takes its config as its argument."""
    options = declared(COMMANDS[command])
    return {name: it for name, it in options.items() if not it.config_only and (command, name) != ("run", "config")}


def parse(words: list[str]) -> Invocation | None:
    """None if the request is already dealt with, as --help is.

    Loading Typer takes a quarter of a short run, so a line of plain, known flags does without it.
    """
    if invocation := read_plain(words):
        return invocation
    from evalcli.cli.typer_app import parse_with_typer

    return parse_with_typer(words)


def read_plain(words: list[str]) -> Invocation | None:
    if not words or words[0] not in CATALOG:
        return None
    options = flags_of(words[0])
    names = {spelling: name for name, it in options.items() for spelling in (flag(name), it.short) if spelling}
    if any(word.startswith("-") and word != "-" and word not in names for word in words):
        return None
    short = "".join(f"{it.short[1:]}:" for it in options.values() if it.short)
    long = [flag(name)[2:] + "=" * (not it.is_switch) for name, it in options.items()]
    try:
        pairs, sources = getopt.gnu_getopt(words[1:], short, long)
    except getopt.GetoptError:
        return None
    typed: dict[str, Any] = {}
    for spelling, value in pairs:
        name = names[spelling]
        typed[name] = options[name].is_switch or [*typed.get(name, []), value]
    # Under POSIXLY_CORRECT, getopt leaves the flags after a file among the files.
    return None if names.keys() & set(sources) else invocation_of(words[0], sources, typed)


def invocation_of(command: str, sources: list[str], typed: dict[str, Any]) -> Invocation:
    """`typed` has a boolean for each switch that was given, and a list of texts for any other flag."""
    _check_arity(command, sources)
    options, arguments = flags_of(command), {}
    for name, given in typed.items():
        is_single = not (options[name].many or options[name].is_switch)
        # Keeping the last in silence would, for --config, lose the first one's gates.
        if is_single and len(set(given)) > 1:
            raise UsageError(f"{flag(name)} is given more than once.")
        arguments[name] = given[0] if is_single else given
    return Invocation(command, sources, arguments)


def _check_arity(name: str, sources: list[str]) -> None:
    command = CATALOG[name]
    if command.arity == "none" and sources:
        raise UsageError(f"`evalcli {name}` takes no file.")
    if not sources and command.arity != "none" and name != "compare":
        raise UsageError(f"{command.argument.rstrip('.')} is missing, as in `evalcli {command.examples[0]}`.")
    if command.arity == "one" and len(sources) > 1:
        raise UsageError(
            f"`evalcli {name}` takes one {command.argument}, not {len(sources)}. "
            "To read parts as one table, put the glob in quotes or name their folder."
        )
