"""Running jobs on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from nashflow._errors import InputError
from nashflow.studies.sweeps._cores import gpu_sharing

_CONNECT_SECONDS = 10


def on_cluster(
    work: Callable[..., Any], jobs: Mapping[str, tuple[bytes, ...]], address: str
) -> Iterator[tuple[str, Any]]:
    """Yield each job's key with `work(*job)`, or with an exception, as jobs finish.

    Jobs that share their first argument, the game or network, share one copy of it. That copy is
    a task and not scattered data, so the scheduler can restore it when its workers die.
    """
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask: pip install 'nashflow[cluster]'.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, as tcp://HOST:8786."
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        shared = {part: client.submit(bytes, part) for part in {job[0] for job in jobs.values()}}
        keys = {
            client.submit(_sharing_the_gpu, work, shared[job[0]], *job[1:], pure=False): key
            for key, job in jobs.items()
        }
        for future in distributed.as_completed(keys, loop=client.loop):
            if future.cancelled():
                raise InputError(f"The scheduler at {address} went away. Run again to resume.")
            yield keys[future], future.exception() or future.result()


def _sharing_the_gpu(work: Callable[..., Any], *job: bytes) -> Any:
    os.environ.update(gpu_sharing())  # JAX reads it when it first computes.
    return work(*job)
