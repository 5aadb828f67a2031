"""Starting from an earlier assignment of a similar network."""

import copy

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, Trips
from nashflow.roads.assignment._origins import copy_rows
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.paths._router import Router, thread_count


def router_for(network: Network, earlier: Solver | None, threads: int | None) -> Router:
    """The earlier router if the roads are laid out alike, and a new one otherwise."""
    if earlier is None or network.n_links != earlier.network.n_links:
        return Router(network, threads)
    if not _extends(network, earlier.network) or network.n_nodes != earlier.network.n_nodes:
        return Router(network, threads)
    router = copy.copy(earlier.router)
    router.threads = thread_count(threads)
    return router


def inherit(solver: Solver, earlier: Solver | None) -> list[int]:
    """Take over the flows that still meet the demand. Returns the classes left to load."""
    classes = list(range(len(solver.blocks)))
    if earlier is None or not _extends(solver.network, earlier.network):
        return classes
    left = classes[len(earlier.blocks) :]
    for c, (new, old) in enumerate(zip(solver.network.classes, earlier.network.classes, strict=False)):
        growth = _growth(new.trips, old.trips)
        if growth is None:
            left.append(c)
        else:
            scale = growth * (new.pce / old.pce)
            copy_rows(earlier.flows, solver.flows, earlier.rows[c], solver.rows[c], scale)
    if solver.rows == earlier.rows and not left:
        solver.detours = earlier.detours
    else:
        solver.tally()
    return left


def _extends(new: Network, old: Network) -> bool:
    """Whether each old edge has the same number and the same ends in the new network."""
    same_turns = new.turns is old.turns and (new.turns is None or new.n_links == old.n_links)
    return (
        same_turns
        and np.array_equal(new.tail[: old.n_links], old.tail)
        and np.array_equal(new.head[: old.n_links], old.head)
        and np.array_equal(new.through[: old.n_nodes], old.through)
    )


def _growth(new: Trips, old: Trips) -> Floats | None:
    """The factor by which each origin's trips grew, if one factor describes each."""
    if not len(new) or not (
        np.array_equal(new.origin, old.origin) and np.array_equal(new.destination, old.destination)
    ):
        return None
    ratio = new.volume / old.volume
    first = np.flatnonzero(np.diff(new.origin, prepend=-1))
    low, high = np.minimum.reduceat(ratio, first), np.maximum.reduceat(ratio, first)
    return low if np.all(high <= low * (1 + 1e-15)) else None
