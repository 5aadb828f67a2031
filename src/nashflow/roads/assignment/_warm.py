"""Starting from an earlier assignment of a similar network."""

import copy

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, Trips
from nashflow.roads._threads import in_order, thread_count
from nashflow.roads.assignment._origins import copy_block
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.paths._lanes import LANES
from nashflow.roads.paths._router import Block, Router


def router_for(network: Network, earlier: Solver | None, threads: int | None) -> Router:
    """The earlier router if the roads are laid out alike, and a new one otherwise."""
    if earlier is None or not _extends(network, earlier.network):
        return Router(network, threads)
    if (network.n_nodes, network.n_links) != (earlier.network.n_nodes, earlier.network.n_links):
        router = Router(network, threads)
        router.place[: earlier.network.n_nodes] = earlier.router.place  # so that blocks stay alike
        return router
    router = copy.copy(earlier.router)
    router.threads = thread_count(threads)
    return router


def inherit(solver: Solver, earlier: Solver | None) -> list[int]:
    """Take over the flows that still meet the demand. Returns the classes left to load."""
    classes = list(range(len(solver.blocks)))
    if earlier is None or not _extends(solver.network, earlier.network):
        return classes
    left = classes[len(earlier.blocks) :]
    for c, (new, old) in enumerate(
        zip(solver.network.classes, earlier.network.classes, strict=False)
    ):
        growth = _growth(new.trips, old.trips)
        if growth is None:
            left.append(c)
        else:
            _copy(earlier, solver, c, growth * (new.pce / old.pce))
    if solver.first_block == earlier.first_block and not left:
        solver.detours, solver.warm = list(earlier.detours), True
    else:
        solver.tally()
    return left


def still_routed(solver: Solver, earlier: Solver | None) -> bool:
    """Whether bans that are new since the earlier assignment leave every trip a route.

    They do if each used link that is now banned can be bypassed, which is the quicker test.
    """
    if earlier is None or np.isfinite(solver.fixed).all():
        return True
    solver.tally()
    network = solver.network
    for vehicles, fixed, flow in zip(
        network.classes, solver.fixed, solver.class_flows, strict=True
    ):
        cost, cut = (
            np.where(np.isinf(fixed), np.inf, 0),
            np.flatnonzero(np.isinf(fixed) & (flow > 0)),
        )
        bypasses = Trips.of(network.tail[cut], network.head[cut], np.ones(cut.size))
        tests = [bypasses, vehicles.trips] if network.turns is None else [vehicles.trips]
        if cut.size and not any(
            np.isfinite(solver.router.pair_costs(cost, t)).all() for t in tests
        ):
            return False
    return True


def _copy(earlier: Solver, solver: Solver, c: int, growth: Floats) -> None:
    """Copy one class's flows, on all threads, since fresh pages are slow to come by."""

    def copy_one(block: Block) -> None:
        source = block.number - solver.first_block[c] + earlier.first_block[c]
        scale = np.resize(growth[block.first_pair], LANES)
        flow = copy_block(earlier.store, source, solver.store, block.number)
        flow *= scale

    list(in_order(copy_one, solver.blocks[c], solver.router.threads))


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
    """The factor by which each pair's trips grew, if it is the same across each origin."""
    if not len(new) or not (
        np.array_equal(new.origin, old.origin) and np.array_equal(new.destination, old.destination)
    ):
        return None
    if not old.volume.all():
        return None
    ratio = new.volume / old.volume
    first = np.flatnonzero(np.diff(new.origin, prepend=-1))
    low, high = np.minimum.reduceat(ratio, first), np.maximum.reduceat(ratio, first)
    return ratio if np.all(high <= low * (1 + 1e-15)) else None
