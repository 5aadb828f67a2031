"""Measuring flows against the whole network, and revising the routes that pairs know.

Runs of a batch share one forest. Each has a row of its own in `x`, the route flows, and in
`active`, the routes that it knows.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._threads import in_order
from nashflow.roads.paths._tree import ROUNDING
from nashflow.roads.routes._forest import Forest, zeros
from nashflow.roads.routes._growth import DROPPED, union
from nashflow.roads.routes._known import KnownRoutes, padded
from nashflow.roads.routes._products import link_sums, route_sums
from nashflow.roads.routes._travellers import Travellers, dot

_NEGLECTED = 0.75
"""At most this part of the gap comes from pairs that are not told of a cheaper route."""

_FORGOTTEN = 1e-12, 1e-3
"""A route is dropped when its share of its pair is below the relative gap, kept in this range."""

_BOLDNESS = 30.0
"""A new route's share is this times the fraction that it saves, and at most an equal share."""

_GROUPS = 8
_MISJUDGED = 0.05
"""Displaced drivers choose in so many groups, which err by up to this share of a link's time."""

_HALVINGS = 10
"""A line search is good to a thousandth of the step."""

Measures = dict[str, Floats]


class Revision(NamedTuple):
    """New routes. `source` is each one's old number, and `fresh` marks those new to a run."""

    routes: KnownRoutes
    source: Indices
    active: Mask
    fresh: Mask
    x: Floats


class _Survey(NamedTuple):
    link_cost: Floats
    least: Floats
    measures: dict[str, float]


class _Proposal(NamedTuple):
    """One run's wishes: the routes to keep, new ones by block, and their share of each pair."""

    keep: Mask
    found: list[Forest]
    entry: Floats
    measures: dict[str, float]


def measure(travellers: Travellers, routes: KnownRoutes, x: Floats, active: Mask) -> Measures:
    """Each run's true gap and other measures."""
    surveys = travellers.each_run(len(x), lambda who, run: _survey(who, routes, x[run]).measures)
    return _by_name(surveys, active)


def discover(
    travellers: Travellers, routes: KnownRoutes, x: Floats, active: Mask, after_change: bool
) -> tuple[Measures, Revision | None]:
    """Measure, drop routes that have died out, and add one for each pair that would gain enough.

    The search sees costs without noise. There is no revision if nothing changes.

    After a change, many pairs find the same empty road on one day and together would jam it. Their
    shares are then cut by a line search, as in a step of Frank-Wolfe.
    """

    def propose(who: Travellers, run: int) -> _Proposal:
        seen = _survey(who, routes, x[run])
        worthwhile = _NEGLECTED * seen.measures["gap"] / who.mass.size
        forgotten = np.clip(seen.measures["relative_gap"], *_FORGOTTEN)
        return _propose(who, routes, x[run], active[run], seen, (worthwhile, forgotten))

    proposals = travellers.each_run(len(x), propose)
    measures = _by_name([proposal.measures for proposal in proposals], active)
    wishes = zip(proposals, active, strict=True)
    if all(not p.entry.any() and np.array_equal(p.keep, known) for p, known in wishes):
        return measures, None
    new = _revise(travellers, routes.forest, x, proposals)
    if not after_change:
        return measures, new
    lengths = [_step_length(travellers, routes, new.routes, *r) for r in zip(x, new.x, strict=True)]
    if min(lengths) == 1:
        return measures, new
    cut = [p._replace(entry=k * p.entry) for p, k in zip(proposals, lengths, strict=True)]
    return measures, _revise(travellers, routes.forest, x, cut)


def _step_length(
    travellers: Travellers, old: KnownRoutes, new: KnownRoutes, x: Floats, moved: Floats
) -> float:
    """How much of the way from flows `x` to `moved` those who move still gain, taken together."""
    n_links, threads = travellers.network.n_links, travellers.threads
    flow = link_sums(old.condensed, x, n_links, threads)
    shift = link_sums(new.condensed, moved, n_links, threads) - flow
    charges = dot(new.fixed_cost, moved) - dot(old.fixed_cost, x)

    def loses(length: float) -> bool:
        return dot(shift, travellers.link_cost(flow + length * shift)) + charges > 0

    if not loses(1.0):
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if loses(middle) else (middle, high)
    return high


def adapt(travellers: Travellers, forest: Forest, x: Floats, active: Mask) -> Revision:
    """Carry flows over to a changed network.

    Those on a route that is now barred take the cheapest one at yesterday's flows. Near equilibrium
    many routes tie for that, and all would pile onto whichever was a hair cheaper that day. So
    they choose in equal groups, each of which misjudges every link a little in its own way.
    """
    routes, n_links = KnownRoutes.of(travellers, forest), travellers.network.n_links
    flows = [link_sums(routes.condensed, row, n_links, travellers.threads) for row in x]
    costs = [travellers.link_cost(flow) for flow in flows]
    keep = active & (routes.fixed_cost < np.inf) & (travellers.mass[forest.pair] > 0)
    displaced = [_displaced(travellers, forest, *run) for run in zip(x, keep, strict=True)]
    source, fresh = np.arange(forest.leaf.size, dtype=np.int32), np.zeros_like(keep)
    new = Revision(routes, source, keep, fresh, x)
    for group in range(_GROUPS if np.any(displaced) else 1):
        errors = 1 + _MISJUDGED * np.sin((group + 1.0) * np.arange(1, n_links + 1) ** 2)
        # Among those who have a route once this group has chosen
        shares = [d / (_GROUPS * (1 - d) + (group + 1) * d) for d in displaced]
        new = _joined_by(travellers, new, [cost * errors for cost in costs], shares)
    return new


