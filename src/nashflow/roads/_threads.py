"""Running kernels on all cores, with results in a fixed order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np

from nashflow._errors import InputError


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Like `map`, on `threads` threads, of which the caller is one whenever it would have to wait.

    A pool beside a busy caller would put more threads than cores in line for the GIL.
    """
    todo = deque(enumerate(items))
    done: list[SimpleQueue[tuple[Any, BaseException | None]]] = [SimpleQueue() for _ in items]

    def take_one() -> bool:
        try:
            i, item = todo.popleft()
        except IndexError:
            return False
        try:
            done[i].put((work(item), None))
        except Exception as error:
            done[i].put((None, error))
        return True

    def take_all() -> None:
        while take_one():
            pass

    for _ in range(min(threads, len(items)) - 1):
        _pool(threads - 1, os.getpid()).submit(take_all)
    try:
        for outcome in done:
            while outcome.empty() and take_one():
                pass
            result, error = outcome.get()
            if error is not None:
                raise error
            yield result
    finally:
        todo.clear()


def meanwhile[Result](work: Callable[[], Result], threads: int) -> Callable[[], Result]:
    """Start `work` on another thread, if there may be one. Returns a call that waits for it."""
    if threads > 1:
        return _pool(threads - 1, os.getpid()).submit(work).result
    result = work()
    return lambda: result


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise InputError(f"`threads` is {threads!r}. Give a whole number from 1, or leave it out.")
    return int(threads or cores or 1)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="nashflow")
