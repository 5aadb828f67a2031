"""What a benchmark is, and how one side of it is timed."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SHARED = Path(__file__).parents[2] / "shared"
TNTP = SHARED / "data" / "tntp"

_WATCH = """
import resource, subprocess, sys, threading, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
timer = threading.Timer(float(sys.argv[1]), child.kill)
timer.start()
status, seconds = child.wait(), time.perf_counter() - start
timer.cancel()
late = seconds > float(sys.argv[1])
print("inf" if late else seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(0 if late else status)
"""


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


def versus(
    case: str,
    ours: Callable[[], Any],
    peer_name: str,
    theirs: Callable[[], Any],
    *,
    per: int = 1,
    tolerance: float = 1e-8,
    **columns: Any,
) -> Row:
    """Time two calls whose answers must agree. Warm times are divided by `per`."""
    answers = []
    first, peer = (once(lambda call=call: answers.append(call())) for call in (ours, theirs))
    np.testing.assert_allclose(*answers, rtol=tolerance, atol=tolerance, err_msg=case)
    peer = min(peer, best(theirs, budget=0.5))
    return Row(case, best(ours, budget=0.5) / per, first, peer_name, peer / per, **columns)


def process(*command: object, limit: float | None = None, **options: Any) -> tuple[float, float]:
    """A whole process's seconds and peak megabytes. The seconds are infinite past `limit`."""
    # An installed package has its bytecode, so let this one keep it too.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment |= {name: str(value) for name, value in options.pop("env", {}).items()}
    # Linux counts a parent's memory in its child's peak, so a small go-between starts the process.
    watched = [sys.executable, "-S", "-c", _WATCH, str(limit or 1e6), *map(str, command)]
    done = subprocess.run(watched, env=environment, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def command(*arguments: object, **options: Any) -> tuple[float, float]:
    """`process` for one call of the nashflow command line."""
    return process(sys.executable, "-m", "nashflow", *arguments, **options)


def first_and_warm(folder: Path, *arguments: object) -> tuple[float, float, float]:
    """Seconds with JAX's cache empty, then seconds and megabytes with it filled."""
    cache = {"XDG_CACHE_HOME": folder / "cache"}
    first, _ = command(*arguments, "--out", folder / "first", env=cache)
    return first, *command(*arguments, "--out", folder, env=cache)


def own_peak_memory() -> float:
    """This process's peak megabytes. `getrusage` would count its parent's too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def fresh_seed() -> int:
    return secrets.randbits(31)
