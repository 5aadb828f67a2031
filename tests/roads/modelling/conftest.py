from dataclasses import replace

import numpy as np
import pytest

import nashflow as nf
from nashflow.roads import Trips, VehicleClass
from nashflow.roads._network import Turns


@pytest.fixture(scope="session")
def city():
    return nf.roads.read("city:links=600")


@pytest.fixture(scope="session")
def solved(city):
    return nf.roads.assign(city, 1e-12)


@pytest.fixture(scope="session")
def busy(city, solved):
    """The city with everything: tolls, a preload, turn rules, and trucks with bans of their own."""
    random, trips = np.random.default_rng(0), city.classes[0].trips
    inbound, outbound = np.nonzero(
        (city.head[:, None] == city.tail) & city.through[city.head, None]
    )
    ruled = random.random(inbound.size) < 0.1
    street = city.link_columns["road"] != "connector"
    banned = (random.random(inbound.size) < 0.5) & street[inbound] & street[outbound]
    turns = Turns(inbound[ruled], outbound[ruled], np.where(banned, np.inf, 0.4)[ruled])
    cars = VehicleClass(trips, "car", toll_factor=0.5)
    lorries = Trips.of(trips.destination, trips.origin, 0.1 * trips.volume)
    no_trucks = street & (random.random(city.n_links) < 0.04)
    trucks = VehicleClass(lorries, "truck", 2.5, 0.1, 0.3, no_trucks)
    toll = 2.0 * (random.random(city.n_links) < 0.1)
    network = replace(city, classes=(cars, trucks), turns=turns, toll=toll, preload=solved.flow / 9)
    return nf.roads.assign(network, 1e-12)


@pytest.fixture(scope="session")
def cheapest():
    """Costs between zones by SciPy's Dijkstra on a graph whose vertices are the links."""
    from scipy.sparse import csgraph

    def between_zones(network, cost):
        follows = (network.head[:, None] == network.tail) & network.through[network.head, None]
        step = np.where(follows, cost, np.inf)
        if network.turns is not None:
            step[network.turns.inbound, network.turns.outbound] += network.turns.penalty
        onward = csgraph.dijkstra(csgraph.csgraph_from_dense(step, null_value=np.inf))
        least = np.full((network.n_nodes, network.n_nodes), np.inf)
        np.minimum.at(least, (network.tail[:, None], network.head), cost[:, None] + onward)
        np.fill_diagonal(least, 0)
        return least

    return between_zones
