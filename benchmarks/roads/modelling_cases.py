"""Fresh cities for the modelling areas, and putting a job on one to AequilibraE."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import nashflow as nf
from benchmarks.harness import TNTP, Row, best, fresh_seed, once, process
from nashflow.roads import Network

GAP = 1e-4  # Frank-Wolfe methods reach little less
SMALL = 2000
PEER = "AequilibraE"

Arrays = dict[str, Any]


def cities(large: int) -> Iterator[Network]:
    """A small city, and large ones at half and twice their demand."""
    for links, scale in ((SMALL, 1), (large, 0.5), (large, 2)):
        city = nf.roads.read(f"city:links={links},seed={fresh_seed()}", demand_scale=scale)
        yield replace(city, name=f"City of {links:,} links" + f" at {scale}x demand" * (scale != 1))


def austin() -> Network:
    """The largest real network with real trips, or else a city of its size."""
    return nf.roads.read(TNTP / "Austin" if (TNTP / "Austin").exists() else "city:links=20000")


def target(network: Network) -> float | None:
    return 2 if network.n_links > SMALL else None


def case(network: Network, **more: Any) -> Arrays:
    """The peer's description of a network, with BPR costs unless `more` says otherwise."""
    cars, nodes, n = network.classes[0], network.node_ids, network.n_links
    trips = np.zeros((network.zones.size,) * 2)
    trips[pair_cells(network)] = cars.trips.volume
    return {
        "a_node": nodes[network.tail], "b_node": nodes[network.head], "zones": nodes[network.zones],
        "capacity": network.capacity, "distance": network.length, "toll": network.toll,
        "time": network.cost.time(np.zeros(n)), "open": np.isfinite(network.fixed_cost(cars)),
        "family": "BPR", "alpha": np.full(n, 0.15), "beta": np.full(n, 4.0), "trips": trips,
    } | more  # fmt: skip


def solve(network: Network, **more: Any) -> Arrays:
    """The case of assigning the network's trips, with a limit on iterations for want of time."""
    return case(network, gap=GAP, iterations=30 if target(network) else 200, **more)


def pair_cells(network: Network) -> tuple[np.ndarray, ...]:
    trips = network.classes[0].trips
    return tuple(np.searchsorted(network.zones, [trips.origin, trips.destination]))


def ask_peer(*cases: Arrays) -> list[Arrays]:
    """An answer to each case, with the whole `process`'s seconds. Empty without the peer."""
    if "PEER_PYTHON" not in os.environ and not find_spec("aequilibrae"):
        return [{} for _ in cases]
    python = os.environ.get("PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{i}.npz") for i in range(len(cases))]
        for file, arrays in zip(files, cases, strict=True):
            np.savez(file, **arrays)
        script, quiet = (
            Path(__file__).with_name("modelling_peer.py"),
            {"AEQ_SHOW_PROGRESS": "FALSE"},
        )
        seconds, _ = process(python, script, *files, env=quiet)
        return [dict(np.load(f.with_suffix("") / "answer.npz"), process=seconds) for f in files]


def reached(answers: list[Arrays]) -> float:
    """The gap for both sides to reach: the one asked for, unless the peer ran out of iterations."""
    return max(GAP, *(float(answer.get("gap", 0)) for answer in answers))


def require_agreement(cost: Any, flow: np.ndarray, gap: float, answer: Arrays) -> None:
    """Two flows on the same problem have (c(f) - c(g)) . (f - g) within the sum of their gaps."""
    if answer:
        ours, theirs = cost.time(flow), cost.time(answer["flow"])
        apart = abs((ours - theirs) @ (flow - answer["flow"]))
        allowed = gap * ours @ flow + answer["gap"] * theirs @ answer["flow"]
        np.testing.assert_array_less(apart, allowed, err_msg="The peer solved another problem.")


def race(
    network: Network, job: str, call: Callable[[float], Any], answers: list[Arrays]
) -> tuple[Row, Any]:
    """Time `call(gap)` at the gap that the peer reached. Also returns its result at `GAP`."""
    gap, results = reached(answers), []
    row, result = timed(network, f"{job}, to {gap:.1e}", partial(call, gap))
    if gap > GAP:
        seconds = once(lambda: results.append(call(GAP)))
        row = replace(row, note=f"The peer got no further. To {GAP:.0e} takes us {seconds:.2g} s.")
    return beside_peer(row, answers), results[0] if results else result


def beside_peer(row: Row, answers: list[Arrays]) -> Row:
    seconds = sum(float(answer.get("seconds", 0)) for answer in answers)
    return replace(row, peer_name=PEER, peer=seconds) if seconds else row


def timed(network: Network, job: str, call: Callable[[], Any], **columns: Any) -> tuple[Row, Any]:
    """A row without a peer, and the call's result."""
    results = []
    first = once(lambda: results.append(call()))
    columns.setdefault("target", target(network))
    return Row(f"{network.name}: {job}", best(call, budget=0.3), first, **columns), results[0]
