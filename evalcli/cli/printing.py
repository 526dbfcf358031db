"""Results on stdout; notes, failed gates and errors on stderr."""

import shlex
import sys
from collections.abc import Iterable
from typing import TextIO

from evalcli.errors import UsageError
from evalcli.options.shared import Output
from evalcli.results import Result
from evalcli.text import visible


def print_result(result: Result, options: Output) -> None:
    from evalcli.report.formats import rendered

    # A split may be using stdout for its rows.
    stream = sys.stderr if str(getattr(options, "output", "")) == "-" else sys.stdout
    for note in result.notes:
        say("Note:", "yellow", note, options.ascii)
    if options.format == "table":
        _write_tables(result, stream, options.ascii)
    else:
        _write_utf8(rendered(result, options.format), stream, options.ascii)
    stream.flush()
    if not result.passed and (options.format != "table" or not stream.isatty()):
        from evalcli.report.views import gate_line

        for gate in result.gates:
            if not gate.passed:
                say("Gate failed:", "bold red", gate_line(gate).removeprefix("FAIL  "), options.ascii)


def _write_tables(result: Result, stream: TextIO, ascii: bool) -> None:
    from evalcli.report.screen import Screen
    from evalcli.report.terminal import terminal_text
    from evalcli.report.views import blocks_of

    stream.write(terminal_text(blocks_of(result), Screen.of(stream, ascii)))


def _write_utf8(pieces: Iterable[str], stream: TextIO, ascii: bool) -> None:
    """Data formats are UTF-8 whatever the locale, so that no name is lost on its way to a file."""
    stream.flush()
    stream.buffer.writelines(piece.encode("ascii" if ascii else "utf-8", "backslashreplace") for piece in pieces)


def say(label: str, style: str, message: str, ascii: bool = False, wraps: bool = True) -> None:
    from evalcli.report.screen import Screen

    screen = Screen.of(sys.stderr, ascii)
    lines = [screen.text(line) for line in f"{label} {message}".split("\n")]
    lines[0].stylize(style, 0, len(label))
    sys.stderr.write(screen._replace(fits=screen.fits and wraps).render(lines))


def print_error(error: UsageError, words: list[str]) -> None:
    say("Error:", "bold red", str(error))
    if error.fix:
        pairs = [error.fix[at : at + 2] for at in range(0, len(error.fix), 2)]
        new = [word for pair in pairs if pair[0] not in words for word in pair]
        # It is never wrapped, so that it can be pasted.
        say("Try:", "bold", visible(shlex.join(["evalcli", *words, *new])), wraps=False)
