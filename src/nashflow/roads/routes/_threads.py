"""Sharing work among threads."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from nashflow.roads.paths._router import _pool

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(threads: int, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on every item, in order. With several threads, `work` must not start more."""
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    return list(_pool(threads, os.getpid()).map(work, items))


def together(threads: int, work: Callable[[int], None]) -> None:
    """`work(0)` to `work(threads - 1)` at once. The caller takes one, which saves a hand-over."""
    others = [_pool(threads, os.getpid()).submit(work, k) for k in range(1, threads)]
    work(0)
    for other in others:
        other.result()
