"""The Typer app: parsing, usage errors, help and completion. Commands run outside it, since it exits 1 on a crash."""

import inspect
import shutil
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from evalcli import __version__
from evalcli.cli.catalog import CATALOG
from evalcli.cli.help import command_help, main_help
from evalcli.cli.invocation import Invocation, flags_of, invocation_of
from evalcli.errors import UsageError
from evalcli.options.declare import Option, flag


class _Group(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        return main_help()


class _Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return command_help(self.name or "", min(shutil.get_terminal_size().columns, 100))


def parse_with_typer(words: list[str]) -> Invocation | None:
    """None if Typer has dealt with the request, as it does with --help."""
    app = typer.Typer(cls=_Group, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback()(_top_level)
    # Each declared flag costs start-up time, so only the command that is named is built.
    for name in words[:1] if words[:1] and words[0] in CATALOG else CATALOG:
        app.command(name, cls=_Command, help=CATALOG[name].question)(_collector(name))
    try:
        outcome = typer.main.get_command(app).main(words or ["--help"], "evalcli", standalone_mode=False)
    except typer.TyperException as error:
        about = f"evalcli {words[0]}" if words and words[0] in CATALOG else "evalcli"
        raise UsageError(f"{error.format_message().rstrip('.')}. See `{about} --help`.".replace("?.", "?")) from None
    if outcome == 130:
        raise KeyboardInterrupt
    return outcome if isinstance(outcome, Invocation) else None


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


def _collector(name: str) -> Any:
    """A function whose signature tells Typer the command's flags, and which hands back what was typed."""
    command, options = CATALOG[name], flags_of(name)

    def collect(sources: list[str] | None = None, **typed: Any) -> Invocation:
        return invocation_of(name, sources or [], {key: it for key, it in typed.items() if it not in (None, [], ())})

    parameters = [_parameter("sources", list[str] | None, typer.Argument(None, metavar=command.argument))]
    parameters += [_flag(key, option) for key, option in options.items()]
    collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {}
    return collect


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag(name: str, option: Option) -> inspect.Parameter:
    if option.is_switch:
        opposite = "" if name.startswith("no_") else f"/{flag('no_' + name)}"
        return _parameter(name, bool | None, typer.Option(None, flag(name) + opposite, help=option.help))
    return _parameter(
        name, list[str] | None, typer.Option(None, flag(name), *filter(None, [option.short]), help=option.help)
    )
