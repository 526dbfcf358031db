"""Run work on several threads, with results in a fixed order so that the thread count never changes them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8
_worker = threading.local()


def thread_count() -> int:
    chosen = os.environ.get("POLARS_MAX_THREADS", "")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(chosen)) if chosen.isdecimal() else min(available, _MOST_THREADS)


def free_threads() -> int:
    """Nested work runs in line."""
    return 1 if hasattr(_worker, "busy") else thread_count()


def in_parallel(work: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """Like `map`. Only a few items are under way at once, so memory stays flat; nested calls run in line."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    threads = 1 if len(first) < 2 or hasattr(_worker, "busy") else threads or thread_count()
    if threads == 1:
        yield from map(work, chain(first, remaining))
        return
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
    pending: deque[Future[R]] = deque()
    try:
        for item in chain(first, remaining):
            # The context carries numpy's error state to the worker.
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > threads + 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
