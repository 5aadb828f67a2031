"""Assignment under each family of link costs, and with turn penalties, against AequilibraE."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

import nashflow as nf
from benchmarks.harness import Row
from benchmarks.roads.modelling_cases import (
    Arrays,
    ask_peer,
    cities,
    race,
    require_agreement,
    solve,
)
from nashflow.roads import Network
from nashflow.roads._network import Turns


def rows() -> Iterator[Row]:
    for city in cities(10_000):
        variants = {**_families(city), "turn penalties": _with_turns(city)}
        answers = ask_peer(*(case for _, case in variants.values()))
        for (name, (network, _)), answer in zip(variants.items(), answers, strict=True):
            row, result = race(city, name, partial(nf.roads.assign, network), [answer])
            require_agreement(network.cost, result.flow, result.relative_gap, answer)
            yield row


def akcelik(flow, free_time, capacity):
    x = flow / capacity
    return free_time + 15 * (x - 1 + np.sqrt((x - 1) ** 2 + 6.4 * x / capacity))


def _families(city: Network) -> dict[str, tuple[Network, Arrays]]:
    """The city under each family, and the same for the peer, whose script repeats the formulas."""
    bpr, free, capacity = city.cost, city.cost.free_time, city.capacity
    alpha, minor = np.full(city.n_links, 4.0), city.link_columns["road"] == "street"
    terms = [share * free / capacity**k for k, share in enumerate((1, 0.05, 0.1, 0.1))]
    two_way = nf.roads.TwoWay.on(city, 0.2)
    costs = [
        (nf.roads.Conical(free, capacity, alpha), {"alpha": alpha, "beta": 0 * alpha + 7 / 6}),
        (nf.roads.Polynomial(np.column_stack(terms)), {}),
        (nf.roads.CustomCost(akcelik, free_time=free, capacity=capacity), {}),
        (two_way, {"opposite": two_way.opposite}),
        (
            nf.roads.PriorityJunctions(**vars(bpr), junction=city.head, minor=minor),
            {"minor": minor},
        ),
    ]
    return {
        (name := type(cost).__name__): (replace(city, cost=cost), solve(city, family=name, **more))
        for cost, more in costs
    }


def _with_turns(city: Network) -> tuple[Network, Arrays]:
    """Half a minute for a tenth of all turns."""
    links, ones = np.arange(city.n_links), np.ones(city.n_links)
    enters = sparse.csr_array((1.0 * city.through[city.head], (links, city.head)))
    inbound, outbound = (enters @ sparse.csr_array((ones, (city.tail, links)))).nonzero()
    ruled = np.random.default_rng().random(inbound.size) < 0.1
    turns = Turns(inbound[ruled], outbound[ruled], np.full(ruled.sum(), 0.5))
    start, via = city.node_ids[[city.tail[turns.inbound], city.head[turns.inbound]]]
    end = city.node_ids[city.head[turns.outbound]]
    case = solve(city, from_node=start, via_node=via, to_node=end, penalty=turns.penalty)
    return replace(city, turns=turns), case
