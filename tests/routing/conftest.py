from dataclasses import replace

import numpy as np
import pytest

import nashflow as nf
from nashflow.roads._network import Turns


def _tangle(seed, nodes=7, links=18):
    """A ring with random chords: parallel links, self-loops, free links and a closed zone."""
    rng = np.random.default_rng(seed)
    ring = np.arange(1, nodes)
    tail = np.concatenate([ring, [0, 1], rng.integers(nodes, size=links - nodes - 1)])
    head = np.concatenate([np.roll(ring, -1), [1, 0], rng.integers(nodes, size=links - nodes - 1)])
    free_time = rng.uniform(1, 5, links) * (rng.random(links) < 0.8)
    origin, destination = np.divmod(rng.choice(nodes**2, 12, replace=False), nodes)
    trips = nf.roads.Trips.of(origin, destination, rng.uniform(1, 9, 12))
    capacity = rng.uniform(3, 9, links)
    return nf.roads.Network(
        name="tangle",
        node_ids=np.arange(nodes) + 10,
        link_ids=np.arange(links) + 1,
        tail=tail.astype(np.int32),
        head=head.astype(np.int32),
        cost=nf.roads.BPR(free_time, capacity, np.full(links, 0.5), rng.choice([0.0, 1, 2], links)),
        capacity=capacity,
        length=rng.uniform(0, 2, links),
        toll=rng.uniform(0, 3, links),
        through=np.arange(nodes) > 0,
        zones=np.arange(nodes, dtype=np.int32),
        classes=(nf.roads.VehicleClass(trips),),
    )


@pytest.fixture(scope="session")
def tangle():
    return _tangle


@pytest.fixture(scope="session")
def town():
    return nf.roads.examples.city(links=300, seed=1)


@pytest.fixture(scope="session")
def busy_town(town):
    """With lorries, tolls, bans, turn rules and a preload."""
    rng, (cars,) = np.random.default_rng(0), town.classes
    streets = town.link_columns["road"] == "street"
    lorries = nf.roads.VehicleClass(
        replace(cars.trips, volume=cars.trips.volume / 8),
        "lorry",
        pce=2.5,
        toll_factor=0.2,
        distance_factor=0.3,
        banned=streets & (rng.random(town.n_links) < 0.05),
    )
    inbound, outbound = np.nonzero(town.head[:, None] == town.tail[None, :])
    ruled = (rng.random(inbound.size) < 0.1) & streets[inbound] & streets[outbound]
    penalty = rng.choice([0.5, 2.0, np.inf], ruled.sum())
    return replace(
        town,
        classes=(replace(cars, toll_factor=1.0), lorries),
        toll=rng.uniform(0, 1, town.n_links) * (rng.random(town.n_links) < 0.2),
        turns=Turns(inbound[ruled], outbound[ruled], penalty),
        preload=rng.uniform(0, 100, town.n_links),
    )
