"""`assign` on real networks, against published objectives and an independent referee."""

import pickle
import signal
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import nashflow as nf
from nashflow.roads.assignment import _detours, _origins

FACTORS = {"Chicago-Sketch": (0.02, 0.04)}
OBJECTIVES = {  # and their precision: the last two are known only from other solvers
    "SiouxFalls": (4231335.28710744, 1e-10),
    "Anaheim": (1286032.17109603, 1e-10),
    "Barcelona": (1265654.92203176, 1e-10),
    "Chicago-Sketch": (17313018.7387477, 1e-10),
    "Berlin-Center": (20817213.2, 3e-9),
    "Austin": (12950559.36, 4e-10),
}


def read(data, name):
    toll, distance = FACTORS.get(name, (0, 0))
    return nf.roads.read(data / "tntp" / name, toll_factor=toll, distance_factor=distance)


def with_demand(network, scale):
    cars = network.classes[0]
    trips = replace(cars.trips, volume=scale * cars.trips.volume)
    return replace(network, classes=(replace(cars, trips=trips),))


def verdict(referee, data, name, flow, scale=1):
    folder = data / "tntp" / name
    network = referee.read_network(next(folder.glob("*_net.*")))
    trips = referee.read_trips(next(folder.glob("*_trips.*")), network.zones)
    return referee.check(network, scale * trips, flow, *FACTORS.get(name, (0, 0)))


@pytest.mark.parametrize("name", OBJECTIVES)
def test_real_networks_reach_their_known_objective_at_gap_1e_12(data, referee, name):
    result = nf.roads.assign(read(data, name), 1e-12)
    judged = verdict(referee, data, name, result.flow)
    objective, precision = OBJECTIVES[name]
    assert result.objective == pytest.approx(objective, rel=precision)
    assert judged["objective"] == pytest.approx(result.objective, rel=1e-13)
    assert judged["relative_gap"] == pytest.approx(result.relative_gap, abs=5e-15)
    assert result.relative_gap <= 1e-12
    assert judged["worst_imbalance"] < 1e-8
    assert judged["least_flow"] >= 0


@pytest.mark.parametrize("gap", [1e-2, 1e-4])
def test_a_loose_gap_is_the_true_gap_of_the_flows_returned(data, referee, gap):
    result = nf.roads.assign(read(data, "Anaheim"), gap)
    judged = verdict(referee, data, "Anaheim", result.flow)
    assert judged["relative_gap"] == pytest.approx(result.relative_gap, abs=1e-14)
    assert result.relative_gap <= gap


@pytest.mark.parametrize("scale", [1e-6, 10, 1000])
def test_light_and_crushing_demand(data, referee, scale):
    result = nf.roads.assign(with_demand(read(data, "SiouxFalls"), scale), 1e-12)
    assert verdict(referee, data, "SiouxFalls", result.flow, scale)["relative_gap"] <= 1.01e-12


