"""What is worked out from an assignment: skims, select link, routes and the check."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

import nashflow as nf
from benchmarks.harness import Row, best, once, versus
from benchmarks.roads import modelling_baselines as by_scipy
from benchmarks.roads.modelling_cases import (
    ask_peer,
    austin,
    beside_peer,
    case,
    cities,
    target,
    timed,
)
from nashflow.roads import Assignment, Routes


def rows() -> Iterator[Row]:
    for network in (*cities(20_000), austin()):
        base = nf.roads.assign(network)
        yield from (*_skims(base), *_routes(base), *_checks(base))


def _skims(base: Assignment) -> Iterator[Row]:
    network, skims = base.network, partial(nf.roads.skims, base)
    theirs = partial(by_scipy.zone_costs, network, base.cost)
    name = f"{network.name}: cost skim"
    yield versus(name, lambda: skims(measures="cost")["cost"], "SciPy Dijkstra", theirs, target=2)
    row, found = timed(network, "all four skims", skims)
    (answer,) = ask_peer(case(network, time=base.cost))
    if answer:
        np.testing.assert_allclose(found["cost"], answer["time"], atol=1e-8)
    yield beside_peer(row, [answer])


def _routes(base: Assignment) -> Iterator[Row]:
    network, found = base.network, []
    row, routes = timed(network, "route flows", partial(nf.roads.route_flows, base))
    trips = network.classes[0].trips
    seconds = once(lambda: found.extend(by_scipy.cheapest_routes(network, trips, base.cost)))
    np.testing.assert_allclose(routes.flow @ routes.cost, trips.volume @ found[0], rtol=1e-7)
    note = "SciPy traces one cheapest route for each pair, and splits no flows."
    yield replace(row, peer_name="SciPy Dijkstra", peer=seconds, note=note)
    yield from (_route_table(routes), _select_link(base, routes))


def _route_table(routes: Routes) -> Row:
    network, joined = routes.network, {}

    def join() -> None:
        nodes, links = (
            ids.astype(str).astype(object) for ids in (network.node_ids, network.link_ids)
        )
        spans, origins = list(pairwise(routes.first.tolist())), nodes[routes.origin]
        names, heads = links[routes.links].tolist(), nodes[network.head][routes.links].tolist()
        joined["links"] = [" ".join(names[a:b]) for a, b in spans]
        joined["nodes"] = [
            f"{origin} {' '.join(heads[a:b])}"
            for origin, (a, b) in zip(origins, spans, strict=True)
        ]

    row, table = timed(network, "table of routes", routes.table)
    seconds = best(join, budget=0.3)
    if any(table[name].tolist() != texts for name, texts in joined.items()):
        raise AssertionError("The tables of routes differ.")
    return replace(row, peer_name="str.join", peer=seconds)


def _select_link(base: Assignment, routes: Routes) -> Row:
    """The two sides mix an origin's trips differently, so they agree on the link's own flow."""
    network, link = base.network, int(base.flow.argmax())

    def by_incidence() -> float:
        entries = np.ones(routes.links.size), routes.links, routes.first
        incidence = sparse.csr_array(entries, (len(routes), network.n_links))
        return ((routes.flow * (incidence @ (np.arange(network.n_links) == link))) @ incidence)[
            link
        ]

    return versus(
        f"{network.name}: select the busiest link",
        lambda: nf.roads.select_link(base, network.link_ids[link]).flow[link],
        "SciPy CSR",
        by_incidence,
        target=target(network),
        note=f"SciPy is given the {len(routes):,} routes.",
    )


def _checks(base: Assignment) -> Iterator[Row]:
    network, check = base.network, partial(nf.roads.check, base.network, base.flow)
    yield versus(
        f"{network.name}: check flows, unsolved",
        lambda: check(solve=False).relative_gap,
        "SciPy Dijkstra, gap only",
        partial(by_scipy.relative_gap, network, network.classes[0].trips, base.flow, base.cost),
        tolerance=1e-11,
        target=2,
    )
    yield Row(f"{network.name}: check flows", once(check), note="Includes a solve to 1e-10.")
