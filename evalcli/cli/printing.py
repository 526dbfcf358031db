"""Results on stdout; notes, failed gates and errors on stderr."""

import sys
from typing import TextIO

from evalcli.cli.quoting import offered_command
from evalcli.errors import UsageError
from evalcli.files import is_stdout, writing
from evalcli.options.shared import Output
from evalcli.report.formats import rendered
from evalcli.report.screen import Screen
from evalcli.report.views import blocks_of, gate_line
from evalcli.results import Result


def print_result(result: Result, options: Output) -> None:
    # A split may be using stdout for its rows.
    stream = sys.stderr if is_stdout(getattr(options, "output", None)) else sys.stdout
    for note in result.notes:
        say("Note:", "yellow", note, options.ascii)
    with writing("stdout"):
        _write(result, options, stream)
        stream.flush()
    for gate in result.gates:
        if not gate.passed and (options.format != "table" or not stream.isatty()):
            say("Gate failed:", "bold red", gate_line(gate).removeprefix("FAIL  "), options.ascii)
    if words := getattr(result, "next_command", None):
        say("To see where:", "bold", offered_command(words), options.ascii, wraps=False)


def _write(result: Result, options: Output, stream: TextIO) -> None:
    if options.format == "table":
        from evalcli.report.terminal import terminal_text

        stream.write(terminal_text(blocks_of(result), Screen.of(stream, options.ascii)))
        return
    # Data formats are UTF-8 whatever the locale, so that no name is lost on its way to a file.
    stream.flush()
    encoding = "ascii" if options.ascii else "utf-8"
    stream.buffer.writelines(piece.encode(encoding, "backslashreplace") for piece in rendered(result, options.format))


def say(label: str, style: str, message: str, ascii: bool = False, wraps: bool = True) -> None:
    screen = Screen.of(sys.stderr, ascii)
    lines = list(map(screen.safe, message.split("\n")))
    if screen.fits or screen.has_colour:
        from evalcli.report.terminal import message_text

        sys.stderr.write(message_text(label, style, lines, screen._replace(fits=screen.fits and wraps)))
    else:
        print(label, "\n".join(lines), file=sys.stderr)


def print_error(error: UsageError, words: list[str]) -> None:
    say("Error:", "bold red", str(error))
    pairs = [error.fix[at : at + 2] for at in range(0, len(error.fix), 2)]
    if new := [word for pair in pairs if pair[0] not in words for word in pair]:
        # It is never wrapped, so that it can be pasted.
        say("Try:", "bold", offered_command([*words, *new]), wraps=False)