def _displaced(travellers: Travellers, forest: Forest, x: Floats, keep: Mask) -> Floats:
    """The share of each pair's trips that has no route to go on with."""
    total, kept = (np.bincount(forest.pair, v, travellers.mass.size) for v in (x, x * keep))
    return (travellers.mass > 0) * (1 - kept / np.where(total > 0, total, 1.0))


def _joined_by(
    travellers: Travellers, old: Revision, costs: list[Floats], shares: list[Floats]
) -> Revision:
    """`old` after each run's `shares` of the pairs have moved to their cheapest routes."""

    def propose(who: Travellers, run: int) -> _Proposal:
        found = who.cheapest_routes(costs[run], shares[run] > 0)
        return _Proposal(old.active[run], found, shares[run], {})

    new = _revise(travellers, old.routes.forest, old.x, travellers.each_run(len(old.x), propose))
    fresh = new.fresh | (old.fresh[:, new.source] & new.active)
    return new._replace(source=old.source[new.source], fresh=fresh)


def _by_name(rows: list[dict[str, float]], active: Mask) -> Measures:
    measures = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return measures | {"routes": np.array([np.count_nonzero(known) for known in active])}


def _survey(travellers: Travellers, routes: KnownRoutes, x: Floats) -> _Survey:
    flow = link_sums(routes.condensed, x, travellers.network.n_links, travellers.threads)
    link_cost = travellers.link_cost(flow)
    least = travellers.least_costs(link_cost)
    turning = 0.0 if routes.turn_time is None else dot(routes.turn_time, x)
    measures = travellers.measures(
        flow, dot(routes.fixed_cost, x), turning, dot(travellers.mass, least)
    )
    return _Survey(link_cost, least, measures)


def _propose(
    travellers: Travellers,
    routes: KnownRoutes,
    x: Floats,
    active: Mask,
    seen: _Survey,
    limits: tuple[float, float],
) -> _Proposal:
    cost = route_sums(routes.condensed, seen.link_cost, travellers.threads)
    cost += routes.fixed_cost
    keep, entry = np.zeros(x.size, bool), np.zeros(travellers.mass.size)
    pair = routes.forest.pair[: routes.forest.n_routes]
    _review(pair, x, active, cost, travellers.mass, seen.least, *limits, keep, entry)
    found = travellers.cheapest_routes(seen.link_cost, entry > 0)
    return _Proposal(keep, found, entry, seen.measures)


def _revise(travellers: Travellers, forest: Forest, x: Floats, wishes: list[_Proposal]) -> Revision:
    merged, (moved, *added) = _merge(travellers, forest, wishes)
    shape = len(x), merged.leaf.size
    tables = zeros(shape[1], np.int32), zeros(shape, bool), zeros(shape, bool), zeros(shape)
    new = Revision(KnownRoutes.of(travellers, merged), *tables)

    def carry(run: int) -> None:
        old = x[run], wishes[run].keep, moved, added[run], wishes[run].entry
        rows = new.source, new.active[run], new.fresh[run], new.x[run]
        _carry(*old, merged.pair, travellers.mass, *rows)

    list(in_order(carry, range(len(x)), travellers.threads))
    return new


def _merge(
    travellers: Travellers, forest: Forest, wishes: list[_Proposal]
) -> tuple[Forest, list[Indices]]:
    """The routes that any run wants; and the new numbers of the old ones, then of each run's."""

    def merge(block: int) -> tuple[Forest, Indices, list[int]]:
        start, stop = travellers.bounds[block : block + 2]
        parts = [forest.part(start, stop), *(wish.found[block] for wish in wishes)]
        counts, old = [part.n_routes for part in parts], slice(*forest.first_route[[start, stop]])
        wanted = np.ones(sum(counts), bool)
        np.any([wish.keep[old] for wish in wishes], axis=0, out=wanted[: counts[0]])
        return *union(parts, wanted, travellers.network.n_links), counts

    blocks = list(in_order(merge, range(len(travellers.bounds) - 1), travellers.threads))
    merged, pieces = padded([block[0] for block in blocks], forest), []
    for (_, position, counts), tree in zip(blocks, travellers.bounds[:-1], strict=True):
        np.add(position, int(merged.first_route[tree]), out=position, where=position != DROPPED)
        pieces.append(np.split(position, np.cumsum(counts[:-1])))
    return merged, [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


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
            entry[k] = min(1 / (known + 1), _BOLDNESS * gain / best)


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
