"""Running jobs in processes on this machine."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

import loky

from nashflow._cache import empty_cache_if_damaged

_ATTEMPTS = 3
# loky replaces a worker that grows by this much after its first job, which may be only imports.
_ALLOWANCE = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_SHARES = "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"
_WAIT_SECONDS = 0.25  # On Windows, Ctrl-C does not end a wait.
_early: list[loky.ProcessPoolExecutor] = []


@contextmanager
def head_start(*modules: str) -> Iterator[None]:
    """Have a worker import `modules` while the caller gets ready to call `on_cores`."""
    _early.append(pool := _started(0, 1))
    try:
        pool.submit(_load, modules)
        yield
    finally:
        _early.clear()
        pool.shutdown(kill_workers=True)


def on_cores(
    work: Callable[..., Any],
    jobs: Mapping[str, tuple[bytes, ...]],
    workers: int,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[tuple[str, Any]]:
    """Yield each job's key with `work(*job)`, or with an exception, as jobs finish.

    Each worker is a pool of its own, so a death is traced to one job and disturbs no other.
    That job is tried again on a new worker. `meanwhile` is called before each wait.
    """
    waiting, deaths = deque(jobs), Counter[str]()
    workers = min(workers, len(jobs))
    pools = [_new_pool(worker, workers) for worker in range(workers)]
    idle = list(range(len(pools)))
    running: dict[Future[Any], tuple[str, int]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                key, worker = waiting.popleft(), idle.pop()
                running[_submit(pools[worker], work, jobs[key])] = key, worker
            meanwhile()
            for future in wait(running, _WAIT_SECONDS, FIRST_COMPLETED).done:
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
    if not _early:
        return _started(worker, workers)
    _submit(pool := _early.pop(), _take_share_of_cores, (worker, workers))
    return pool


def _started(worker: int, workers: int) -> loky.ProcessPoolExecutor:
    place = _lifeline()[0], worker, workers
    variables = _ALLOWANCE | gpu_sharing()
    return loky.ProcessPoolExecutor(1, initializer=_serve, initargs=place, env=variables)


def gpu_sharing() -> dict[str, str]:
    """The setting under which JAX takes a GPU's memory as needed, and not three quarters at once.

    It is empty if the user has chosen.
    """
    chosen = any(name in os.environ for name in (_PREALLOCATE, *_SHARES))
    return {} if chosen else {_PREALLOCATE: "false"}


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe whose writing end this process alone holds. However it ends, that is closed."""
    return multiprocessing.Pipe(duplex=False)


def _load(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)


def _submit(pool: loky.ProcessPoolExecutor, work: Callable[..., Any], job: tuple) -> Future[Any]:
    try:
        return pool.submit(work, *job)
    except loky.BrokenProcessPool as error:  # The worker died between two jobs.
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _serve(lifeline: Any, worker: int, workers: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    _take_share_of_cores(worker, workers)
    empty_cache_if_damaged()
    gc.set_threshold(200_000)  # Importing and compiling are slowed by frequent collections.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _take_share_of_cores(worker: int, workers: int) -> None:
    """Otherwise each worker starts a thread for every core, and they all slow each other."""
    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        if workers <= len(cores):
            os.sched_setaffinity(0, cores[worker::workers])
