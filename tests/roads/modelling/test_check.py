from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads import Scenario, Trips, assign, check
from nashflow.roads._network import Turns


@pytest.fixture(scope="module")
def braess():
    return nf.roads.read("braess")


def test_gaps_on_braess_by_hand(braess):
    assert check(braess, [4, 2, 2, 4, 2]).relative_gap == pytest.approx(0, abs=1e-12)
    found = check(braess, [3, 3, 3, 3, 0])
    assert found.feasible
    assert found.relative_gap == found.largest_gap == pytest.approx(1 - 70 / 83)
    assert (found.total_travel_time, found.objective) == pytest.approx((498, 399))
    assert found.flow_error == pytest.approx(2)
    assert check(braess, [3, 3, 3, 3, 0], objective="system").relative_gap < 1e-12


@pytest.mark.parametrize(
    ("flow", "message"),
    [
        ([4, 2, 2, 4, 1], "At node a, 4 arrive or start but 3 leave or end"),
        ([2, 3, 4, 3, -1], "Link a-b has a negative flow"),
        ([0, 0, 0, 0, 0], "At node s"),
    ],
)
def test_breaches_are_named(braess, flow, message):
    found = check(braess, flow)
    assert any(message in line for line in found.problems)
    assert not found.summary()["feasible"]
    assert found.relative_gap == np.inf


def test_closed_links_and_zones(braess):
    found = check(Scenario(close="a-b").apply(braess), [4, 2, 2, 4, 2])
    assert found.problems == ("Link a-b is banned but carries 2.",)
    blocked = replace(braess, through=braess.node_ids != "a")
    assert "4 pass through node a" in check(blocked, [4, 2, 2, 4, 2]).problems[0]


def test_balanced_flows_for_too_few_trips_are_infeasible(city):
    trips = city.classes[0].trips
    ends = np.append(trips.origin, trips.destination), np.append(trips.destination, trips.origin)
    both_ways = replace(city.classes[0], trips=Trips.of(*ends, np.tile(trips.volume, 2) / 2))
    network = replace(city, classes=(both_ways,), through=np.ones(city.n_nodes, bool))
    assert "trips start at node" in check(network, np.zeros(city.n_links)).problems[0]
    assert not check(network, assign(Scenario(demand_scale=0.999).apply(network))).feasible


def test_flows_between_the_wrong_pairs_never_look_good():
    """Balanced, and with no gap under their own or free-flow costs, yet some go astray."""
    rows = [("a", "x", 4, 1), ("b", "y", 0, 0), ("a", "y", 0, 3), ("b", "x", 1, 0)]
    links = pd.DataFrame([*rows, ("a", "x", 0, 4)], columns=["from", "to", "a0", "a1"])
    network, astray = nf.roads.read(links, {("a", "x"): 2, ("b", "y"): 2}), [0, 1, 1, 1, 1]
    unsolved = check(network, astray, solve=False)
    assert unsolved.relative_gap < 1e-12
    assert "wrong pairs" in unsolved.notes[-1]
    assert "the equilibrium's link costs" in check(network, astray).problems[0]


@given(st.integers(0, 10**6), st.floats(1e-9, 1))
def test_a_small_gap_means_flows_near_the_equilibrium(city, solved, seed, share):
    trips, random = city.classes[0].trips, np.random.default_rng(seed)
    i, j = random.integers(len(trips), size=2)
    origin, destination = trips.origin[[i, j, i, j]], trips.destination[[i, j, j, i]]
    swap = share * trips.volume[[i, j]].min() * np.array([-1, -1, 1, 1]) / 2
    columns = zip(vars(trips).values(), (origin, destination, swap), strict=True)
    wrong = replace(city.classes[0], trips=Trips.of(*(np.append(*pair) for pair in columns)))
    other = assign(replace(city, classes=(wrong,)), 1e-12)
    distance = (other.time - solved.time) @ (other.flow - solved.flow) / solved.total_travel_time
    assert check(city, other.flow).relative_gap >= 0.99 * distance - 1e-10


def test_rounded_flows_pass_but_not_with_a_perfect_gap(city, solved):
    found = check(city, solved.flow.round(2))
    assert found.feasible
    assert 1e-9 < found.relative_gap < 1e-5
    assert not check(city, solved.flow.round(2), tolerance=1e-12).feasible


def test_classes_and_turns_from_a_file(busy, tmp_path):
    busy.to_frame().to_csv(tmp_path / "links.csv", index=False)
    found = check(busy.network, tmp_path / "links.csv")
    assert found.feasible
    assert found.relative_gap < 1e-9 < found.largest_gap
    assert found.objective == pytest.approx(busy.objective, rel=1e-8)
    assert found.total_travel_time == pytest.approx(busy.total_travel_time, rel=1e-8)
    assert "turn penalties" in found.notes[-1]
    early = assign(busy.network, 1e-2)
    found = check(busy.network, early)
    assert 0 < found.relative_gap <= early.relative_gap + 1e-9 <= found.largest_gap


def test_a_forced_banned_turn_is_found(braess):
    network = replace(braess, turns=Turns(np.array([0]), np.array([4]), np.array([np.inf])))
    assert check(network, [4, 2, 2, 4, 2]).problems == ("At node a, 2 must make a banned turn.",)
    assert check(network, [3, 3, 3, 3, 0]).largest_gap < 1e-12


def test_like_classes_need_only_their_total(city, solved):
    trips = city.classes[0].trips
    half = replace(city.classes[0], trips=replace(trips, volume=trips.volume / 4), pce=2)
    assert check(replace(city, classes=(half, half)), solved.flow).relative_gap < 1e-10


def test_bad_flows_are_explained(braess, busy):
    for flows, message in [([1, 2], "shape"), ([np.nan] * 5, "NaN"), ([["x"]], "array of numbers")]:
        with pytest.raises(InputError, match=message):
            check(braess, flows)
    with pytest.raises(InputError, match="row of flows for each class"):
        check(busy.network, busy.flow)
    with pytest.raises(InputError, match="flow_car, flow_truck"):
        check(busy.network, busy.to_frame()[["id", "from", "to", "flow"]])


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim", "Barcelona"])
def test_published_and_rough_flows_agree_with_the_referee(data, referee, name):
    folder = data / "tntp" / name
    network, theirs = nf.roads.read(folder), referee.read_network(folder / f"{name}_net.tntp")
    trips = referee.read_trips(folder / f"{name}_trips.tntp", theirs.zones)
    assert check(network, folder / f"{name}_flow.tntp").relative_gap < 1e-10
    rough = assign(network, 1e-2).flow
    found, expected = check(network, rough), referee.check(theirs, trips, rough)
    assert found.relative_gap == pytest.approx(expected["relative_gap"], rel=1e-6)
    assert found.objective == pytest.approx(expected["objective"], rel=1e-12)
