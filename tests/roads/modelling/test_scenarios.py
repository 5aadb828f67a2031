from dataclasses import replace

import numpy as np
import pytest

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads import CustomCost, PriorityJunctions, Scenario, TwoWay, assign, compare


@pytest.fixture(scope="module")
def braess():
    return nf.roads.read("braess")


@pytest.mark.parametrize("name", ["a-b", ["a-b"], "a->b", " a -> b", ("a", "b"), [["a", "b"]]])
def test_closing_braess_link_saves_everyone_time(braess, name):
    result = compare(braess, Scenario(close=name), 1e-13)
    assert result.before.total_travel_time == pytest.approx(6 * 92)
    assert result.after.total_travel_time == pytest.approx(6 * 83)
    frame = result.to_frame().set_index("id")
    assert frame["flow_change"].tolist() == pytest.approx([-1, 1, 1, -1, -2])
    assert frame.loc["a-b", "status"] == "closed"
    assert np.isnan(frame.loc["a-b", "time_after"])
    assert result.summary()["change"]["total_travel_time"] == pytest.approx(-54)
    assert braess.classes[0].banned is None


def test_adding_the_link_back_through_a_new_node(braess):
    base = assign(Scenario(close="a-b").apply(braess), 1e-13)
    add = [
        {"from": "a", "to": "m", "a0": 10},
        {"from": "m", "to": "b", "a0": 0, "a1": 1, "id": "x"},
    ]
    result = compare(base, {"add": add}, 1e-13)
    assert result.after.total_travel_time == pytest.approx(6 * 92)
    assert result.flow_before.tolist() == pytest.approx([3, 3, 3, 3, 0, 0, 0])
    assert result.table()["status"].tolist() == [""] * 5 + ["added"] * 2
    assert result.network.link_ids[-1] == "x"


def test_a_toml_file(braess, tmp_path):
    text = 'toll_factor = 2\n[tolls]\n"a->b" = 3.25\n[[change]]\nlink = ["s", "b"]\nlength = 7\n'
    (tmp_path / "charge.toml").write_text(text, encoding="utf-8-sig")
    result = compare(braess, Scenario.read(tmp_path / "charge.toml"), 1e-13)
    assert result.name == "charge"
    assert result.flow_after[-1] == pytest.approx(1)  # (13 - 6.5) / 6.5
    assert result.summary()["after"]["toll_revenue"] == pytest.approx(3.25)
    assert result.summary()["after"]["vehicle_distance"] == pytest.approx(7 * 2.5)
    (tmp_path / "bad.toml").write_text("close = [")
    with pytest.raises(InputError, match=r"bad\.toml"):
        Scenario.read(tmp_path / "bad.toml")


def scenarios(result):
    network = result.network
    streets = np.flatnonzero(network.link_columns["road"] != "connector")
    busiest = streets[np.argsort(-result.flow[streets])]
    ids = network.link_ids[busiest].tolist()
    ends = network.node_ids[[network.tail[busiest[0]], network.head[busiest[40]]]].tolist()
    road = {"from": ends[0], "to": ends[1], "two_way": True}
    return {
        "close": Scenario(close=ids[:2]),
        "narrow": Scenario(change={"links": ids[:9], "capacity_factor": 0.5, "free_time": 2}),
        "toll": Scenario(tolls={ids[0]: 5}, toll_factor=1),
        "ban": Scenario(change={"link": ids[0], "banned": [network.classes[-1].name]}),
        "grow": Scenario(demand_scale=1.3),
        "add": Scenario(add=road | {"free_time": 0.5, "capacity": 900, "length": 1}),
        "all": Scenario(close=ids[3], add=road | {"like": ids[0]}, demand_scale=0.9),
    }


@pytest.mark.parametrize("name", ["close", "narrow", "toll", "ban", "grow", "add", "all"])
@pytest.mark.parametrize("case", ["solved", "busy"])
def test_a_warm_solve_equals_a_cold_one(request, case, name):
    base = request.getfixturevalue(case)
    flows = base.solver.store.used(0)[0].copy()
    scenario = scenarios(base)[name]
    result, cold = compare(base, scenario, 1e-11), assign(scenario.apply(base.network), 1e-11)
    assert result.before is base
    assert result.after.objective == pytest.approx(cold.objective, rel=1e-10)
    assert abs(result.table()["flow_change"]).max() > 1
    assert not result.flow_after[result.closed].any()
    np.testing.assert_array_equal(base.solver.store.used(0)[0], flows)


def test_closures_leave_no_crumbs_on_links_into_ruled_junctions(busy):
    network = busy.network
    streets = (busy.flow > 0) & (network.link_columns["road"] != "connector")
    for link in network.link_ids[streets][::9]:
        result = compare(busy, {"close": link}, drop_unreachable=True)
        assert result.flow_after[result.closed].tolist() == [0]


def test_changes_reach_both_the_cost_and_the_network(city):
    link = city.link_ids[5]
    change = [{"link": link, "capacity": 500, "b": 1}, {"link": link, "capacity_factor": 2}]
    changed = Scenario(change=change).apply(city)
    assert changed.capacity[5] == 1000
    assert changed.cost.time(np.full(city.n_links, 1000.0))[5] == 2 * city.cost.free_time[5]


