"""Making a routing game from a network."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import jax
import numpy as np

from nashflow._errors import InputError
from nashflow.core._checks import whole
from nashflow.games._routing._game import RoutingGame, simplices
from nashflow.games._routing._incidence import AbstractIncidence, Dense, Entries, Trees
from nashflow.roads._network import Network
from nashflow.roads.routes._forest import Forest, stack
from nashflow.roads.routes._known import KnownRoutes, padded
from nashflow.roads.routes._listing import all_routes, forest_of, given_routes
from nashflow.roads.routes._plan import Plan
from nashflow.roads.routes._travellers import Travellers

_EVERY = 10
_MOST_DENSE_ENTRIES = 4096
_MOST_NODES_FOR_JAX = 2000  # on a CPU; past it, Numba's kernels repay the cost of calling them


def routing(
    network: Network,
    routes: Literal["all"] | Sequence[Any] | None = None,
    *,
    populations: int | Sequence[float] = 1,
    objective: Literal["user", "system"] = "user",
    discover_every: int | None = None,
    changes: Mapping[int, Any] | None = None,
    drop_unreachable: bool = False,
    threads: int | None = None,
    backend: Literal["numba", "jax"] | None = None,
) -> RoutingGame:
    """The game in which each origin-destination pair spreads its trips over routes.

    A player is one pair of one vehicle class of one population. Noise in `play` is added to link
    costs. Unless the routes are fixed, each pair starts knowing only its free-flow route and learns
    of cheaper ones as play goes on; `run.game` then holds the routes that `run.x` refers to, and
    `run.measures` the gap over all routes of the network.

    Args:
        routes: Fixes the routes, as the theorems assume: "all" for every route of a small network,
            or a list of routes, each a list of node ids or `{"links": [link ids]}`.
        populations: Splits all demand into so many equal parts, or in the given proportions. Give
            each its own learner with `Mixed(learners, game.population)`.
        objective: With "system", drivers pay marginal costs and so seek the least total cost.
        discover_every: How many steps pass between searches for routes, counted from the latest
            change. By default 10, but with `changes` 1 until ten steps after the last of them.
        changes: Maps a number of steps to what happens after them: a `Scenario`, applied to the
            network as it then is, or the changed network.
        drop_unreachable: Whether to drop trips that have no route, rather than refuse them.
        threads: For shortest paths and Numba's kernels; all cores by default. Results are the same.
        backend: What multiplies by the links-by-routes matrix. By default, Numba for a large
            network on a CPU and otherwise JAX.
    """
    if not isinstance(network, Network):
        raise InputError(f"`network` is {network!r}. Read one with nashflow.roads.read.")
    if changes and routes is not None:
        raise InputError("`changes` can close routes, so they cannot be fixed. Leave `routes` out.")
    every = _EVERY if discover_every is None else whole("discover_every", discover_every)
    later, shares = _networks(network, changes or {}), _shares(populations)
    plan = Plan(network, later, objective, shares, drop_unreachable, threads)
    travellers = plan.stages[0]
    known = KnownRoutes.of(travellers, _first_routes(travellers, routes))
    incidence = _incidence(travellers, known, backend, fixed=routes is not None)
    # What drivers know on the day of a change decides its outcome, as well as what they learn next.
    daily_until = max(later) + _EVERY if later and discover_every is None else 0
    space = simplices(travellers, known.forest)
    if routes is not None:
        return RoutingGame(space, known, incidence, plan, None)
    return RoutingGame(space, known, incidence, plan, every, daily_until=daily_until)


def _first_routes(travellers: Travellers, routes: Any) -> Forest:
    network = travellers.network
    if routes is None:
        free_flow = travellers.link_cost(np.zeros(network.n_links))
        return padded(travellers.cheapest_routes(free_flow, travellers.mass > 0))
    everything = isinstance(routes, str) and routes == "all"
    listed = list(all_routes(network)) if everything else given_routes(network, routes)
    return stack([forest_of(travellers, listed, all_used=not everything)])


def _incidence(
    travellers: Travellers, routes: KnownRoutes, backend: Any, fixed: bool
) -> AbstractIncidence:
    forest = routes.forest
    n_links, on_cpu = travellers.network.n_links, jax.default_backend() == "cpu"
    if backend not in (None, "numba", "jax"):
        raise InputError(f'`backend` is {backend!r}. Give "numba" or "jax", or leave it out.')
    if backend == "numba" and not on_cpu:
        raise InputError('The "numba" backend needs JAX on the CPU. Set JAX_PLATFORMS=cpu.')
    if backend == "numba" or (backend is None and on_cpu and forest.n_nodes > _MOST_NODES_FOR_JAX):
        return Trees(routes, n_links, travellers.threads)
    small = fixed and n_links * max(forest.n_routes, n_links) <= _MOST_DENSE_ENTRIES
    return (Dense if small else Entries)(routes, n_links)


def _shares(populations: Any) -> list[float]:
    if not np.ndim(populations):
        count = whole("populations", populations)
        return [1 / count] * count
    weights = np.asarray(populations)
    numeric = weights.ndim == 1 and weights.size and weights.dtype.kind in "iuf"
    if not numeric or not np.all(np.isfinite(weights) & (weights > 0)):
        raise InputError(
            f"`populations` is {populations!r}. Give a count, or positive proportions."
        )
    return (weights / weights.sum()).tolist()


def _networks(network: Network, changes: Any) -> dict[int, Network]:
    if not isinstance(changes, Mapping):
        raise InputError(f"`changes` is {changes!r}. Give a dict such as {{50: scenario}}.")
    networks = {}
    for step, change in sorted((whole("a step of `changes`", k), v) for k, v in changes.items()):
        if not isinstance(change, Network) and not hasattr(change, "apply"):
            raise InputError(f"`changes[{step}]` is {change!r}. Give a Scenario or a Network.")
        network = networks[step] = change if isinstance(change, Network) else change.apply(network)
    return networks
