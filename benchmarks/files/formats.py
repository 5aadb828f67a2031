"""Reading each format: a generated town, a city of Austin's size, and a metropolis.

First calls run in a new process, and include importing nashflow.
"""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import nashflow as nf
from benchmarks.files.format_cases import FORMATS, Tables, indexed, listed, matrix, tables_of
from benchmarks.harness import Row, best, fresh_seed

BASELINE = "pandas, unchecked"
SIZES = {200: {}, 20_000: {"limit": 1.0}}
_FIRST_CALL = """import pickle, pkgutil, sys, time
name, arguments = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
pkgutil.resolve_name(name)(*arguments)
seconds = time.perf_counter() - start
from benchmarks.harness import own_peak_memory
print(seconds, own_peak_memory())
"""


def rows() -> Iterator[Row]:
    seed = fresh_seed()
    for size, goals in SIZES.items():
        generate = partial(nf.roads.examples.city, size, seed)
        city = tables_of(generate())
        with tempfile.TemporaryDirectory() as scratch:
            for name in FORMATS:
                yield _file_row(name, name, city, Path(scratch), **goals)
        yield from _memory_rows(city, **goals)
        first, _ = first_call(nf.roads.read, f"city:links={size},seed={seed}")
        yield Row(f"Generate a city of {city}", best(generate, 3), first)
    yield from _metropolitan_rows(seed)


def first_call(function: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes in a new process, which has imported what the arguments need."""
    call = pickle.dumps((f"{function.__module__}:{function.__name__}", arguments))
    command, root = [sys.executable, "-c", _FIRST_CALL], Path(__file__).parents[2]
    seconds, memory = subprocess.check_output(command, input=call, cwd=root).split()
    return float(seconds), float(memory)


def timed(
    case: str, ours: partial, peer_name: str, theirs: Callable[[], object], **goals: Any
) -> Row:
    ours()  # compiles, if this is the first run ever
    first, memory = first_call(ours.func, *ours.args)
    warm, peer = (best(call, 20, budget=0.3) for call in (ours, theirs))
    memory = memory if "memory_limit" in goals else None
    return Row(case, warm, first, peer_name, peer, memory=memory, **goals)


def _read_row(name: str, city: Tables, ours: partial, theirs: Callable, **goals: Any) -> Row:
    network = ours()
    volume = network.classes[0].trips.volume
    assert network.n_links == len(city.links)
    np.testing.assert_array_equal(np.sort(volume), np.sort(city.trips["volume"]))
    return timed(f"Read {name}, {city}", ours, goals.pop("peer", BASELINE), theirs, **goals)


def _file_row(name: str, kind: str, city: Tables, root: Path, **goals: Any) -> Row:
    folder = FORMATS[kind].folder(root, name, city)
    ours, theirs = partial(nf.roads.read, str(folder)), partial(FORMATS[kind].baseline, folder)
    return _read_row(name, city, ours, theirs, **goals)


def _memory_rows(city: Tables, **goals: Any) -> Iterator[Row]:
    links, trips, _ = city
    ours = partial(nf.roads.read, links, trips)
    yield _read_row("DataFrames", city, ours, lambda: indexed(links, trips), **goals)
    checked = partial(_checked, links, trips)
    yield _read_row("DataFrames", city, ours, checked, peer="pandas, checked", **goals)
    cells = np.ascontiguousarray(matrix(trips))
    zones, ours = np.arange(len(cells)) + 1, partial(nf.roads.read, links, cells)
    yield _read_row("an array", city, ours, lambda: indexed(links, listed(zones, cells)), **goals)
    graph = nx.from_pandas_edgelist(links, "from", "to", True, nx.MultiDiGraph)
    ours = partial(nf.roads.read, graph, trips)
    edges = partial(nx.to_pandas_edgelist, graph, "from", "to")
    yield _read_row("NetworkX", city, ours, lambda: indexed(edges(), trips), **goals)


def _checked(links: pd.DataFrame, trips: pd.DataFrame) -> object:
    """The main things that `read` does beyond `indexed`: checking values, and tidying pairs."""
    values, volume = links.iloc[:, 2:].to_numpy(copy=True), trips["volume"].to_numpy()
    tail, head, origin, destination = indexed(links, trips)
    assert all(array.min() >= 0 and array.max() < np.inf for array in (values, volume))
    assert min(origin.min(), destination.min()) >= 0
    kept = (volume > 0) & (origin != destination)
    pairs = pd.Series(volume[kept], (origin << 32 | destination)[kept])
    tidy = pairs.index.is_monotonic_increasing and pairs.index.is_unique
    return tail, head, values, pairs if tidy else pairs.groupby(level=0).sum()


def _metropolitan_rows(seed: int) -> Iterator[Row]:
    origin, destination = np.nonzero(~np.eye(1750, dtype=bool))
    volume = np.random.default_rng(seed).exponential(0.4, origin.size) + 1e-4
    trips = pd.DataFrame({"origin": origin + 1, "destination": destination + 1, "volume": volume})
    exact = tables_of(nf.roads.examples.city(39_000, seed, zones=1750))._replace(trips=trips)
    rounded, goals = exact._replace(trips=trips.round(4)), {"limit": 1.0, "memory_limit": 400}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("TNTP", "CSV", "OMX"):
            yield _file_row(name, name, rounded, Path(scratch), **goals)
        yield _file_row("CSV with 17 digits", "CSV", exact, Path(scratch), **goals)
