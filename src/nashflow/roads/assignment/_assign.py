"""`assign`: from a network to its certified equilibrium."""

from numbers import Integral, Real

import numpy as np

from nashflow._errors import InputError, Interrupted, NotConverged
from nashflow._interrupts import deferred_interrupt
from nashflow.roads._network import Network, Trips, VehicleClass
from nashflow.roads.assignment._bush import cancel_cycles
from nashflow.roads.assignment._loading import load
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.assignment._rounds import History, Progress, Status, iterate
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.assignment._warm import inherit, router_for, still_routed
from nashflow.roads.costs._bpr import BPR
from nashflow.roads.paths._reachable import routable

LEAST_GAP = 1e-15


def assign(
    network: Network,
    gap: float = 1e-8,
    *,
    objective: str = "user",
    threads: int | None = None,
    max_iterations: int = 1000,
    start: Assignment | None = None,
    drop_unreachable: bool = False,
    progress: Progress | None = None,
    strict: bool = True,
) -> Assignment:
    """Find the link flows at which no driver has a cheaper route.

    Args:
        network: Links and demand, as `read` returns them.
        gap: The relative gap to reach, from 1e-15 up.
        objective: "user" for the user equilibrium, or "system" for the flows of least total cost:
            time, tolls and distance terms over passenger cars, plus delay caused to the preload.
        threads: How many to use; by default every core. The result does not depend on it.
        max_iterations: The most times to measure the gap.
        start: An assignment of a similar network to start from. It is left as it is.
        drop_unreachable: Leave out trips that have no route, and count them in the notes.
        progress: Called with the iteration and its gap.
        strict: Whether to raise if the gap is not reached.

    Raises:
        InputError: Some trip has no route, or an argument or cost makes no sense.
        NotConverged: The gap was not reached. Its `result` holds what was.
        Interrupted: Ctrl-C was pressed. Its `result` holds what was reached.
    """
    _check(network, gap, objective, max_iterations, start)
    earlier = None if start is None else start.solver
    cost = network.cost.marginal() if objective == "system" else network.cost
    with deferred_interrupt() as stop:
        router = router_for(network, earlier, threads)
        solver = Solver(network, cost, router)
        if not (load(solver, inherit(solver, earlier)) and still_routed(solver, earlier)):
            solver = Solver(routable(network, router, drop_unreachable), cost, router)
            load(solver, inherit(solver, None))
        status, history = iterate(solver, gap, max_iterations, progress, stop)
        solver.drop_free_cycles()
    result = _result(solver, objective, status, history)
    if stop.is_set():
        raise Interrupted(result)
    if strict and not result.converged:
        raise NotConverged(_shortfall(result, gap), result)
    return result


def warm_up() -> None:
    """Load, or on first use compile, the kernels that `assign` needs."""
    ones, nodes = np.ones(3), np.arange(2)
    roads = Network(
        name="three parallel roads",
        node_ids=nodes,
        link_ids=np.arange(3),
        tail=np.zeros(3, np.int32),
        head=np.ones(3, np.int32),
        cost=BPR(ones, ones, ones, 4 * ones),
        capacity=ones,
        length=ones,
        toll=ones,
        through=nodes >= 0,
        zones=nodes,
        classes=(VehicleClass(Trips.of([0], [1], [3])),),
    )
    solver = assign(roads, 1e-3, threads=1).solver
    cancel_cycles(solver.router.graph, solver.flows, solver.costs[0] == 0)


def _result(solver: Solver, kind: str, status: Status, history: History) -> Assignment:
    network, on_edges = solver.network, solver.class_flows.sum(axis=0)
    flow, first = on_edges[: network.n_links], network.classes[0]
    time = network.cost.time(flow + solver.preload)
    pce = np.array([[vehicles.pce] for vehicles in network.classes])
    gaps, objectives = np.array(history).T
    return Assignment(
        network=network,
        kind=kind,
        flow=flow,
        class_flows=solver.class_flows[:, : network.n_links] / pce,
        time=time,
        cost=time + first.toll_factor * network.toll + first.distance_factor * network.length,
        relative_gap=history[-1][0],
        objective=history[-1][1],
        total_travel_time=float((on_edges * solver.router.edge_cost(time)).sum()),
        iterations=len(history),
        status=status,
        history={
            "iteration": np.arange(gaps.size) + 1,
            "relative_gap": gaps,
            "objective": objectives,
        },
        solver=solver,
    )


def _shortfall(result: Assignment, target: float) -> str:
    remedy = "allow more iterations" if result.status == "max_iterations" else "check the costs"
    return (
        f"The gap is {result.relative_gap:.2e} after {result.iterations} iterations "
        f"({result.status.replace('_', ' ')}), short of {target:g}. "
        f"Ask for a larger gap, or {remedy}."
    )


def _check(
    network: Network, gap: float, objective: str, max_iterations: int, start: Assignment | None
) -> None:
    if not isinstance(network, Network):
        raise InputError(f"`network` is a {type(network).__name__}. Pass what `read` returns.")
    if not (isinstance(gap, Real) and LEAST_GAP <= gap <= 1):
        raise InputError(
            f"`gap` is {gap!r}. Give a number from {LEAST_GAP:g}, the least that double precision "
            "can certify, to 1."
        )
    if objective not in ("user", "system"):
        raise InputError(f"`objective` is {objective!r}. Choose 'user' or 'system'.")
    if not (isinstance(max_iterations, Integral) and max_iterations >= 1):
        raise InputError(f"`max_iterations` is {max_iterations!r}. Give a whole number from 1.")
    if not isinstance(start, Assignment | None):
        raise InputError(f"`start` is a {type(start).__name__}. Pass what `assign` returned.")
    if not any(len(vehicles.trips) for vehicles in network.classes):
        raise InputError(
            f"{network.name} has no trips between different zones. Give a trip table with "
            "--demand (in Python, `demand=`)."
        )
