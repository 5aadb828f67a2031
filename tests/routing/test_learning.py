"""Learning with discovery: convergence, every feature of a network, batches and changes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import nashflow as nf
from nashflow.learners import LEARNERS

FACTORS = {"Chicago-Sketch": {"toll_factor": 0.02, "distance_factor": 0.04}}


def _gaps(run):
    return run.measures["relative_gap"]


@pytest.mark.parametrize(
    ("name", "learner", "steps", "gap"),
    [
        ("SiouxFalls", "hedge", 200, 1e-4),
        ("Anaheim", "hedge", 200, 1e-4),
        ("Barcelona", "hedge", 200, 1e-4),
        ("Chicago-Sketch", "hedge", 200, 1e-4),
        ("Austin", "hedge", 200, 1e-3),
        ("SiouxFalls", "accelerated-hedge", 500, 1e-6),
        ("Chicago-Sketch", "accelerated-hedge", 500, 1e-6),
    ],
)
def test_true_gaps_on_real_networks(data, name, learner, steps, gap):
    network = nf.roads.read(data / "tntp" / name, **FACTORS.get(name, {}))
    run = nf.play(nf.games.routing(network), nf.parse_learner(learner), steps)
    assert nf.roads.check(network, np.asarray(run.game.link_flows(run.x))).relative_gap < gap


@pytest.fixture(scope="module")
def game(town):
    return nf.games.routing(town)


def test_pairs_start_with_their_free_flow_route(game, town):
    assert game.n_routes == game.n_players == len(town.classes[0].trips)
    free = [town.cost.free_time[links].sum() for links in game.route_links()]
    trips, zones = town.classes[0].trips, town.zones
    skims = nf.roads.skims(town).matrices["cost"]
    ends = np.searchsorted(zones, trips.origin), np.searchsorted(zones, trips.destination)
    np.testing.assert_allclose(free, skims[ends])


def test_the_default_learner_ignores_units(game, town):
    (cars,), cost = town.classes, town.cost
    cost = replace(cost, free_time=cost.free_time * 2**12, capacity=cost.capacity / 2**10)
    cars = replace(cars, trips=replace(cars.trips, volume=cars.trips.volume / 2**10))
    rescaled = nf.games.routing(replace(town, cost=cost, classes=(cars,)))
    gaps = [_gaps(nf.play(g, nf.Hedge(), 100)) for g in (game, rescaled)]
    np.testing.assert_allclose(gaps[0][:3], gaps[1][:3], rtol=1e-6)
    assert max(gaps[0][-1], gaps[1][-1]) < 1e-3


def test_with_noise_the_mean_gap_keeps_falling(game):
    gaps = _gaps(nf.play(game, nf.Hedge(), 2000, noise=0.5, runs=3)).mean(axis=0)
    early, middle, late = gaps[5:10].mean(), gaps[25:50].mean(), gaps[-50:].mean()
    assert middle < 0.7 * early and late < 0.7 * middle


def test_a_batch_equals_its_runs_one_by_one(game):
    def flows(runs):
        run = nf.play(game, nf.Hedge(0.05), 35, noise=0.5, runs=runs)
        return run.game.link_flows(run.x), run.measures["routes"]

    together, known = flows([0, 1, 2])
    alone, known_alone = flows([2])
    np.testing.assert_allclose(together[2], alone[0], rtol=1e-8, atol=1e-8)
    np.testing.assert_array_equal(known[2], known_alone[0])
    assert len(set(known[:, -1])) > 1


def test_every_learner_and_feedback_learns_on_a_city(game, town):
    specs = [name for name in LEARNERS if name != "optax"] + ["optax:rate=1"]
    shared = nf.games.routing(town, populations=len(specs))
    learners = nf.Mixed([nf.parse_learner(spec) for spec in specs], shared.population)
    run = nf.play(shared, learners, 150)
    game_now, x = run.game, np.asarray(run.x)
    cost, pair = np.asarray(game_now(x)), np.asarray(game_now.space.group)
    np.testing.assert_allclose(np.bincount(pair, x), shared.space.mass)
    paid = np.bincount(shared.population[pair], x * cost)
    assert _gaps(run)[-1] < 0.05 * _gaps(run)[0] and np.ptp(paid) < 0.1 * paid.mean()
    for feedback in (nf.Drivers(10), nf.Bandit()):
        gaps = _gaps(nf.play(game, nf.Hedge(), 300, feedback=feedback))
        assert gaps[-1] < 0.5 * gaps[0]


@pytest.mark.parametrize("objective", ["user", "system"])
def test_classes_turns_and_preloads_reach_the_assignment(busy_town, objective):
    options = {"objective": objective, "drop_unreachable": True}
    run = nf.play(nf.games.routing(busy_town, **options), nf.AcceleratedHedge(), 300)
    expected = nf.roads.assign(busy_town, 1e-10, **options).objective
    above = run.measures["potential"][-1] - expected
    assert _gaps(run)[-1] < 1e-3 and 0 <= above <= run.measures["gap"][-1]
    turns, lorries = busy_town.turns, busy_town.classes[1]
    banned = set(
        zip(*(a[np.isinf(turns.penalty)] for a in (turns.inbound, turns.outbound)), strict=True)
    )
    for links in run.game.route_links():
        assert not banned & set(pairwise(links))
    assert not np.any(run.game.class_flows(run.x)[1][lorries.banned])


@pytest.mark.parametrize("family", ["conical", "custom", "two-way", "priority"])
def test_every_cost_family(tangle, family):
    network = tangle(3)
    time, capacity, b, power = network.cost.free_time + 1, network.capacity, *np.full((2, 18), 2.0)
    cost = {
        "conical": lambda: nf.roads.Conical(time, capacity, 2 * b),
        "custom": lambda: nf.roads.CustomCost(lambda flow, t: t * np.exp(flow / 20), t=time),
        "two-way": lambda: nf.roads.TwoWay.on(network, 0.3),
        "priority": lambda: nf.roads.PriorityJunctions(
            time, 4 * capacity, b, power, junction=network.head, minor=np.arange(18) % 3 == 0
        ),
    }[family]()
    network = replace(network, cost=cost)
    run = nf.play(nf.games.routing(network), nf.Hedge(), 400)
    flow = np.asarray(run.game.link_flows(run.x))
    assert run.game.has_potential == ("potential" in run.measures) == cost.separable
    assert nf.roads.check(network, flow).relative_gap < 1e-3


def test_drivers_adapt_to_a_closure_and_to_a_new_link():
    new_link = {"from": "a", "to": "b", "id": "new", "like": "a-t", "a0": 10}
    changes = {105: nf.roads.Scenario(close=["a-b"]), 400: nf.roads.Scenario(add=[new_link])}
    game = nf.games.routing(nf.roads.read("braess"), changes=changes)
    record = {"cost": lambda game, x: game.measures(x)["total_cost"] / 6}
    run = nf.play(game, nf.Hedge(), 700, record=record, at=[105, 106, 400, 700])
    np.testing.assert_allclose(run.history["cost"], [92, 83, 83, 92], atol=0.01)
    flows = dict(zip(run.game.network.link_ids, run.game.link_flows(run.x).tolist(), strict=True))
    assert flows["a-b"] == 0 and flows["new"] == pytest.approx(2, abs=0.01)


def test_a_change_can_scale_demand_and_strand_trips():
    scenario = nf.roads.Scenario(close=["0-1", "0-4"], demand_scale=2)
    network = nf.roads.read("seven-node")
    game = nf.games.routing(network, changes={15: scenario}, drop_unreachable=True)
    run = nf.play(game, nf.Hedge(), 300)
    expected = nf.roads.assign(scenario.apply(network), 1e-10, drop_unreachable=True)
    np.testing.assert_allclose(run.game.link_flows(run.x), expected.flow, atol=1e-3)
    np.testing.assert_allclose(nf.solve(run.game).x.sum(), 2)


@pytest.mark.parametrize("method", ["link_flows", "class_flows", "gap", "potential", "__call__"])
def test_the_first_game_refuses_flows_on_routes_found_later(method):
    game = nf.games.routing(nf.roads.read("braess"))
    with pytest.raises(nf.InputError, match=r"run\.game"):
        getattr(game, method)(nf.play(game, nf.Hedge(), 30).x)
