"""Scenarios, classes, skims, select link and check, on Austin or else a synthetic city."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import nashflow as nf
from benchmarks.harness import TNTP, Row, best, fresh_seed, once
from nashflow.roads import Assignment, Network

AUSTIN = TNTP / "Austin"
CLOSURES = 9


def rows() -> Iterator[Row]:
    random = np.random.default_rng()
    small = nf.roads.read(f"city:links=2000,seed={fresh_seed()}")
    large = nf.roads.read(AUSTIN if AUSTIN.exists() else "city:links=20000")
    for network in (small, large):
        base = nf.roads.assign(network)
        yield from (_skims(base), _select_link(base), *_checks(base))
    yield _two_classes(large, random)
    yield _closures(base, random)


def _closures(base: Assignment, random: np.random.Generator) -> Row:
    """One used link from each ninth of the range of flows, less those that would strand trips."""
    used = np.flatnonzero(base.flow > 0)
    times = []
    for stratum in np.array_split(used[np.argsort(base.flow[used])], CLOSURES):
        for link in random.permutation(base.network.link_ids[stratum]):
            closed = nf.roads.Scenario(close=link).apply(base.network)
            try:
                warm = once(partial(nf.roads.assign, closed, start=base))
            except nf.InputError:
                continue
            times.append((warm, once(partial(nf.roads.assign, closed))))
            break
    ratios = [cold / warm for warm, cold in times]
    warm, cold = np.median(times, axis=0)
    return Row(
        f"{base.network.name}: warm solve to 1e-8 after closing one link",
        warm,
        peer_name="a cold solve",
        peer=cold,
        target=3,
        note=f"Medians over {len(times)} used links, drawn evenly by flow; "
        f"{min(ratios):.1f}x to {max(ratios):.1f}x.",
    )


def _two_classes(network: Network, random: np.random.Generator) -> Row:
    cars = replace(network.classes[0], toll_factor=1.0)
    one = replace(network, toll=1.0 * (random.random(network.n_links) < 0.05), classes=(cars,))
    half = replace(cars, trips=replace(cars.trips, volume=cars.trips.volume / 2))
    two = replace(one, classes=(replace(half, toll_factor=0.5), replace(half, toll_factor=1.5)))
    return Row(
        f"{network.name}: two classes to 1e-8",
        best(partial(nf.roads.assign, two), 2, 6),
        peer_name="one class",
        peer=best(partial(nf.roads.assign, one), 2, 6),
        target=1 / 2.5,
        note="The same trips, split between two toll factors; a twentieth of links are tolled.",
    )


def _skims(base: Assignment) -> Row:
    ours = partial(nf.roads.skims, base, measures=["cost"])
    theirs = partial(_zone_costs, base)
    row = _row(f"{base.network.name}: cost skim", ours, "SciPy Dijkstra", theirs)
    apart = ~np.eye(base.network.zones.size, dtype=bool)
    np.testing.assert_allclose(ours()["cost"][apart], theirs()[apart], atol=1e-9)
    every = best(partial(nf.roads.skims, base))
    return replace(row, note=f"With time, distance and toll too: {every:.2g} s.")


def _select_link(base: Assignment) -> Row:
    network, link = base.network, int(base.flow.argmax())
    routes = nf.roads.route_flows(base)

    def by_incidence() -> np.ndarray:
        entries = np.ones(routes.links.size), routes.links, routes.first
        incidence = sparse.csr_array(entries, (len(routes), network.n_links))
        return (routes.flow * (incidence @ (np.arange(network.n_links) == link))) @ incidence

    ours = partial(nf.roads.select_link, base, network.link_ids[link])
    row = _row(f"{network.name}: select the busiest link", ours, "SciPy CSR", by_incidence)
    listing = best(partial(nf.roads.route_flows, base))
    note = f"SciPy is given the {len(routes):,} routes, which take us {listing:.2g} s to list."
    return replace(row, target=None, note=note)


def _checks(base: Assignment) -> Iterator[Row]:
    network, trips = base.network, base.network.classes[0].trips

    def gap() -> float:
        pairs = tuple(np.searchsorted(network.zones, [trips.origin, trips.destination]))
        return 1 - trips.volume @ _zone_costs(base)[pairs] / (base.flow @ base.cost)

    ours = partial(nf.roads.check, network, base.flow, solve=False)
    row = _row(f"{network.name}: check flows, unsolved", ours, "SciPy Dijkstra, gap only", gap)
    np.testing.assert_allclose(ours().relative_gap, gap(), atol=1e-11)
    yield row
    whole = once(partial(nf.roads.check, network, base.flow))
    yield Row(f"{network.name}: check flows", whole, note="Includes a solve to 1e-10.")


def _row(case: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> Row:
    first = once(ours)
    return Row(case, best(ours), first, peer, best(theirs, 3), target=2)


def _zone_costs(base: Assignment) -> np.ndarray:
    """Links into an uncrossable node end at a copy of it. Of parallel ones the cheapest stays."""
    network = base.network
    arrival = np.arange(network.n_nodes) + network.n_nodes * ~network.through
    size, order = 2 * network.n_nodes, np.argsort(base.cost)
    tail, head = network.tail.astype(int), arrival[network.head]
    kept = order[np.unique((tail * size + head)[order], return_index=True)[1]]
    graph = sparse.csr_matrix((base.cost[kept] + 1e-300, (tail[kept], head[kept])), (size, size))
    return dijkstra(graph, indices=network.zones)[:, arrival[network.zones]]
