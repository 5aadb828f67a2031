import math
import pickle
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads import BPR, Conical, CustomCost, Polynomial, PriorityJunctions, TwoWay

FREE, CAPACITY = np.array([1.0, 2, 3, 4]), np.array([10.0, 20, 5, 8])
B, POWER = np.full(4, 0.15), np.array([4, 1.5, 1, 0.5])
FLOW = np.array([7.0, 31, 2, 8.5])


def bpr(flow, free_time, capacity, power):
    return free_time * (1 + 0.15 * (flow / capacity) ** power)


def everything(flow, capacity):
    x = flow / capacity
    x += np.square(x) / 9
    smooth = np.exp(x / 3) + np.log(2 + x) + np.log1p(x) + np.sqrt(1 + x) + np.tanh(x) + 2**x
    return smooth + abs(-x) + np.where((x >= 0) & ~(x > 99) | (x != x), np.minimum(x, 99), np.inf)


SEPARABLE = {
    "polynomial": Polynomial([[1, 0, 2, 0.1], [0, 1, 0, 0], [3, 0, 0, 0], [1, 2, 3, 4]]),
    "conical": Conical(FREE, CAPACITY, [4, 2, 1.2, 12]),
    "custom": CustomCost(bpr, free_time=FREE, capacity=CAPACITY, power=POWER),
    "every function": CustomCost(everything, capacity=12),
    "no parameters": CustomCost(lambda flow: 3),
}
INTERACTING = {
    "two-way": TwoWay(BPR(FREE, CAPACITY, B, POWER), [1, 0, 3, 2], [0.5, 0.2, 0, 1]),
    "priority": PriorityJunctions(FREE, CAPACITY, B, POWER, [2, 2, 2, 0], [0, 0, 1, 1]),
}
each = lambda costs: pytest.mark.parametrize("cost", costs.values(), ids=list(costs))  # noqa: E731


@each(SEPARABLE | INTERACTING)
def test_slope_is_the_derivative_in_a_links_own_flow(cost):
    steps = 1e-5 * np.eye(4)
    rise = [(cost.time(FLOW + h) - cost.time(FLOW - h))[i] / 2e-5 for i, h in enumerate(steps)]
    np.testing.assert_allclose(cost.slope(FLOW), rise, rtol=1e-6, atol=1e-9)
    assert np.isfinite([cost.time(0 * FLOW), cost.slope(0 * FLOW)]).all()


@each(SEPARABLE)
def test_integral_and_marginal_cost(cost):
    def area(link):
        return quad(lambda x: cost.time(np.full(4, x))[link], 0, FLOW[link], epsrel=1e-13)[0]

    np.testing.assert_allclose(cost.integral(FLOW), [area(link) for link in range(4)], rtol=1e-11)
    marginal = cost.marginal()
    np.testing.assert_allclose(marginal.time(FLOW), cost.time(FLOW) + FLOW * cost.slope(FLOW))
    np.testing.assert_allclose(marginal.time(0 * FLOW), cost.time(0 * FLOW))
    np.testing.assert_allclose(marginal.integral(FLOW), FLOW * cost.time(FLOW))
    rise = (marginal.time(FLOW + 1e-5) - marginal.time(FLOW - 1e-5)) / 2e-5
    np.testing.assert_allclose(marginal.slope(FLOW), rise, rtol=1e-6, atol=1e-9)


@each(SEPARABLE | INTERACTING)
def test_jax_agrees_with_numpy(cost):
    methods = [cost.time, cost.slope, *[cost.integral] * cost.separable]
    compiled = jax.jit(jax.vmap(lambda flow: [method(flow) for method in methods]))(FLOW[None])
    for method, values in zip(methods, compiled, strict=True):
        np.testing.assert_allclose(values[0], method(FLOW), rtol=1e-12)


@each(INTERACTING)
def test_interacting_costs_have_no_potential_or_optimum(cost):
    jacobian = jax.jit(jax.jacfwd(cost.time))(FLOW)
    assert abs(jacobian - jacobian.T).max() > 1e-3
    with pytest.raises(InputError, match="no potential"):
        cost.integral(FLOW)
    with pytest.raises(InputError, match="no system optimum"):
        cost.marginal()


def test_conical_time_starts_free_and_doubles_at_capacity():
    cost = SEPARABLE["conical"]
    np.testing.assert_allclose(cost.time(0 * FLOW), FREE)
    np.testing.assert_allclose(cost.time(CAPACITY), 2 * FREE)
    np.testing.assert_allclose(cost.slope(CAPACITY), FREE * cost.alpha / CAPACITY)


def test_a_custom_cost_is_its_function():
    np.testing.assert_allclose(SEPARABLE["every function"].time(FLOW), everything(FLOW, 12))
    copy = pickle.loads(pickle.dumps(SEPARABLE["custom"]))
    np.testing.assert_allclose(copy.time(FLOW), bpr(FLOW, FREE, CAPACITY, POWER))


@pytest.mark.parametrize("links", [700, 20_000])
def test_many_links_are_integrated_in_pieces(links):
    cost, flow = CustomCost(lambda flow: np.exp(flow)), np.linspace(0, 3, links)
    np.testing.assert_allclose(cost.integral(flow), np.expm1(flow), rtol=1e-12)


