"""Measuring flows against the whole network, and revising the routes that pairs know.

Runs of a batch share one forest. Each has its own flows and its own mask of known routes.
"""

from typing import NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._jit import kernel
from nashflow.roads.paths._tree import ROUNDING
from nashflow.roads.routes._forest import Forest, stack, zeros
from nashflow.roads.routes._growth import DROPPED, union
from nashflow.roads.routes._products import link_sums, route_sums
from nashflow.roads.routes._threads import each
from nashflow.roads.routes._travellers import Travellers

import os

NEGLECTED = float(os.environ.get("NEG", 0.3))
"""The most of the gap that may come from pairs which are not told of a cheaper route."""

FORGOTTEN = float(os.environ.get("FOR", 1e-6))
"""The share of its pair below which a route is dropped."""
ENTRY = float(os.environ.get("ENT", 1e9))


class Survey(NamedTuple):
    """The state of the network under one run's flows."""

    link_cost: Floats
    least: Floats
    measures: dict[str, float]


class Proposal(NamedTuple):
    """One run's wishes: the routes to keep, new ones by block, and each pair's share for its own."""

    keep: Mask
    found: list[Forest]
    entry: Floats


class Revision(NamedTuple):
    """A new forest. `source` is each route's old number; the rest have a row for each run."""

    forest: Forest
    source: Indices
    active: Mask
    fresh: Mask
    x: Floats


def survey(travellers: Travellers, forest: Forest, fixed: Floats, x: Floats) -> Survey:
    """Link costs, each pair's least cost, and the true gap, under route flows `x`."""
    flow = link_sums(forest, x, travellers.network.n_links, travellers.threads)
    link_cost = travellers.link_cost(flow)
    least = travellers.least_costs(link_cost)
    measures = travellers.measures(flow, dot(fixed, x), dot(travellers.mass, least))
    return Survey(link_cost, least, measures)


def propose(
    travellers: Travellers,
    forest: Forest,
    fixed: Floats,
    x: Floats,
    active: Mask,
    seen: Survey,
    explore: bool,
) -> Proposal:
    """Drop the routes that are barred or have died out, and find one for each pair with none.

    To `explore` is to find one as well for each pair that would gain enough by it.
    """
    mass, keep = travellers.mass, np.zeros(x.size, bool)
    cost = route_sums(forest, seen.link_cost, travellers.threads)
    cost += fixed
    worthwhile = NEGLECTED * seen.measures["gap"] / mass.size if explore else np.inf
    entry, pair = np.zeros(mass.size), forest.pair[: forest.n_routes]
    _review(pair, x, active, cost, mass, seen.least, worthwhile, FORGOTTEN, ENTRY, keep, entry)
    return Proposal(keep, travellers.cheapest_routes(seen.link_cost, entry > 0), entry)


def revise(
    travellers: Travellers, forest: Forest, x: Floats, proposals: list[Proposal]
) -> Revision:
    """Merge the runs' proposals, and give each new route its share of the pair's flow."""
    keep = np.logical_or.reduce([proposal.keep for proposal in proposals])

    def merge(block: int) -> tuple[Forest, list[Indices]]:
        start, stop = travellers.bounds[block : block + 2]
        parts = [forest.part(start, stop), *(proposal.found[block] for proposal in proposals)]
        ends = np.cumsum([part.n_routes for part in parts])
        wanted = np.ones(ends[-1], bool)
        wanted[: ends[0]] = keep[forest.first_route[start] : forest.first_route[stop]]
        merged, position = union(parts, wanted, travellers.network.n_links)
        return merged, np.split(position, ends[:-1])

    blocks = range(len(travellers.bounds) - 1)
    parts, positions = zip(*each(travellers.threads, merge, blocks), strict=True)
    merged = padded(parts, forest)
    starts = merged.first_route[travellers.bounds[:-1]].astype(np.int32)

    def numbers(k: int) -> Indices:
        pieces = zip(starts, positions, strict=True)
        return np.concatenate([np.where(p[k] == DROPPED, DROPPED, p[k] + s) for s, p in pieces])

    moved, shape = numbers(0), (len(x), merged.leaf.size)
    new = Revision(
        merged, zeros(shape[1], np.int32), zeros(shape, bool), zeros(shape, bool), zeros(shape)
    )

    def carry(run: int) -> None:
        keep, _, entry = proposals[run]
        rows = new.source, new.active[run], new.fresh[run], new.x[run]
        _carry(x[run], keep, moved, numbers(run + 1), entry, merged.pair, travellers.mass, *rows)

    each(travellers.threads, carry, range(len(x)))
    return new


def padded(parts: tuple[Forest, ...] | list[Forest], like: Forest | None = None) -> Forest:
    """The parts as one forest with room to grow, in arrays as long as those of `like` if they suit.

    Arrays of another length make JAX compile again, while spare routes slow every step.
    """
    nodes, routes = sum(part.n_nodes for part in parts), sum(part.n_routes for part in parts)
    room = 4 * nodes + 1024, _room(routes)
    if (
        like is not None
        and nodes <= like.parent.size
        and routes <= like.leaf.size <= _room(room[1])
    ):
        room = like.parent.size, like.leaf.size
    return stack(parts, *room)


def _room(routes: int) -> int:
    return routes + routes // 12 + min(4 * routes + 32, 100_000)


def dot(a: Floats, b: Floats) -> float:
    """A sum whose order, unlike in BLAS, does not depend on the number of cores."""
    return float(np.einsum("i,i->", a, b))


@kernel
def _review(
    pair: Indices,
    x: Floats,
    active: Mask,
    cost: Floats,
    mass: Floats,
    least: Floats,
    worthwhile: float,
    forgotten: float,
    boldness: float,
    keep: Mask,
    entry: Floats,
) -> None:
    """Fill in `keep`, and the share with which each pair's new route enters: 0 for none."""
    route = 0
    for k in range(mass.size):
        start, total, best, known = route, 0.0, np.inf, 0
        while route < pair.size and pair[route] == k:
            total += x[route]
            route += 1
        for r in range(start, route):
            keep[r] = active[r] and cost[r] < np.inf and x[r] > forgotten * total and mass[k] > 0
            best = min(best, cost[r] if keep[r] else np.inf)
            known += keep[r]
        gain = best - least[k]
        if mass[k] > 0 and not known:
            entry[k] = 1.0
        elif gain > 100 * ROUNDING * best and mass[k] * gain > worthwhile:
            entry[k] = min(1 / (known + 1), boldness * gain / best)


@kernel
def _carry(
    old: Floats,
    keep: Mask,
    moved: Indices,
    added: Indices,
    entry: Floats,
    pair: Indices,
    mass: Floats,
    source: Indices,
    active: Mask,
    fresh: Mask,
    x: Floats,
) -> None:
    """One run's flows on the new routes. Old route r is now `moved[r]`."""
    scale = np.zeros(mass.size)
    for route in range(moved.size):
        if keep[route]:
            now = moved[route]
            source[now], active[now], x[now] = route, True, old[route]
            scale[pair[now]] += old[route]
    for k in range(mass.size):
        scale[k] = mass[k] * (1 - entry[k]) / scale[k] if scale[k] > 0 else 0.0
    for route in range(x.size):
        x[route] *= scale[pair[route]]
    for route in added:
        fresh[route], active[route] = not active[route], True
        x[route] += mass[pair[route]] * entry[pair[route]]
