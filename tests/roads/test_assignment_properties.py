"""Shortest paths and equilibria on awkward random graphs, against SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

import nashflow as nf
from nashflow.roads.paths._router import Router

seeds = st.integers(0, 2**32 - 1)


def awkward_network(seed, load=1.0):
    """Zero-cost cycles, parallel links, self-loops, links between zones and constant costs."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 45))
    zones, ring = int(rng.integers(2, min(n, 21))), np.arange(n)
    extra = rng.integers(0, n, (2, 3 * n))
    tail = np.r_[ring, np.roll(ring, 1), extra[0], extra[0, :3], 1]
    head = np.r_[np.roll(ring, 1), ring, extra[1], extra[1, :3], 1]
    m = tail.size
    free_time = rng.choice([1.0, 2.0, 0.1, 0.3], m) if seed % 2 else rng.uniform(0.1, 5, m)
    free_time[rng.random(m) < rng.choice([0, 0.15, 0.4])] = 0
    free_time[n : 2 * n][free_time[:n] == 0] = 0
    capacity = rng.uniform(5, 50, m)
    b, power = rng.choice([0, 0.15, 0.15, 2], m), rng.choice([0, 0.5, 1, 2, 4, 4, 6.5], m)
    origin, destination = rng.integers(0, zones, (2, 6 * zones))
    trips = nf.roads.Trips.of(
        np.r_[0, origin], np.r_[1, destination], load * rng.uniform(0.1, 10, origin.size + 1)
    )
    return nf.roads.Network(
        name="awkward",
        node_ids=ring + 1,
        link_ids=np.arange(m) + 1,
        tail=tail,
        head=head,
        cost=nf.roads.BPR(free_time, capacity, b, power),
        capacity=capacity,
        length=rng.uniform(0, 2, m),
        toll=rng.uniform(0, 2, m) * (rng.random(m) < 0.3),
        through=ring >= rng.choice([0, zones // 2, zones]),
        zones=np.arange(zones),
        classes=(nf.roads.VehicleClass(trips),),
    )


def scipy_costs(network, cost, trips):
    n = network.n_nodes
    head = network.head + n * ~network.through[network.head]
    least = np.full((2 * n, 2 * n), np.inf)
    np.minimum.at(least, (network.tail, head), np.maximum(cost, 1e-300))
    links = np.nonzero(np.isfinite(least))
    distance = dijkstra(csr_matrix((least[links], links), least.shape))
    return distance[trips.origin, trips.destination + n * ~network.through[trips.destination]]


def scipy_gap(result):
    network, bpr = result.network, result.network.cost
    flow = result.flow + (0 if network.preload is None else network.preload)
    time = bpr.free_time * (1 + bpr.b * (flow / bpr.capacity) ** bpr.power)
    cheapest = total = 0.0
    for vehicles, own in zip(network.classes, result.class_flows, strict=True):
        cost, trips = time + network.fixed_cost(vehicles), vehicles.trips
        cheapest += vehicles.pce * trips.volume @ scipy_costs(network, cost, trips)
        total += vehicles.pce * own[own > 0] @ cost[own > 0]
    return 1 - cheapest / total if total else 0.0


def assert_feasible(result):
    network, n = result.network, result.network.n_nodes
    for vehicles, flow in zip(network.classes, result.class_flows, strict=True):
        trips = vehicles.trips
        starting = np.bincount(trips.origin, trips.volume, n)
        ending = np.bincount(trips.destination, trips.volume, n)
        passing = np.bincount(network.tail, flow, n) - starting
        rounding = 1e-12 * trips.volume.sum()
        assert flow.min() >= 0
        np.testing.assert_allclose(
            passing, np.bincount(network.head, flow, n) - ending, 0, rounding
        )
        np.testing.assert_allclose(passing[~network.through], 0, 0, rounding)


def assert_equilibrium(result, gap):
    assert result.converged
    assert_feasible(result)
    assert result.relative_gap <= gap
    assert scipy_gap(result) == pytest.approx(result.relative_gap, abs=1e-14)


@given(seeds)
@settings(max_examples=150)
def test_shortest_paths_agree_with_scipy(seed):
    network = awkward_network(seed)
    trips = network.classes[0].trips
    cost = np.where(np.arange(network.n_links) % 7 == 0, np.inf, network.cost.free_time)
    ours = Router(network).pair_costs(cost, trips)
    np.testing.assert_allclose(ours, scipy_costs(network, cost, trips), 1e-14, 1e-290)


@given(seeds, st.sampled_from([1e-6, 1.0, 5.0, 100.0]))
@settings(max_examples=300)
def test_equilibria_conserve_flow_and_have_the_gap_they_report(seed, load):
    result = nf.roads.assign(awkward_network(seed, load), 1e-10, drop_unreachable=True)
    assert_equilibrium(result, 1e-10)


@pytest.mark.parametrize(("seed", "load"), [(208, 5), (315, 5), (999, 5), (8, 100), (560, 100)])
def test_origins_that_must_trade_places_on_steep_links_get_there(seed, load):
    network = awkward_network(seed, load)
    result = nf.roads.assign(network, 1e-10, drop_unreachable=True, max_iterations=100)
    assert_equilibrium(result, 1e-10)


@given(seeds)
@settings(max_examples=300)
def test_no_origin_sends_flow_round_a_cycle_that_costs_nothing(seed):
    result = nf.roads.assign(awkward_network(seed, 5), 1e-6, drop_unreachable=True)
    (flows, edges), graph = result.solver.store.used(0), result.solver.router.graph
    n, free = graph.first_in.size, result.cost == 0
    for flow in flows.T:
        used = edges[flow > 1e-9]
        used = used[free[used]]
        links = csr_matrix((np.ones(used.size), (graph.tail[used], graph.head[used])), (n, n))
        assert connected_components(links, connection="strong")[0] == n


@given(seeds)
@settings(max_examples=60)
def test_classes_with_their_own_factors_bans_and_a_preload(seed):
    network = awkward_network(seed, 2)
    cars = network.classes[0]
    banned = np.arange(network.n_links) % 5 == 4
    trucks = replace(cars, name="truck", pce=2.5, toll_factor=3, distance_factor=0.2, banned=banned)
    network = replace(network, classes=(cars, trucks), preload=network.capacity / 3)
    result = nf.roads.assign(network, 1e-10, drop_unreachable=True)
    assert_equilibrium(result, 1e-10)
    assert not result.class_flows[1, banned].any()
    np.testing.assert_allclose(result.flow, [1, 2.5] @ result.class_flows)


@given(seeds)
@settings(max_examples=60)
def test_a_warm_start_after_a_closure_ends_where_a_cold_one_does(seed):
    base = nf.roads.assign(awkward_network(seed, 3), 1e-10, drop_unreachable=True)
    closed = base.flow >= np.sort(base.flow)[-2]
    cars = base.network.classes[0]
    more = replace(cars.trips, volume=cars.trips.volume * 1.2)
    network = replace(base.network, classes=(replace(cars, trips=more, banned=closed),))
    if np.isinf(scipy_costs(network, np.where(closed, np.inf, 1), more)).any():
        with pytest.raises(nf.InputError, match="route"):
            nf.roads.assign(network, start=base)
        return
    warm = nf.roads.assign(network, 1e-10, start=base)
    assert_equilibrium(warm, 1e-10)
    assert not warm.flow[closed].any()
    assert warm.objective == pytest.approx(nf.roads.assign(network, 1e-10).objective, rel=1e-9)


@given(seeds, st.integers(1, 3))
def test_the_gap_of_an_unfinished_run_is_that_of_its_flows(seed, limit):
    network = awkward_network(seed, 5)
    result = nf.roads.assign(
        network, 1e-14, max_iterations=limit, drop_unreachable=True, strict=False
    )
    assert_feasible(result)
    assert scipy_gap(result) == pytest.approx(result.relative_gap, abs=1e-14)
