from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads import assign, route_flows, select_link, skims


def assert_routes_carry(result, routes):
    """Each route joins its pair, and together they give the demand and the link flows."""
    network, lengths = result.network, np.diff(routes.first)
    assert (routes.flow > 0).all()
    np.testing.assert_array_equal(network.tail[routes.links[routes.first[:-1]]], routes.origin)
    np.testing.assert_array_equal(
        network.head[routes.links[routes.first[1:] - 1]], routes.destination
    )
    inner = np.delete(np.arange(routes.links.size), routes.first[:-1])
    junctions = network.tail[routes.links[inner]]
    np.testing.assert_array_equal(network.head[routes.links[inner - 1]], junctions)
    assert network.through[junctions].all()
    for c, vehicles in enumerate(network.classes):
        flow, volume = routes.flow * (routes.vehicle_class == c), vehicles.trips.volume
        by_pair = np.bincount(routes.pair, flow, volume.size)[: volume.size]
        np.testing.assert_allclose(by_pair, volume, rtol=1e-12)
        by_link = np.bincount(routes.links, flow.repeat(lengths), network.n_links)
        np.testing.assert_allclose(by_link, result.class_flows[c], atol=1e-10 * volume.sum())


def test_braess_has_three_routes_of_cost_92():
    routes = route_flows(assign(nf.roads.read("braess"), 1e-13))
    frame = routes.to_frame().set_index("nodes").sort_index()
    assert frame.index.tolist() == ["s a b t", "s a t", "s b t"]
    assert frame["links"].tolist() == ["s-a a-b b-t", "s-a a-t", "s-b b-t"]
    np.testing.assert_allclose(frame[["flow", "cost"]], [[2, 92]] * 3)
    assert "not unique" in repr(routes)
    assert " ".join(routes.node_ids(-1)) == routes.table()["nodes"][-1]
    assert " ".join(routes.link_ids(0)) == routes.table()["links"][0]


def test_routes_keep_every_rule_and_are_cheapest(busy, cheapest):
    network, routes = busy.network, route_flows(busy)
    assert_routes_carry(busy, routes)
    turns = network.turns
    penalty = dict(zip(zip(turns.inbound, turns.outbound, strict=True), turns.penalty, strict=True))
    costs = [busy.time + network.fixed_cost(vehicles) for vehicles in network.classes]
    least = np.array([cheapest(network, cost) for cost in costs])
    paid = [
        costs[c][links].sum() + sum(penalty.get(turn, 0) for turn in pairwise(links))
        for c, links in zip(
            routes.vehicle_class, np.split(routes.links, routes.first[1:-1]), strict=True
        )
    ]
    assert np.isfinite(paid).all()  # no banned turn or link
    np.testing.assert_allclose(routes.cost, paid)
    excess = routes.cost - least[routes.vehicle_class, routes.origin, routes.destination]
    assert routes.flow @ excess <= 1e-11 * routes.flow @ routes.cost


def test_the_banned_turns_would_have_been_used(busy):
    turns, free = busy.network.turns, route_flows(assign(replace(busy.network, turns=None)))
    banned = np.column_stack([turns.inbound, turns.outbound])[np.isinf(turns.penalty)]
    assert set(pairwise(free.links)) & set(map(tuple, banned))


def test_some_pairs_get_the_routes_that_they_have_among_all(busy):
    zones = busy.network.node_ids[busy.network.zones]
    whole, part = route_flows(busy).to_frame(), route_flows(busy, zones[-1], zones[:3]).to_frame()
    wanted = whole[(whole["origin"] == zones[-1]) & whole["destination"].isin(zones[:3])]
    assert part["class"].nunique() == 2
    pd.testing.assert_frame_equal(part, wanted.reset_index(drop=True))
    with pytest.raises(InputError, match="no zone 'nowhere'"):
        route_flows(busy, "nowhere")
    with pytest.raises(InputError, match="result of `assign`"):
        route_flows(busy.network)


