"""Child processes, each in a group of its own, so that none of their own children is ever left behind."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from evalcli.errors import ModelError
from evalcli.models.process_group import start_in_group

_LOG_BYTES = 4000


class Child:
    def __init__(self, words: list[str], log: IO[bytes], **how: Any) -> None:
        self._log, self._timed_out, self._closing = log, False, threading.Lock()
        how.setdefault("stdin", subprocess.DEVNULL)
        how.setdefault("stdout", log)
        self.process, self._kill_group = start_in_group(words, stderr=log, **how)

    def kill(self) -> None:
        self._kill_group()
        self.process.wait()

    def close(self) -> None:
        """When a run is stopped, both its main thread and the one that waits for this child get here."""
        with self._closing:
            self.kill()
            for stream in filter(None, (self.process.stdin, self.process.stdout, self._log)):
                with suppress(OSError):
                    stream.close()

    @contextmanager
    def within(self, seconds: float | None) -> Iterator[None]:
        """Kill the process if the block takes longer."""
        timer = threading.Timer(seconds or 0, self._expire)
        if seconds:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _expire(self) -> None:
        self._timed_out = True
        self.kill()

    def failure(self, model: str, timeout: float | None, problem: str = "") -> ModelError:
        """What went wrong, with the end of the process's own output."""
        if not problem:
            status = self.process.wait()
            problem = f"ran past its timeout of {timeout:g} s" if self._timed_out else f"ended with status {status}"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        output = self._log.read().decode(errors="replace").strip().splitlines()[-20:]
        return ModelError("\n  ".join([f"The model {model} {problem}." + (" It wrote:" if output else ""), *output]))


class Children:
    """Owns every process of a run, and a scratch folder for their files."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="evalcli-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        self._lock, self._closed = threading.Lock(), False
        self._running: set[Child] = set()

    def start(self, words: list[str], **how: Any) -> Child:
        with self._lock:
            if self._closed:
                raise ModelError("The run has stopped.")
            child = Child(words, tempfile.TemporaryFile("a+b"), **how)  # noqa: SIM115
            self._running.add(child)
        return child

    def stop(self, child: Child) -> None:
        child.close()
        with self._lock:
            self._running.discard(child)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for child in running:
            child.close()
        self._scratch.cleanup()