def test_demand_scales_by_class_down_to_nothing(busy):
    result = compare(busy, {"demand_scale": {"truck": 0}})
    assert not result.after.class_flows[1].any()
    lorries = busy.network.classes[1].trips.volume.sum()
    assert result.summary()["change"]["trips"] == pytest.approx(-lorries)


def test_every_family_takes_new_links(city):
    bpr, minor = city.cost, np.arange(city.n_links) % 3 == 0
    custom = CustomCost(
        lambda x, free_time, capacity: free_time + x / capacity, free_time=1, capacity=9
    )
    families = [
        (custom, 2 + 50 / 100),
        (TwoWay.on(replace(city, cost=custom), 0.5), 2 + 75 / 100),
        (
            nf.roads.Conical(bpr.free_time, bpr.capacity, bpr.power + 1),
            2 * (2 + (4 + 49 / 36) ** 0.5 - 2 - 7 / 6),
        ),
        (PriorityJunctions(*bpr.columns().values(), city.head, minor), 2 * (1 + 0.15 / 16)),
    ]
    first, last = city.node_ids[[0, -1]].tolist()
    road = {"from": first, "to": last, "two_way": True, "free_time": 2, "capacity": 100}
    for cost, time in families:
        extra = {"weight": 0.5} if isinstance(cost, TwoWay) else {}
        grown = Scenario(add=road | extra).apply(replace(city, cost=cost))
        flow = np.append(np.linspace(0, 900, city.n_links), [50, 50])
        np.testing.assert_allclose(grown.cost.time(flow)[-2:], time)
        flow[-2:] = 0
        np.testing.assert_allclose(grown.cost.time(flow)[:-2], cost.time(flow[:-2]))


def test_a_closure_that_strands_trips_is_an_error_or_a_count(city, solved):
    cut = Scenario(close=city.link_ids[city.tail == city.zones[0]].tolist())
    with pytest.raises(InputError, match="No route for"):
        compare(solved, cut)
    trips = city.classes[0].trips
    lost = trips.volume[trips.origin == city.zones[0]].sum()
    result = compare(solved, cut, drop_unreachable=True)
    assert result.summary()["change"]["trips"] == pytest.approx(-lost)


def test_only_like_networks_compare(braess, solved):
    with pytest.raises(InputError, match="different links"):
        compare(solved, assign(braess))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"closed": ["a-b"]}, "Did you mean 'close'"),
        ({"close": ["a-x"]}, "has no link 'a-x'"),
        ({"close": ("b", "a")}, "runs the other way"),
        ({"close": ("a-b", "s-a")}, "No link runs from 'a-b'.*list"),
        ({"change": "a-b"}, "list of tables"),
        ({"change": {"a0": 1}}, "`link` or `links`"),
        ({"change": {"link": "a-b", "capacity": 9}}, "ignore capacity"),
        ({"change": {"link": "a-b", "a0": -1}}, "0 or more"),
        ({"change": {"link": "a-b", "a1": "2"}}, "finite number"),
        ({"change": {"link": "a-b", "lenght": 2}}, "Did you mean 'length'"),
        ({"change": {"link": "a-b", "banned": ["bus"]}}, "Unknown class 'bus'"),
        ({"tolls": {"a-b": 1}}, "Set `toll_factor`"),
        ({"add": {"from": "s", "to": "t", "a0": 1, "toll": 5}}, "Set `toll_factor`"),
        ({"tolls": [1]}, "from link to toll"),
        ({"demand_scale": float("nan")}, "`demand_scale`"),
        ({"add": {"from": "s", "a0": 1}}, "needs `from` and `to`"),
        ({"add": {"from": "s", "to": "t"}}, "has no 'a0'"),
        ({"add": {"from": "s", "to": "T", "a0": 1, "two_way": True}}, "Node 'T' is not in"),
        ({"add": {"from": "s", "to": "t", "a0": 1, "id": "a-b"}}, "already called 'a-b'"),
    ],
)
def test_bad_scenarios_are_explained(braess, table, message):
    with pytest.raises(InputError, match=message):
        Scenario.of(table).apply(braess)


def test_many_whole_ids_name_every_link_that_has_one(city):
    paired = replace(city, link_ids=np.arange(city.n_links)[::-1] // 2 - 1)
    tolled = Scenario(tolls={7: 1.5, -1: 2.5}, toll_factor=1).apply(paired)
    expected = 1.5 * (paired.link_ids == 7) + 2.5 * (paired.link_ids == -1)
    np.testing.assert_array_equal(tolled.toll, expected)
    for unknown in (10**6, 2**63, 10**30, "07", True, 7.0):
        with pytest.raises(InputError, match="has no link"):
            Scenario(close=[7, unknown]).apply(paired)
    with pytest.raises(InputError, match="`toll` is 'nan'"):
        Scenario(tolls={7: 1.5, 8: np.nan}, toll_factor=1).apply(paired)