def chain(length, demand):
    nodes = np.arange(length)
    links = {"from": [*nodes, *nodes + 1], "to": [*nodes + 1, *nodes], "a0": 0.0, "a1": 0.0}
    return nf.roads.read(pd.DataFrame(links), demand)


def test_long_routes_and_tiny_pairs_are_kept():
    result = assign(chain(300, {(0, 200): 1e6, (0, 300): 1e-12}))
    routes = route_flows(result)
    assert_routes_carry(result, routes)
    assert np.diff(routes.first).tolist() == [200, 300]


@pytest.mark.parametrize("seed", range(5))
def test_cycles_and_crumbs_belong_to_no_route(seed):
    result, random = assign(chain(8, {(2, 5): 1.0})), np.random.default_rng(seed)
    circling = np.tile(random.random(8) * (random.random(8) < 0.8), 2)
    store, edges = result.solver.store, random.permutation(16)
    dirty = result.flow + circling + 1e-17 * random.random(16)
    store.flows.size[0] = 17
    flow, edge = store.used(0)
    edge[:], flow[:] = edges, dirty[edges, None] * (np.arange(16) == 0)
    assert_routes_carry(result, route_flows(result))
    np.testing.assert_allclose(select_link(result, (3, 4)).flow, result.flow, atol=1e-14)


@given(st.integers(0, 10**6), st.sampled_from([2, 1000]))
def test_random_networks_with_free_cycles(seed, rounds):
    random, ring = np.random.default_rng(seed), np.arange(8)
    tail, head = np.append([ring, (ring + 1) % 8], random.integers(8, size=(2, 16)), axis=1)
    terms = random.integers(3, size=(2, 24)) * (random.random(24) < 0.7)
    links = pd.DataFrame({"from": tail + 1, "to": head + 1, "a0": terms[0], "a1": terms[1]})
    network = nf.roads.read(links, random.random((8, 8)))
    result = assign(network, 1e-12, max_iterations=rounds, strict=rounds > 2)
    routes = route_flows(result)
    carried = np.bincount(routes.links, routes.flow.repeat(np.diff(routes.first)), 24)
    assert (carried <= result.flow + 1e-9).all()
    assert_routes_carry(replace(result, class_flows=carried[None]), routes)
    if result.converged:
        assert carried @ result.time == pytest.approx(result.total_travel_time, abs=1e-9)
    for link in random.integers(24, size=3):
        assert select_link(result, link + 1).total == pytest.approx(carried[link], abs=1e-9)


def test_select_link_totals_equal_link_flows(busy):
    network = busy.network
    for link in range(0, network.n_links, 7):
        selection = select_link(busy, network.link_ids[link])
        assert selection.total == pytest.approx(busy.flow[link], abs=1e-7)
        assert selection.flow[link] == pytest.approx(busy.flow[link], abs=1e-7)
        assert (selection.flow <= busy.flow + 1e-7).all()
    everything = select_link(busy, network.link_ids)
    np.testing.assert_allclose(everything.flow, busy.flow, atol=1e-7)


def test_selected_flows_carry_the_selected_trips(busy):
    network = busy.network
    selection = select_link(busy, network.link_ids[np.argsort(-busy.flow)[:30]])
    assert selection.total < busy.flow[selection.selected].sum()  # some trips use several
    surplus = np.zeros(network.n_nodes)
    moves = [(network.tail, network.head, -selection.flow)]
    for vehicles, trips in zip(network.classes, selection.trips, strict=True):
        moves.append((vehicles.trips.origin, vehicles.trips.destination, vehicles.pce * trips))
    for start, end, amount in moves:
        surplus += np.bincount(start, amount, surplus.size) - np.bincount(end, amount, surplus.size)
    np.testing.assert_allclose(surplus, 0, atol=1e-7)


