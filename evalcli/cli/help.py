"""The text of `--help`, from the declared options."""

import textwrap

from evalcli.cli.catalog import CATALOG
from evalcli.cli.invocation import flags_of
from evalcli.options.declare import Option, flag

_SECTIONS = ("Options", "Scheme", "Metrics", "Columns", "Intervals and tests", "Gates", "Input", "Output")
_INDENT = 26


def main_help() -> str:
    commands = "\n".join(f"  {name:9}{command.question}" for name, command in CATALOG.items())
    examples = "\n".join(f"  evalcli {CATALOG[name].examples[0]}" for name in ("split", "score", "compare"))
    return f"""Usage: evalcli COMMAND [OPTIONS]

How good is this model? `evalcli COMMAND --help` tells more.

Commands:
{commands}

Examples:
{examples}

Options:
  --version             Print the version.
  --install-completion  Set up tab completion for this shell.
  --show-completion     Print the completion script.

Exit status: 0 done, 1 a gate failed, 2 bad usage or input, 3 a bug or a
failed model."""


def command_help(name: str, width: int = 80) -> str:
    command = CATALOG[name]
    parts = [f"Usage: evalcli {name} {command.argument}".rstrip() + " [OPTIONS]", command.question]
    parts.append("Examples:\n" + "\n".join(f"  evalcli {example}" for example in command.examples))
    options = flags_of(name)
    for section in _SECTIONS:
        if entries := [_entry(key, it, width) for key, it in options.items() if it.section == section]:
            parts.append(f"{section}:\n" + "\n".join(entries))
    parts.append("... marks an option that can be repeated. --no-NAME turns off a switch that a\nconfig turned on.")
    return "\n\n".join(parts)


def _entry(name: str, option: Option, width: int) -> str:
    repeats = "..." if option.many and not option.commas else ""
    usage = f"  {option.short + ', ' if option.short else ''}{flag(name)} {option.metavar}{repeats}".rstrip()
    default = option.default
    spelled = ",".join(default) if isinstance(default, tuple) else default
    text = option.help + (f" Default: {spelled}." if default or name == "seed" else "")
    lines = textwrap.wrap(text, max(width - _INDENT, 20), break_on_hyphens=False)
    return usage.ljust(_INDENT - 1) + " " + ("\n" + " " * _INDENT).join(lines)