def test_a_kink_is_integrated_nearly_and_a_given_integral_exactly():
    def queue(flow):
        return 1 + np.maximum(flow - 5, 0)

    def area(flow):
        return flow + np.maximum(flow - 5, 0) ** 2 / 2

    np.testing.assert_allclose(CustomCost(queue).integral(FLOW), area(FLOW), rtol=1e-3)
    np.testing.assert_array_equal(CustomCost(queue, integral=area).integral(FLOW), area(FLOW))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CustomCost(lambda x: 1 if x < 2 else x), "branches.*np.where"),
        (lambda: CustomCost(lambda x: max(x, 1)), "np.maximum"),
        (lambda: CustomCost(lambda x: math.exp(x)), "`math` module"),
        (lambda: CustomCost(lambda x: np.sin(x)), "calls `sin`"),
        (lambda: CustomCost(lambda x: np.clip(x, 0, 1)), "calls `clip`"),
        (lambda: CustomCost(lambda x: x[0]), "not arithmetic"),
        (lambda: CustomCost(lambda x: x / CAPACITY), "an array.*keyword"),
        (lambda: CustomCost(lambda x: None), "None where one number"),
        (lambda: CustomCost(bpr, free_time=1), "missing a required argument: 'capacity'"),
        (lambda: CustomCost("flow + 1"), "not a callable"),
        (lambda: CustomCost(everything, capacity=[1, np.nan]), "`capacity` holds nan"),
        (lambda: Conical(FREE, CAPACITY, FREE), "`alpha` holds 1.*above 1"),
        (lambda: Polynomial([1, 2]), "a row for each link"),
        (lambda: TwoWay(SEPARABLE["conical"], [1, 0, 4, 2], B), "from 0 to 3"),
        (lambda: TwoWay(SEPARABLE["conical"], [1, 0, 2, 2], B), "its own `opposite`"),
        (lambda: TwoWay(INTERACTING["priority"], [1, 0, 3, 2], B), "already interacts"),
    ],
)
def test_bad_costs_are_explained(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_custom_copy_of_bpr_gives_the_same_equilibrium():
    city = nf.roads.read("city:links=300")
    given = city.cost.columns()
    cost = CustomCost(
        lambda x, free_time, capacity, b, power: free_time * (1 + b * (x / capacity) ** power),
        **given,
    )
    ours, theirs = nf.roads.assign(replace(city, cost=cost), 1e-12), nf.roads.assign(city, 1e-12)
    assert ours.objective == pytest.approx(theirs.objective, rel=1e-11)


@pytest.mark.parametrize("name", ["conical", "every function"])
def test_compiled_costs_equalise_parallel_roads(name):
    links = pd.DataFrame({"from": "s", "to": "t", "a0": FREE, "a1": 1.0})
    cost = CustomCost(everything, capacity=CAPACITY) if name != "conical" else SEPARABLE[name]
    result = nf.roads.assign(replace(nf.roads.read(links, {("s", "t"): 60}), cost=cost), 1e-13)
    assert result.flow.sum() == pytest.approx(60)
    np.testing.assert_allclose(cost.time(result.flow), result.time[0], rtol=1e-10)


@pytest.fixture(scope="module")
def dafermos():
    terms = {"a0": [1000, 950, 3000, 1000, 1300], "a1": [10, 15, 20, 20, 25]}
    links = pd.DataFrame({"from": list("xxxyy"), "to": list("yyyxx"), **terms})
    network = nf.roads.read(links, {("x", "y"): 210, ("y", "x"): 120})
    return replace(network, cost=TwoWay.on(network, [5 / 10, 5 / 15, 0, 2 / 20, 1 / 25]))


def test_dafermos_is_exact(dafermos):
    result = nf.roads.assign(dafermos, 1e-14)
    np.testing.assert_allclose(result.flow, [120, 90, 0, 70, 50], atol=1e-10)
    np.testing.assert_allclose(result.time, [2550, 2550, 3000, 2640, 2640], rtol=1e-13)


def test_drivers_learn_the_dafermos_equilibrium(dafermos):
    game = nf.games.routing(dafermos, "all")
    run = nf.play(game, nf.Hedge(step_size=5e-4), steps=500)
    np.testing.assert_allclose(game.link_flows(run.x), [120, 90, 0, 70, 50], atol=1e-6)


@pytest.mark.parametrize(("name", "hours", "minor"), [("Terrassa", 5, 4000), ("Winnipeg", 7, 400)])
def test_the_asymmetric_networks_reach_the_gap(data, referee, name, hours, minor):
    folder = data / "tntp" / f"{name}-Asymmetric"
    network = nf.roads.read(folder, cost="priority", period_hours=hours, minor_capacity=minor)
    flow = nf.roads.assign(network, 1e-8).flow
    rows = referee.read_rows((path := next(folder.glob("*_net.tntp"))).read_text())
    head, capacity, free, b, power, kind = rows[:, [1, 2, 4, 5, 6, 9]].T
    major = np.where(kind == 1, flow / (hours * capacity), 0)
    x = flow / (hours * minor) + np.bincount(head.astype(int), major)[head.astype(int)]
    time = np.where(
        kind == 1, free * (1 + b * major**power), free + np.logaddexp(0, 0.8 * (x - 1)) / 0.2
    )
    least = referee.zone_costs(referee.read_network(path), time)
    trips = referee.read_trips(next(folder.glob("*_trips.tntp")), len(least))
    np.fill_diagonal(trips, 0)
    assert abs(1 - (trips * np.where(trips > 0, least, 0)).sum() / (flow @ time)) <= 1e-8
