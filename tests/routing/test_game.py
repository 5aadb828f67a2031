"""The routing game as a map: its values, derivatives and backends."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

import nashflow as nf
from nashflow._errors import InputError

EQUILIBRIUM = [0, 0.293227102687, 0.706772897313, 0.512708575210, 0.268215862531, 0.219075562259]
TENTH = [0.00253159211121, 0.318148911509, 0.679319496380, 0.437611204409, 0.271869979142]


@pytest.fixture(scope="module")
def seven():
    return nf.games.routing(nf.roads.read("seven-node"), "all")


def test_reference_values_of_the_seven_node_network(seven):
    x = np.array(EQUILIBRIUM)
    np.testing.assert_allclose(seven(x), [1.75, *[1.080377884] * 2, *[1.05889600265] * 3], 1e-10)
    assert seven.potential(seven.space.default_point()) == pytest.approx(1.48317901235, 1e-11)
    measures = seven.measures(x)
    assert measures["potential"] == pytest.approx(1.12323704937, 1e-11)
    assert measures["total_travel_time"] == pytest.approx(2.13927388665, 1e-11)
    assert abs(measures["gap"]) < 1e-11
    run = nf.play(seven, [nf.Hedge(1.0, decay=0.1), nf.Hedge(0.5, decay=0.5)], 9)
    np.testing.assert_allclose(run.x[:5], TENTH, 1e-10)


def test_noise_is_on_links_and_shared_by_populations(seven):
    x, link = seven.space.default_point(), list(seven.network.link_ids).index("4-5")
    shift = seven.observe(x, np.eye(seven.noise_size)[link]) - seven(x)
    np.testing.assert_allclose(shift, [0, 1, 0, 0, 1, 0], atol=1e-14)


@pytest.mark.parametrize("backend", ["jax", "numba"])
def test_derivatives_hold_on_empty_links(tangle, backend):
    network = tangle(0)
    game = nf.games.routing(network, "all", backend=backend)
    x = np.asarray(game.space.minimize_linear(np.arange(game.size)))
    matrix = np.array(
        [np.bincount(links, minlength=network.n_links) for links in game.route_links()]
    )
    cost, flow = network.cost, x @ matrix
    assert np.any((flow == 0) & (cost.power == 0))
    slope = cost.free_time * cost.b * cost.power / cost.capacity
    slope *= np.where(cost.power == 2, flow / cost.capacity, 1)
    for jacobian in (jax.jacfwd(game), jax.jacrev(game), jax.hessian(game.potential)):
        np.testing.assert_allclose(jax.jit(jacobian)(x), matrix * slope @ matrix.T, atol=1e-12)
    np.testing.assert_allclose(jax.jit(jax.grad(game.potential))(x), game(x), 1e-13)


@pytest.mark.parametrize("seed", range(6))
def test_the_gap_is_over_all_routes_and_discovery_closes_it(tangle, seed):
    network = tangle(seed)
    game = nf.games.routing(network, backend="numba")
    x, trips = np.zeros(game.size), network.classes[0].trips
    x[: game.n_routes] = trips.volume
    flow = np.bincount(
        np.concatenate(links := game.route_links()),
        np.repeat(trips.volume, list(map(len, links))),
        network.n_links,
    )
    cost = network.cost.time(flow)
    # Node 0 is a zone, so links into it end at a copy. SciPy reads a zero as no link.
    weights = np.full((8, 8), np.inf)
    np.minimum.at(weights, (network.tail, np.where(network.head, network.head, 7)), cost + 1e-300)
    distance = floyd_warshall(csgraph_from_dense(weights, null_value=np.inf))
    least = trips.volume @ distance[trips.origin, np.where(trips.destination, trips.destination, 7)]
    assert game.survey(x)["gap"] == pytest.approx(flow @ cost - least, abs=1e-9)
    game, remap = game.refine(x)
    np.testing.assert_allclose(np.bincount(game.space.group, remap.strategy), trips.volume)
    assert remap.fresh.any() == (flow @ cost - least > 1e-9)


def test_plain_jax_and_numba_agree_over_a_noisy_batch(busy_town):
    runs = [
        nf.play(
            nf.games.routing(busy_town, drop_unreachable=True, backend=backend),
            nf.Hedge(0.02),
            25,
            noise=0.3,
            runs=2,
        )
        for backend in ("jax", "numba")
    ]
    flows = [run.game.link_flows(run.x) for run in runs]
    np.testing.assert_allclose(*flows, rtol=1e-9, atol=1e-9)
    assert not np.allclose(*flows[0], rtol=1e-3)
    for name, values in runs[1].game.measures(runs[1].x).items():
        np.testing.assert_allclose(values, runs[0].measures[name][:, -1], rtol=1e-8)


def test_the_same_network_again_compiles_nothing(seven):
    traces = []
    evaluate = jax.jit(lambda game, x: traces.append(1) or game(x))
    network, x = nf.roads.read("seven-node"), seven.space.default_point()
    dearer = replace(network, cost=nf.roads.Polynomial(2 * network.cost.coefficients))
    first, again = evaluate(seven, x), evaluate(nf.games.routing(network, "all"), x)
    assert len(traces) == 1
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(evaluate(nf.games.routing(dearer, "all"), x), 2 * first)


@pytest.mark.parametrize("objective", ["user", "system"])
def test_solve_goes_to_assign_and_returns_route_flows(busy_town, objective):
    options = {"objective": objective, "drop_unreachable": True}
    solved = nf.solve(nf.games.routing(busy_town, populations=[1, 3], **options), tol=1e-10)
    game, expected = solved.game, nf.roads.assign(busy_town, 1e-10, **options)
    measures = game.survey(solved.x)
    assert solved.converged and measures["relative_gap"] < 2e-10
    assert measures["potential"] == pytest.approx(expected.objective, 1e-11)
    assert measures["total_travel_time"] == pytest.approx(expected.total_travel_time, 1e-11)
    np.testing.assert_allclose(game.class_flows(solved.x), expected.class_flows, atol=1e-6)
    by_population = np.bincount(game.population[game.space.group], solved.x)
    assert by_population[1] == pytest.approx(3 * by_population[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "social"}, '"user" or "system"'),
        ({"populations": 0}, "populations"),
        ({"populations": [1, -1]}, "positive proportions"),
        ({"discover_every": 0}, "discover_every"),
        ({"backend": "cuda"}, '"numba" or "jax"'),
        ({"changes": {5: "close it"}}, "Give a Scenario or a Network"),
        ({"changes": {0: None}}, "step of `changes`"),
        ({"changes": {5: None}, "routes": "all"}, "cannot be fixed"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        nf.games.routing(nf.roads.read("braess"), **options)


def test_bad_networks_are_named():
    braess = nf.roads.read("braess")
    cut = nf.roads.Scenario(close=["s-a", "s-b"])
    for network, changes, message in [
        ("braess", None, "nashflow.roads.read"),
        (replace(braess, classes=()), None, "has no trips"),
        (braess, {5: nf.roads.read("pigou")}, "begin with the same links"),
        (braess, {5: cut}, "s -> t"),
    ]:
        with pytest.raises(InputError, match=message):
            nf.games.routing(network, changes=changes)
