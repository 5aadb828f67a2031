"""Networks, costs, scenarios and results never change after they are made."""

import copy
import pickle
from dataclasses import dataclass, fields, is_dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads import BPR, CustomCost, Scenario, TwoWay, assign, read
from nashflow.roads._network import Turns

LINKS = {"id": ["fast", "slow"], "from": "a", "to": "b", "time": [1.0, 2], "capacity": 10.0}
LINKS |= {"b": [1.0, 0], "power": 1.0, "road": ["lane", "street"]}


@pytest.fixture
def town():
    """Thirty trips over roads of time 1 + flow / capacity and 2, so the first fills exactly."""
    return read(LINKS, {("a", "b"): 30})


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif is_dataclass(value):
        yield from arrays_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


@pytest.mark.parametrize(
    "remake", [replace, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_no_array_of_a_network_or_a_result_can_be_written(town, remake):
    result = assign(town)
    values = [
        replace(town, turns=Turns([], [], []), preload=[1, 2], cost=TwoWay.on(town, 0)),
        result,
        nf.roads.compare(result, {"close": ["slow"]}),
        nf.roads.skims(result),
        nf.roads.route_flows(result),
        nf.roads.select_link(result, "fast"),
        nf.roads.marginal_tolls(town),
    ]
    for value in values:
        arrays = list(arrays_in(remake(value)))
        assert arrays and not any(array.flags.writeable for array in arrays)
    with pytest.raises(TypeError, match="read-only"):
        remake(town).link_columns["road"] = None


@pytest.mark.parametrize(
    "build",
    [
        lambda town, x: replace(town, toll=x, length=x, preload=x, link_columns={"x": x}),
        lambda town, x: replace(town, capacity=np.broadcast_to(x, 2)),
        lambda town, x: read(pd.DataFrame(LINKS | {"time": x, "more": x}, copy=False)),
        lambda town, x: replace(town.classes[0].trips, volume=x[:1]),
        lambda town, x: replace(assign(town), flow=x, history={"gap": x}),
        lambda town, x: BPR(x, x, x, x),
        lambda town, x: nf.roads.Conical(x, x, x),
        lambda town, x: nf.roads.Polynomial(x[:, None]),
        lambda town, x: nf.roads.PriorityJunctions(x, x, x, x, town.head, [True, False]),
        lambda town, x: TwoWay(town.cost, [1, 0], x),
        lambda town, x: CustomCost(lambda flow, a: a * flow, a=x),
        lambda town, x: Scenario(close=x),
    ],
)
def test_a_value_shares_no_memory_with_what_it_was_made_from(town, build):
    mine = np.array([2.0, 3.0])
    arrays = list(arrays_in(build(town, mine)))
    assert arrays and not any(np.shares_memory(mine, array) for array in arrays)
    assert mine.flags.writeable


def test_a_scenario_keeps_the_changes_that_it_was_given(town):
    change, links = {"links": ["fast"], "capacity": 5}, []
    scenario = Scenario(change=[change], close=links)
    change["capacity"] = 20
    change["links"].append("slow")
    links.append("fast")
    assert assign(scenario.apply(town)).flow == pytest.approx([5, 25])
    once = Scenario(close=(link for link in ["fast"]))
    assert [assign(once.apply(town)).flow[0] for _ in range(2)] == [0, 0]


@given(st.floats(0.1, 3))
def test_a_warm_start_from_other_demand_carries_the_new_demand(growth):
    town, volume = read(LINKS, {("a", "b"): 1}), np.array([30.0])
    (cars,) = town.classes

    def build():
        return replace(town, classes=[replace(cars, trips=replace(cars.trips, volume=volume))])

    first = assign(build())
    volume *= growth
    fast = min(30 * growth, 10)
    assert assign(build(), 1e-12, start=first).flow == pytest.approx([fast, 30 * growth - fast])


def test_flows_that_carry_too_few_trips_have_not_converged(town):
    first = assign(town)
    claimed = replace(first, relative_gap=-0.2, flow=first.flow / 1.2)
    assert nf.roads.compare(claimed, {}).before.flow == pytest.approx([10, 20])
    volume = town.classes[0].trips.volume
    volume.flags.writeable = True
    volume *= 1.2
    with pytest.raises(nf.NotConverged, match=r"The gap is -2\.00e-01"):
        assign(town, start=first)


def test_capacity_is_one_quantity(town):
    wider = np.array([20.0, 20.0])
    custom = CustomCost(
        lambda x, t, capacity, b: t + b * x / capacity, t=[1, 2], capacity=20, b=[1, 0]
    )
    for network in (
        replace(town, capacity=wider),
        replace(town, cost=replace(town.cost, capacity=wider)),
        replace(town, capacity=wider, cost=replace(town.cost, capacity=wider)),
        replace(replace(town, capacity=wider / 4), capacity=wider),
        replace(town, cost=custom),
        replace(replace(town, cost=TwoWay.on(town, 0)), capacity=wider),
        Scenario(change={"links": ["fast", "slow"], "capacity_factor": 2}).apply(town),
    ):
        assert assign(network).table()["volume_capacity"] == pytest.approx([1, 0.5])
        assert np.shares_memory(network.capacity, network.cost.columns()["capacity"])
    with pytest.raises(nf.InputError, match="a link has one capacity"):
        replace(town, capacity=wider, cost=replace(town.cost, capacity=2 * wider))
    with pytest.raises(nf.InputError, match="`b` is set on a link that has no capacity"):
        replace(town, capacity=[np.nan, 1])


def test_a_custom_cost_is_what_its_function_computed_when_it_was_built(town):
    def time(flow, start, b):
        return start + b * flow**power / capacity

    power, costs = 1, {}
    for capacity in (8, 16):
        costs[capacity] = CustomCost(time, start=[1, 2], b=[1, 0])
    power = 3
    assert costs[8].formula is costs[16].formula
    for capacity, cost in costs.items():
        network, scenario = (
            replace(town, cost=cost),
            Scenario(change={"link": "slow", "start": 2.5}),
        )
        assert assign(network, 1e-12).flow[0] == pytest.approx(capacity)
        assert assign(network, 1e-12, objective="system").flow[0] == pytest.approx(capacity / 2)
        assert assign(scenario.apply(network), 1e-12).flow[0] == pytest.approx(1.5 * capacity)


SLOWING = 1.0


@dataclass(frozen=True, eq=False)
class Slowed(BPR):
    @staticmethod
    def formula(flow, p):
        return p[0] + SLOWING * p[1] * flow / p[2], SLOWING * p[1] / p[2]


def test_a_formula_of_one_s_own_is_compiled_as_it_is_now(town, monkeypatch):
    own = replace(town, cost=Slowed(**town.cost.columns()))
    for slowing in (1.0, 2.0):
        monkeypatch.setitem(globals(), "SLOWING", slowing)
        for network in (own, replace(own, cost=TwoWay.on(own, 0))):
            assert assign(network).flow[0] == pytest.approx(10 / slowing)
