"""The Typer app: parsing, usage errors, help and completion. Commands run outside it, since it exits 1 on a crash."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from evalcli import __version__
from evalcli.cli.catalog import CATALOG, Command
from evalcli.errors import UsageError
from evalcli.options.declare import Option, flag

_EXIT_STATUS = "Exit status: 0 done, 1 a gate failed, 2 bad usage or input, 3 a bug or a failed model."
_ON_FLAGS = "... marks an option that can be repeated. --no-NAME turns off a switch that a config turned on."


class Invocation(NamedTuple):
    command: Command
    sources: list[str]
    arguments: dict[str, Any]


class _Plain:
    """Mixed into Typer's command and group."""

    def parse_args(self: Any, ctx: Any, args: list[str]) -> list[str]:
        _keep_as_typed(self.get_params(ctx))
        return super().parse_args(ctx, args)  # type: ignore[misc]

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        _declutter(self.get_params(ctx))
        super().format_help(ctx, formatter)  # type: ignore[misc]


class _Command(_Plain, TyperCommand):
    pass


class _Group(_Plain, TyperGroup):
    pass


def _declutter(parameters: list[Any]) -> None:
    """Columns of <bool> and --no-NAME would squeeze the text beside them. The epilog tells of the latter."""
    for parameter in parameters:
        parameter.metavar, parameter.secondary_opts = parameter.metavar or " ", []


def _keep_as_typed(parameters: list[Any]) -> None:
    """`options/` reads each value, alike for flags, configs and Python. Typer's own conversion would only turn text
    into text, and loading pydantic for that takes a fifth of a short run."""

    def process(parameter: Any, ctx: Any, value: Any) -> Any:
        return parameter.callback(ctx, parameter, value) if parameter.callback else value

    for parameter in parameters:
        parameter.process_value = partial(process, parameter)


def parse(words: list[str]) -> Invocation | None:
    """None if Typer has dealt with the request, as it does with --help."""
    is_named = bool(words) and words[0] in CATALOG
    app = typer.Typer(
        cls=_Group,
        help="How good is this model? `evalcli COMMAND --help` tells more.\n\n"
        + _examples([CATALOG[name].examples[0] for name in ("split", "score", "compare")]),
        epilog=_EXIT_STATUS,
        add_completion=not is_named,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_top_level)
    # Each declared flag costs start-up time, so only the command that is named is built.
    for name in words[:1] if is_named else CATALOG:
        _add_command(app, CATALOG[name])
    try:
        outcome = typer.main.get_command(app).main(words or ["--help"], "evalcli", standalone_mode=False)
    except typer.TyperException as error:
        about = f"evalcli {words[0]}" if is_named else "evalcli"
        raise UsageError(f"{error.format_message().rstrip('.')}. See `{about} --help`.".replace("?.", "?")) from None
    if outcome == 130:
        raise KeyboardInterrupt
    return outcome if isinstance(outcome, Invocation) else None


def _add_command(app: typer.Typer, command: Command) -> None:
    app.command(
        command.name,
        cls=_Command,
        help=f"{command.question}\n\n{_examples(command.examples)}",
        short_help=command.question,
        epilog=_ON_FLAGS,
        options_metavar=f"[OPTIONS] {command.argument}",
        # The files are counted here, so that too many get a message about globs.
        context_settings={"allow_extra_args": True},
    )(_collector(command))


def _examples(lines: Sequence[str]) -> str:
    return "Examples:\n" + "\n".join(f"  evalcli {line}" for line in lines)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"evalcli {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _collector(command: Command) -> Callable[..., Invocation]:
    """A function whose signature tells Typer the command's flags, and which hands back what was typed."""
    flags = command.flags

    def collect(context: typer.Context, **typed: Any) -> Invocation:
        _check_arity(command, context.args)
        given = {name: _as_given(name, flags[name], it) for name, it in typed.items() if it not in (None, [], ())}
        return Invocation(command, context.args, given)

    parameters = [_parameter("context", typer.Context, None)]
    parameters += [_flag(name, option) for name, option in flags.items()]
    collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {}
    return collect


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag(name: str, option: Option) -> inspect.Parameter:
    shown: dict[str, Any] = {"help": option.described, "rich_help_panel": option.section}
    if option.is_switch:
        opposite = "" if name.startswith("no_") else f"/{flag('no_' + name)}"
        return _parameter(name, bool | None, typer.Option(None, flag(name) + opposite, **shown))
    spellings = [flag(name), option.short] if option.short else [flag(name)]
    return _parameter(name, list[str] | None, typer.Option(None, *spellings, metavar=option.takes, **shown))


def _as_given(name: str, option: Option, typed: Any) -> Any:
    if option.many or option.is_switch:
        return typed
    # Keeping the last in silence would, for --config, lose the first one's gates.
    if len(set(typed)) > 1:
        raise UsageError(f"{flag(name)} is given more than once.")
    return typed[0]


def _check_arity(command: Command, sources: list[str]) -> None:
    name, (fewest, most) = command.name, command.sources
    if len(sources) < fewest:
        raise UsageError(f"{command.argument.rstrip('.')} is missing, as in `evalcli {command.examples[0]}`.")
    if sources and not most:
        raise UsageError(f"`evalcli {name}` takes no file.")
    if len(sources) > most:
        raise UsageError(
            f"`evalcli {name}` takes one {command.argument}, not {len(sources)}. "
            "To read parts as one table, put the glob in quotes or name their folder."
        )