def test_the_thread_count_changes_no_bit():
    network = nf.roads.read("city:links=6000,seed=5")
    one, *others = (nf.roads.assign(network, threads=threads) for threads in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(other.flow, one.flow)
        np.testing.assert_array_equal(other.history["relative_gap"], one.history["relative_gap"])


@pytest.mark.parametrize("change", ["add", "close", "grow"])
def test_a_warm_start_of_many_blocks_carries_every_origins_trips(change):
    """A new link reorders the nodes, and with them which origins count as near."""
    city = nf.roads.read("city:links=3000,seed=3")
    base, trips = nf.roads.assign(city), city.classes[0].trips
    busiest, ends = city.link_ids[base.flow.argmax()], city.node_ids[city.through][[0, -1]]
    if change == "grow":
        uneven = replace(trips, volume=trips.volume * (1 + trips.origin % 7 / 10))
        network = replace(city, classes=(replace(city.classes[0], trips=uneven),))
    else:
        bridge = [{"from": ends[0], "to": ends[1], "like": busiest}]
        edit = {"add": bridge} if change == "add" else {"close": busiest}
        network = nf.roads.Scenario(**edit).apply(city)
    warm = nf.roads.assign(network, 1e-10, start=base)
    assert warm.solver.warm and len(warm.solver.blocks[0]) > 3
    assert warm.objective == pytest.approx(nf.roads.assign(network, 1e-10).objective, rel=1e-9)
    assert nf.roads.check(network, warm.flow, solve=False).feasible


def test_a_jammed_city_with_its_busiest_link_closed_converges():
    """A few steep links hold the gap near 2e-8, among a hundred thousand detours."""
    city = nf.roads.read("city:links=10000,seed=1611209694", demand_scale=2)
    closed = nf.roads.Scenario(close=city.link_ids[7932]).apply(city)
    result = nf.roads.assign(closed, max_iterations=200)
    assert nf.roads.check(closed, result.flow, solve=False).relative_gap <= 1.001e-8


def test_a_pickled_assignment_serves_as_a_start():
    result = nf.roads.assign(nf.roads.read("city"))
    again = nf.roads.assign(result.network, start=pickle.loads(pickle.dumps(result)))
    assert again.iterations == 1
    np.testing.assert_array_equal(again.flow, result.flow)


def test_trips_with_no_route_are_named_or_dropped_and_counted(data):
    network = read(data, "Austin-closure")
    with pytest.raises(nf.InputError, match=r"3,075 trips between 1,157 pairs \(\d+ -> \d+.*drop"):
        nf.roads.assign(network)
    result = nf.roads.assign(network, 1e-2, drop_unreachable=True)
    assert "3,075 trips between 1,157 pairs" in result.notes[-1]
    assert len(network.classes[0].trips) - len(result.network.classes[0].trips) == 1157


def test_a_network_that_connects_no_zone_is_an_error_even_when_dropping():
    network = nf.roads.read("braess")
    with pytest.raises(nf.InputError, match="No trip has a route"):
        nf.roads.assign(
            replace(network, tail=network.head, head=network.tail), drop_unreachable=True
        )


def test_a_missed_gap_raises_and_carries_what_was_reached():
    with pytest.raises(nf.NotConverged, match="after 2 iterations") as caught:
        nf.roads.assign(nf.roads.read("city"), 1e-12, max_iterations=2)
    assert caught.value.result.status == "max_iterations"
    assert caught.value.result.relative_gap > 1e-12


def test_ctrl_c_keeps_the_flows_reached_with_their_true_gap():
    def press(iteration, gap):
        if iteration == 1:
            signal.raise_signal(signal.SIGINT)

    network = nf.roads.read("city")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    with pytest.raises(nf.Interrupted) as caught:
        nf.roads.assign(network, 1e-12, progress=press)
    result = caught.value.result
    assert (result.status, result.iterations) == ("interrupted", 2)
    assert nf.roads.check(network, result.flow).relative_gap == pytest.approx(result.relative_gap)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": 0}, "`gap` is 0"),
        ({"gap": 1e-20}, "double precision"),
        ({"gap": np.nan}, "`gap` is nan"),
        ({"objective": "social"}, "'user' or 'system'"),
        ({"threads": 0}, "`threads` is 0"),
        ({"max_iterations": 0}, "`max_iterations` is 0"),
        ({"start": "base"}, "`start` is a str"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.roads.assign(nf.roads.read("braess"), **options)


def test_a_network_without_trips_or_with_a_negative_cost_is_refused():
    network = nf.roads.read("braess")
    with pytest.raises(nf.InputError, match="no trips"):
        nf.roads.assign(replace(network, classes=()))
    paid = replace(network.classes[0], toll_factor=1.0)
    with pytest.raises(nf.InputError, match=r"Link s-a costs -.*not negative"):
        nf.roads.assign(replace(network, toll=network.toll - 1000, classes=(paid,)))


def test_no_index_past_an_array_can_reach_a_kernel():
    network = nf.roads.read("braess")
    with pytest.raises(nf.InputError, match="`head` runs from"):
        replace(network, head=network.head + 1)
    with pytest.raises(nf.InputError, match="`toll` has shape"):
        replace(network, toll=network.toll[1:])


def test_memory_is_reserved_for_the_links_that_origins_use():
    """Each of 3,000 origins drives to its neighbour, so nearly all of origins x links is empty."""
    nodes = np.arange(3001)
    links = {"from": nodes[:-1], "to": nodes[1:], "time": np.ones(3000), "capacity": np.ones(3000)}
    network = nf.roads.read(links, {(node, node + 1): 1 for node in range(3000)})
    nf.roads.warm_up()
    tracemalloc.start()
    result = nf.roads.assign(network, threads=1)
    reserved = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.flow == 1).all()
    assert 8 * 16 * 3000 < reserved < 8 * 3000**2 / 10


def test_running_out_of_room_changes_no_bit(monkeypatch):
    city = nf.roads.read("city")
    roomy = nf.roads.assign(city)
    monkeypatch.setattr(_origins, "_SPARE", 0.01)
    monkeypatch.setattr(_origins, "_FEW", 8)
    monkeypatch.setattr(_detours, "empty_listing", partial(_detours.empty_listing, per_edge=1))
    assert (nf.roads.assign(city).flow == roomy.flow).all()


def test_a_pickled_assignment_holds_its_own_flows_by_origin():
    result = nf.roads.assign(nf.roads.read("braess"))
    copied = pickle.loads(pickle.dumps(result))
    result.solver.store.used(0)[0][:] = 0
    assert nf.roads.route_flows(copied).flow == pytest.approx([2, 2, 2])
