"""A progress bar on stderr, for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.8
_one_bar = threading.Lock()


def tracked(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items. On a terminal, a bar appears once they have taken a while, and then clears itself."""
    remaining = iter(items)
    if not (sys.stderr and sys.stderr.isatty() and _one_bar.acquire(blocking=False)):
        yield from remaining
        return
    try:
        started = time.monotonic()
        for done, item in enumerate(remaining, start=1):
            yield item
            if time.monotonic() - started > _PATIENCE_SECONDS:
                yield from _with_bar(remaining, description, done, total)
    finally:
        _one_bar.release()


def _with_bar(items: Iterator[T], description: str, done: int, total: int | None) -> Iterator[T]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for item in items:
            yield item
            bar.advance(task)
