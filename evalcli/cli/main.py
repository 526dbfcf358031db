"""The entry point. Exit status 1 means a failed gate, and nothing else."""

import atexit
import gc
import os
import signal
import sys
from contextlib import nullcontext, suppress
from importlib import import_module
from typing import NoReturn

from evalcli.errors import ModelError, UsageError

PASSED, GATE_FAILED, BAD_INPUT, FAILURE = range(4)
INTERRUPTED, CLOSED_PIPE = 130, 141
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


class _Terminated(KeyboardInterrupt):
    """Unwinds like Ctrl-C, so that drafts and child processes are cleaned up."""


def main() -> NoReturn:
    # Imports make many objects and no garbage.
    gc.disable()
    # BLAS threads take time to start, and would change the last digits of a fit.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrays here are touched once or twice, and on virtual machines fresh huge pages cost more than they save.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # Without this, a column in a zone such as +05:30, as pandas writes it, makes a whole Parquet file unreadable.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    # Freeing one large block makes glibc keep freed memory up to that size, and not fault it in anew for each block.
    bytes(30 << 20)
    _open_closed_streams()
    for number in _ENDING_SIGNALS:
        # Under nohup, a hang-up is to be ignored.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _terminate)
    status = run_command_line(sys.argv[1:])
    # Tearing the interpreter down would only add to a short run.
    atexit._run_exitfuncs()
    if status > 128 and os.name == "posix":
        # Dying of the signal tells a calling shell to stop its own loop too.
        signal.signal(status - 128, signal.SIG_DFL)
        os.kill(os.getpid(), status - 128)
    os._exit(status)


def _open_closed_streams() -> None:
    """After >&-, output is thrown away. The stream's number is taken, or the next file to open would get it."""
    for number, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            setattr(sys, name, os.fdopen(number, "w", encoding="utf-8"))


def _terminate(number: int, frame: object) -> None:
    # A closing terminal sends its signal twice, and the second must not cut the cleaning short.
    for other in _ENDING_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise _Terminated(number)


def run_command_line(words: list[str]) -> int:
    try:
        status = _attempt(words)
        # Bytes that could not be written are still waiting, and their failure has been reported.
        with suppress(OSError) if status == BAD_INPUT else nullcontext():
            sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:
        return CLOSED_PIPE
    except KeyboardInterrupt as interrupt:
        return 128 + interrupt.args[0] if isinstance(interrupt, _Terminated) else INTERRUPTED
    except BaseException as error:  # A polars panic is no Exception.
        return _report_crash(error)
    return status


def _attempt(words: list[str]) -> int:
    try:
        return _execute(words)
    except UsageError as error:
        from evalcli.cli.printing import print_error

        print_error(error, words)
        return BAD_INPUT
    except ModelError as error:
        from evalcli.cli.printing import say

        say("Error:", "bold red", str(error))
        return FAILURE


def _execute(words: list[str]) -> int:
    from evalcli.cli.app import parse
    from evalcli.options.commands import COMMANDS
    from evalcli.options.resolve import resolve, traced_to_config

    try:
        invocation = parse(words)
    except SystemExit as done:  # Shell completion, and help into a closed pipe, end this way.
        return BAD_INPUT if done.code else PASSED
    if invocation is None:
        return PASSED if words else BAD_INPUT
    command, sources, arguments = invocation
    if command.argument_option:
        arguments[command.argument_option] = sources[0]
    options = resolve(COMMANDS[command.name], arguments)
    execute = import_module(f"evalcli.commands.{command.module or command.name}").execute
    from evalcli.cli.printing import print_result

    gc.freeze()
    gc.enable()
    try:
        result = execute(sources, options)
    except UsageError as error:
        raise traced_to_config(error, options, arguments) from None
    print_result(result, options)
    return PASSED if result.passed else GATE_FAILED


def _report_crash(error: BaseException) -> int:
    is_environment = isinstance(error, MemoryError | OSError)
    with suppress(Exception):
        if is_environment:
            print(f"Error: {error if isinstance(error, OSError) else 'out of memory'}.", file=sys.stderr, flush=True)
        else:
            import traceback

            traceback.print_exception(error)
            print("This is a bug in evalcli. Please report it, with the lines above.", file=sys.stderr, flush=True)
    return BAD_INPUT if is_environment else FAILURE
