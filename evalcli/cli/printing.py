"""Results on stdout; notes, failed gates and errors on stderr."""

import shlex
import sys
from collections.abc import Iterable
from typing import TextIO

from evalcli.errors import UsageError
from evalcli.options.shared import Output
from evalcli.report.screen import Screen, show
from evalcli.results import Result


def print_result(result: Result, options: Output) -> None:
    from evalcli.report.formats import rendered
    from evalcli.report.terminal import lines_of
    from evalcli.report.views import blocks_of, gate_line

    # A split may be using stdout for its rows.
    stream = sys.stderr if str(getattr(options, "output", "")) == "-" else sys.stdout
    screen = Screen.of(stream, options.ascii)
    for note in result.notes:
        say("Note:", "yellow", note, options.ascii)
    if options.format == "table":
        show(lines_of(blocks_of(result), screen), stream)
    else:
        _write_utf8(rendered(result, options.format), stream, options.ascii)
    stream.flush()
    if options.format != "table" or not stream.isatty():
        for gate in result.gates:
            if not gate.passed:
                say("Gate failed:", "bold red", gate_line(gate).removeprefix("FAIL  "), options.ascii)


def _write_utf8(pieces: Iterable[str], stream: TextIO, ascii: bool) -> None:
    """Data formats are UTF-8 whatever the locale, so that no name is lost on its way to a file."""
    stream.flush()
    stream.buffer.writelines(piece.encode("ascii" if ascii else "utf-8", "backslashreplace") for piece in pieces)


def say(label: str, style: str, message: str, ascii: bool = False) -> None:
    screen = Screen.of(sys.stderr, ascii)
    first, *rest = (line for paragraph in f"{label} {message}".split("\n") for line in screen.wrapped(paragraph, "  "))
    show([[(label, style), (first[len(label) :], "")], *([(line, "")] for line in rest)], sys.stderr)


def print_error(error: UsageError, words: list[str]) -> None:
    say("Error:", "bold red", str(error))
    if error.fix:
        pairs = [error.fix[at : at + 2] for at in range(0, len(error.fix), 2)]
        new = [word for pair in pairs if pair[0] not in words for word in pair]
        # It is never wrapped, so that it can be pasted.
        show([[("Try: ", "bold"), (Screen.of(sys.stderr).safe(shlex.join(["evalcli", *words, *new])), "")]], sys.stderr)
