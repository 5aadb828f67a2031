"""What a benchmark is, and how one side of it is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of the published table. Times are in seconds.

    `target` is the least ratio of the peer's time to ours; `limit` the most seconds that ours may
    take, and `memory_limit` the most megabytes.
    """

    case: str
    ours: float
    first_call: float | None = None
    peer_name: str = ""
    peer: float | None = None
    target: float | None = None
    limit: float | None = None
    memory: float | None = None
    memory_limit: float | None = None
    note: str = ""


def once(call: Callable[[], object]) -> float:
    """Seconds that one call takes. The call must wait for its own result."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The fastest of up to `repeats` calls, stopping early once `budget` seconds are spent."""
    times = [once(call)]
    while len(times) < repeats and sum(times) < budget:
        times.append(once(call))
    return min(times)
