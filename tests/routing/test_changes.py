"""The day on which a network changes does not decide how drivers take it."""

import numpy as np
import pytest

import nashflow as nf

LINKS = {
    "id": ["bridge", "n1", "n2", "s1", "s2"],
    "from": ["W", "W", "N", "W", "S"],
    "to": ["E", "N", "E", "S", "E"],
    "free_time": [5, 4, 4, 5, 5],
    "capacity": [3000, 500, 500, 3000, 3000],
}
CLOSURE = nf.roads.Scenario(close=["bridge"])
RIVER = nf.roads.read(LINKS, {("W", "E"): 2000})


def flows_after(network, changes, days=10, **options):
    """The link flows on the days after the last change."""
    day, record = max(changes), {"flow": lambda game, x: game.link_flows(x)}
    game = nf.games.routing(network, changes=changes, **options)
    at = list(range(day + 1, day + days + 1))
    return nf.play(game, nf.Hedge(), at[-1], record=record, at=at).history["flow"]


@pytest.mark.parametrize("every", [None, 7])
def test_one_day_later_is_the_same_curve_and_compiles_nothing(every, compilations):
    """Everyone is on the bridge until it closes, and then first on the free-flow detour."""
    first = flows_after(RIVER, {20: CLOSURE}, 30, discover_every=every)
    assert first[0, 1] >= 1000 > first[-1, 1]
    compilations.clear()
    for day in (21, 25, 29):
        later = flows_after(RIVER, {day: CLOSURE}, 30, discover_every=every)
        np.testing.assert_allclose(later, first, rtol=1e-9)
    assert not compilations


@pytest.mark.parametrize("day", [40, 41, 47])
def test_a_reopened_bridge_is_used_at_once(day):
    flows = flows_after(RIVER, {5: CLOSURE, day: RIVER})
    assert flows[0, 0] > 500 and flows[-1, 0] > 1900


def test_drivers_who_find_a_narrow_road_reopened_do_not_jam_it():
    """Times are 1 + flow / 100 and 3, so 200 drivers make the two roads equal."""
    roads = {"id": ["bridge", "ring"], "from": ["W", "W"], "to": ["E", "E"], "free_time": [1, 3]}
    roads |= {"capacity": [100, 100], "alpha": [1, 0], "beta": [1, 1]}
    network = nf.roads.read(roads, {("W", "E"): 2000})
    flows = flows_after(CLOSURE.apply(network), {5: network}, 1)
    np.testing.assert_allclose(flows[0], [200, 1800], atol=1)


def test_displaced_drivers_spread_over_routes_that_tie():
    even = nf.roads.read(LINKS | {"free_time": [1, 4, 4, 4, 4 + 1e-9]}, {("W", "E"): 2000})
    _, north, _, south, _ = flows_after(even, {3: CLOSURE}, 1, discover_every=99)[0]
    assert north + south == pytest.approx(2000) and min(north, south) >= 500


def excess_times(network, changed, days, **options):
    """For each day of the change, the next ten days' travel time above the new equilibrium's."""
    settled = nf.roads.assign(changed, 1e-6).total_travel_time
    flows = (flows_after(network, {day: changed}, **options) for day in days)
    return np.array([sum(row @ changed.cost.time(row) - settled for row in f) for f in flows])


def check_a_closure_and_a_reopening(network):
    inner = network.through[network.tail] & network.through[network.head]
    busiest = np.argmax(nf.roads.assign(network, 1e-6).flow * inner)
    closed = nf.roads.Scenario(close=[network.link_ids[busiest].item()]).apply(network)
    for change in ((network, closed), (closed, network)):
        excess = excess_times(*change, [100, 101, 104])
        np.testing.assert_allclose(excess[1], excess_times(*change, [101], discover_every=1), 0.05)
        np.testing.assert_allclose(excess, excess.mean(), 0.05)


def test_in_a_city_the_first_ten_days_are_those_of_daily_searches():
    check_a_closure_and_a_reopening(nf.roads.read("city:links=300"))


def test_in_sioux_falls_the_first_ten_days_are_those_of_daily_searches(data):
    check_a_closure_and_a_reopening(nf.roads.read(data / "tntp" / "SiouxFalls"))


def test_a_change_that_changes_nothing_disturbs_nobody(town):
    settled = nf.roads.assign(town, 1e-8).total_travel_time
    times = [flow @ town.cost.time(flow) for flow in flows_after(town, {100: town})]
    np.testing.assert_allclose(times, settled, rtol=1e-3)


def test_searches_thin_out_after_the_last_change_and_a_resumed_run_keeps_their_days():
    game = nf.games.routing(RIVER, changes={3: CLOSURE})
    begun = nf.play(game, nf.Hedge(), 15)
    resumed = nf.play(begun.game, nf.Hedge(), 20, resume=begun)
    assert resumed.measures["step"].tolist() == [*range(14), 23, 33, 35]
    np.testing.assert_array_equal(resumed.x, nf.play(game, nf.Hedge(), 35).x)


def test_each_run_of_a_batch_meets_a_closure_as_it_would_alone(town):
    busiest = np.argmax(nf.roads.assign(town).flow * (town.link_columns["road"] != "connector"))
    closure = nf.roads.Scenario(close=[town.link_ids[busiest].item()])
    game = nf.games.routing(town, changes={6: closure})
    runs = [nf.play(game, nf.Optimistic(0.05), 9, noise=0.5, runs=r) for r in ([0, 1], [1])]
    together, alone = (np.asarray(run.game.link_flows(run.x))[-1] for run in runs)
    np.testing.assert_allclose(together, alone, rtol=1e-8, atol=1e-8)
    assert together[busiest] == 0
    assert nf.roads.check(closure.apply(town), together).feasible


@pytest.mark.parametrize("changes", [None, {3: nf.roads.Scenario(demand_scale=0.5)}])
def test_a_run_is_not_resumed_in_the_game_that_it_began_with(changes):
    """Without changes Braess's drivers find more routes. On the river, only the demand changes."""
    game = nf.games.routing(RIVER if changes else nf.roads.read("braess"), changes=changes)
    run = nf.play(game, nf.Hedge(), 15)
    assert run.game.size == game.size
    with pytest.raises(nf.InputError, match=r"Give `resume\.game`"):
        nf.play(game, nf.Hedge(), 15, resume=run)