def test_select_link_on_braess():
    result = assign(nf.roads.read("braess"), 1e-13)
    assert select_link(result, "s->a").to_frame()["flow"].tolist() == pytest.approx([4, 2, 0, 2, 2])
    both = select_link(result, ["a-b", "a-t"])
    pairs = pd.DataFrame(both.pair_table())
    assert pairs.iloc[0, 1:].tolist() == ["s", "t", pytest.approx(4), 6]
    assert "not unique" in repr(both)
    with pytest.raises(InputError, match="No link is selected"):
        select_link(result, [])


@pytest.mark.parametrize("c", [0, 1])
def test_skims_match_dijkstra_and_add_up(busy, cheapest, c):
    network, vehicles = busy.network, busy.network.classes[c]
    found = skims(busy, vehicles.name)
    least = cheapest(network, busy.time + network.fixed_cost(vehicles))
    np.testing.assert_allclose(found["cost"], least[np.ix_(network.zones, network.zones)])
    charges = vehicles.toll_factor * found["toll"] + vehicles.distance_factor * found["distance"]
    np.testing.assert_allclose(found["time"] + charges, found["cost"])
    assert found["toll"].any()
    few = skims(busy, vehicles.name, ["cost"], zones=found.zone_ids[2:5])
    np.testing.assert_array_equal(few["cost"], found["cost"][2:5, 2:5])


def test_free_flow_skims_mark_pairs_without_a_route():
    frame = skims(nf.roads.read("braess"), measures=["time"]).to_frame()
    times = frame.set_index(["origin", "destination"])["time"]
    assert (times["s", "t"], times["t", "s"], times["s", "s"]) == (10, np.inf, 0)


def test_bad_skims_are_refused(busy):
    with pytest.raises(InputError, match="Did you mean 'truck'"):
        skims(busy, "trucks")
    with pytest.raises(InputError, match="Unknown measure"):
        skims(busy, measures=["speed"])
    long = chain(20_000, {(0, 1): 1})
    with pytest.raises(InputError, match="limit"):
        skims(replace(long, zones=np.arange(20_000)))


def test_zones_keep_their_own_ids():
    braess = nf.roads.read("braess")
    names = np.array([f"Z{node}" for node in braess.node_ids[braess.zones]])
    result = assign(replace(braess, zone_ids=names))
    assert skims(result, zones=["Zs", "Zt"]).zone_ids.tolist() == ["Zs", "Zt"]
    assert set(route_flows(result, "Zs").table()["destination"]) == {"Zt"}
    assert select_link(result, "a-b").pair_table()["origin"].tolist() == ["Zs"]


def test_routes_spell_ids_of_any_length_and_script(solved):
    network = solved.network
    names = np.array(["ÿþ東 "[: i % 5] * (i % 4) + str(i) for i in range(network.n_links)])
    named = replace(network, link_ids=names, node_ids=names[: network.n_nodes], zone_ids=None)
    routes = route_flows(assign(replace(named, classes=network.classes * 5), 1e-3))
    table, each = routes.table(), range(len(routes))
    assert len(routes) > 4000
    assert table["nodes"].tolist() == [" ".join(routes.node_ids(r)) for r in each]
    assert table["links"].tolist() == [" ".join(routes.link_ids(r)) for r in each]
    assert route_flows(solved, origins=[]).to_frame().empty


def test_select_link_does_not_depend_on_batches(busy, monkeypatch):
    links = busy.network.link_ids[np.argsort(-busy.flow)[:3]]
    whole = select_link(busy, links)
    monkeypatch.setattr("nashflow.roads.modelling._following._BATCH", 1)
    split = select_link(busy, links)
    np.testing.assert_allclose(split.flow, whole.flow)
    np.testing.assert_array_equal(np.concatenate(split.trips), np.concatenate(whole.trips))


def test_a_time_skim_that_is_the_whole_cost_avoids_closed_links(city, cheapest):
    closed = nf.roads.Scenario(close=city.link_ids[-1]).apply(city)
    found, time = skims(closed), np.append(city.cost.free_time[:-1], np.inf)
    np.testing.assert_allclose(found["time"], cheapest(city, time)[np.ix_(city.zones, city.zones)])
