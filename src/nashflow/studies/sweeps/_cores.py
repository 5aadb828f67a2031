"""Running jobs in processes on this machine."""

import gc
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import loky

_ATTEMPTS = 3


def on_cores(
    work: Callable[..., Any], jobs: Mapping[str, tuple[bytes, ...]], workers: int
) -> Iterator[tuple[str, Any]]:
    """Yield each job's key with `work(*job)`, or with an exception, as jobs finish.

    Each worker is a pool of its own, so a death is traced to one job and disturbs no other.
    That job is tried again on a new worker.
    """
    waiting, deaths = deque(jobs), Counter[str]()
    pools = [_new_pool(worker, workers) for worker in range(min(workers, len(jobs)))]
    idle = list(range(len(pools)))
    running: dict[Future[Any], tuple[str, int]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                key, worker = waiting.popleft(), idle.pop()
                running[_submit(pools[worker], work, jobs[key])] = key, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, worker = running.pop(future)
                idle.append(worker)
                if not isinstance(future.exception(), loky.BrokenProcessPool):
                    yield key, future.exception() or future.result()
                    continue
                pools[worker] = _new_pool(worker, workers)
                deaths[key] += 1
                if deaths[key] < _ATTEMPTS:
                    waiting.append(key)
                else:
                    yield key, RuntimeError("its worker died each time, perhaps out of memory")
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _new_pool(worker: int, workers: int) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(), worker, workers))


def _submit(pool: loky.ProcessPoolExecutor, work: Callable[..., Any], job: tuple) -> Future[Any]:
    try:
        return pool.submit(work, *job)
    except loky.BrokenProcessPool as error:  # The worker died between two jobs.
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _serve(parent: int, worker: int, workers: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    _take_share_of_cores(worker, workers)
    gc.set_threshold(200_000)  # Importing and compiling are slowed by frequent collections.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _take_share_of_cores(worker: int, workers: int) -> None:
    """Otherwise each worker starts a thread for every core, and they all slow each other."""
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        if workers <= len(cores):
            os.sched_setaffinity(0, cores[worker::workers])
