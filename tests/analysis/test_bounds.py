from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import nashflow as nf
from nashflow.analysis.runs._intervals import enclosure
from nashflow.analysis.runs._theorems import dsmd

RPS = nf.games.zero_sum([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])
REGRETS = "regret", "discounted_regret"


@cache
def random_game(seed):
    """Three pairs of unequal mass cross two layers of nodes, on all of their routes."""
    random, layers = np.random.default_rng(seed), [(0, 1), (2, 3), (4, 5), (6, 7)]
    ends = [(a, b) for i in range(3) for a in layers[i] for b in layers[i + 1]]
    links = pd.DataFrame(ends, columns=["from", "to"])
    links[["a0", "a1", "a2"]] = random.uniform(0, 1, (len(ends), 3)) * [[1, 1, 0.3]]
    demand = dict(zip([(0, 6), (1, 7), (2, 6)], random.uniform(0.3, 2, 3), strict=True))
    return nf.games.routing(nf.roads.read(links, demand), "all")


def unplayed(game, learner, **options):
    return nf.play(game, learner, 0, **options)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.0), (1, 0.2), (2, 3.0)])
def test_runs_on_random_networks_stay_under_their_bounds(seed, noise):
    game = random_game(seed)
    rates, decays = np.random.default_rng(seed).uniform(0.1, 0.9, (2, 3))
    geometries = np.roll(["euclidean", "smoothed", "euclidean"], seed).tolist()
    learners = list(map(nf.DSMD, geometries, rates, decays, strict=True))
    record = *REGRETS, "x", "average"
    run = nf.play(game, learners, 3000, noise=noise, runs=30, record=record, at="log")
    best = nf.solve(game)
    cases = [(name, {"player": player}) for name in REGRETS for player in (None, 0, 1, 2)]
    cases += [("excess_potential", {"average": average}) for average in (False, True)]
    for name, options in cases:
        against = {} if name in REGRETS else {"against": best}
        found, limit = nf.measure(run, name, **options, **against), nf.bound(run, name, **options)
        assert limit.finite and (found.mean <= limit.values).all(), (name, options)
        assert ("expected" in limit.statement) == (noise > 0) and " if " not in limit.statement


def test_the_constants_cover_what_is_observed():
    game, keys = random_game(2), jax.random.split(jax.random.key(0), 2000)
    space, noise = game.space, np.random.default_rng(0).normal(size=(2000, game.noise_size))
    corners = jax.vmap(lambda key: space.minimize_linear(space.sample(key)))(keys)
    true, seen = jax.vmap(game)(corners), jax.vmap(game.observe)(corners, 30 * noise)
    np.testing.assert_allclose(game.loss_range(), [true.min(0), true.max(0)], rtol=0.6)
    for geometry in nf.Euclidean(), nf.SmoothedEntropy():
        constants = nf.bound(unplayed(game, nf.DSMD(geometry, 1.0), noise=30), "regret").constants
        norms = jax.vmap(lambda loss, g=geometry: g.dual_norm(space, loss))
        assert (norms(true).max(0) <= constants.loss).all()
        assert ((norms(seen) ** 2).mean(0) <= constants.second_moment).all()


def test_the_potential_never_rises_along_the_replicator():
    game = random_game(0)
    path = nf.replicator(game, 50.0, start=game.space.sample(jax.random.key(1)))
    potential = jax.vmap(game.potential)(path.x)
    assert np.diff(potential).max() < 1e-9 and potential[-1] < potential[0] - 0.01


def test_the_dsmd_formula():
    t = np.array([100])
    assert dsmd(t, 1, 0.1, 1, 1) + dsmd(t, 0.5, 0.5, 1, 1) == pytest.approx(3.81378064216)


def test_constants_and_bounds_by_hand():
    """Two units on links of cost 1 and w: costs lie in [0, 2], so L = 1 in the maximum norm."""
    game = nf.games.routing(nf.roads.read("pigou", demand_scale=2), "all")
    run = unplayed(game, nf.DSMD(nf.SmoothedEntropy(0.25), 0.3, 0.4), noise=0.5)
    t = np.array([1, 7, 200_000])
    d, modulus, g, luck = 2 * np.log(9), 1 / 2.5, (1 + 0.5) ** 2, 2 * 0.5 * np.sqrt(2)
    found = nf.bound(run, "regret", rounds=t)
    np.testing.assert_allclose(np.ravel(found.constants), [d, d, modulus, 1, g, luck])
    every = np.arange(1, t[-1] + 1)
    steps = 0.3 * every**-0.4
    regret = g / (2 * modulus) * steps.cumsum() + d / steps + luck * np.sqrt(every)
    np.testing.assert_allclose(found.values, regret[t - 1])
    terms = d / (every * steps) + g * steps / (2 * modulus * 0.6)
    potential = (1 + np.cumsum(1 / every)) * terms
    np.testing.assert_allclose(nf.bound(run, "excess_potential", rounds=t).values, potential[t - 1])


def test_hedges_bound_is_nearly_met_from_a_poor_start():
    game, start = nf.Game.affine(np.zeros((2, 2)), [0.0, 1.0], nf.Simplex(2)), [1e-6, 1 - 1e-6]
    run = nf.play(game, nf.Hedge(0.01), 2000, start=start, record=REGRETS, at=2000)
    assert nf.bound(run, "regret").values == pytest.approx(100 * np.log(1e6) + 2000 * 0.01 / 8)
    for name in REGRETS:
        assert 0.99 < nf.measure(run, name).values / nf.bound(run, name).values <= 1


@pytest.mark.parametrize(
    ("learner", "name", "options"),
    [
        (nf.Hedge(1.0, decay=0.5), "discounted_regret", {}),
        (nf.DualAveraging(1.0, decay=0.5), "regret", {}),
        (nf.OMoD(lambda t: 1 / jnp.sqrt(t + 3)), "regret", {"feedback": nf.Drivers(2), "runs": 20}),
        (nf.Hedge(nf.Horizon(3.0)), "regret", {}),
    ],
)
def test_other_finite_bounds_hold_in_a_cycling_game(learner, name, options):
    run = nf.play(RPS, learner, 3000, record=name, at="log", **options)
    found, limit = nf.measure(run, name).mean, nf.bound(run, name).values
    assert (found <= limit).all() and found[-1] > limit[-1] / 100


def test_players_on_unlike_sets_have_their_own_constants():
    game = nf.Game.from_costs(
        [lambda p, y: y * p[0], lambda p, y: jnp.exp(y) - p[1] * y], [nf.Simplex(2), nf.Box(0, 2)]
    )
    found = nf.bound(unplayed(game, [nf.Hedge(0.1), nf.OMoD(0.1)]), "regret")
    np.testing.assert_allclose(found.constants.first_divergence, [np.log(2), 2])
    np.testing.assert_allclose(found.constants.loss, [1, np.exp(2)])


SORTED = nf.Game.from_map(jnp.sort, nf.Box(0, 1, 2))
CONCAVE = nf.games.cournot(10, 1, [1, 2], other_costs=lambda x: -3 * x**2, capacities=1)
DECAYING = nf.OMoD(1.0, decay=0.5)


@pytest.mark.parametrize(
    ("game", "learner", "name", "options", "reason"),
    [
        (RPS, nf.Hedge(1.0, decay=0.5), "regret", {}, "divergences are unbounded"),
        (RPS, nf.Hedge(0.1), "regret", {"start": [1, 0, 0] * 2}, "starts with no share"),
        (RPS, nf.Hedge(), "regret", {}, "adapts its own"),
        (RPS, nf.Optimistic(0.1), "regret", {}, "not Optimistic"),
        (RPS, nf.OMoD(lambda t: 0.1 * t), "regret", {}, "never grows"),
        (RPS, nf.Hedge(0.1), "regret", {"feedback": nf.Bandit()}, "bandit"),
        (RPS, DECAYING, "excess_potential", {}, "no potential"),
        (CONCAVE, DECAYING, "excess_potential", {}, "not convex"),
        (CONCAVE, nf.OMoD(0.1), "excess_potential", {}, "0 < decay < 1"),
        (nf.games.cournot(10, 1, [1, 2]), DECAYING, "regret", {}, "set is unbounded"),
        (nf.Game.from_map(lambda x: -1 / x, nf.Box(0, 1, 2)), DECAYING, "regret", {}, "losses"),
        (SORTED, DECAYING, "regret", {}, "`sort`"),
    ],
)
def test_where_there_is_no_bound_it_says_why(game, learner, name, options, reason):
    found = nf.bound(unplayed(game, learner, **options), name, rounds=[5, 10])
    assert not found.finite and np.isinf(found.values).all()
    assert found.statement.startswith("No finite bound") and reason in found.statement


def test_a_given_loss_bound_serves_where_none_is_found():
    found = nf.bound(unplayed(SORTED, nf.OMoD(0.1)), "regret", rounds=100, loss_bound=1)
    assert found.values == pytest.approx(2 / 2 * 0.1 * 100 + 1 / 0.1)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gap", {}, "Choose from regret"),
        ("regret", {"rounds": [0.5]}, "whole numbers from 1"),
        ("regret", {"rounds": 1e12}, "the limit is"),
        ("regret", {"loss_bound": -1}, "`loss_bound` is -1"),
        ("excess_potential", {"player": 0}, "`player` goes with"),
    ],
)
def test_bad_requests_are_explained(name, options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.bound(unplayed(RPS, nf.Hedge(0.1)), name, **options)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[::-1] * x - x.sum() ** 2 + jnp.abs(x) ** 1.5,
        lambda x: jnp.where(x > 0, jnp.sin(3 * x), -jnp.cos(x) / (4 + x)),
        lambda x: jnp.array([[1.0, -2], [3, -1]]) @ jnp.tanh(x) * (x @ x),
        jax.grad(lambda x: jnp.log1p(jnp.exp(-x)).sum() + jax.nn.relu(x[0] - x[1]) ** 3),
        lambda x: (x + 4) ** -2 - jnp.maximum(x, 0.2) / jnp.sqrt(x + 4),
    ],
)
def test_interval_arithmetic_encloses_every_value(function):
    random = np.random.default_rng(0)
    boxes = np.sort(random.uniform(-3, 3, (50, 2, 2)), axis=1)
    points = random.uniform(boxes[:, :1], boxes[:, 1:], (50, 200, 2))
    low, high = jax.jit(jax.vmap(lambda box: enclosure(function, *box)))(boxes)
    values = jax.jit(jax.vmap(jax.vmap(function)))(points)
    assert np.isfinite([low, high]).all()
    assert (low <= values.min(1) + 1e-12).all() and (values.max(1) <= high + 1e-12).all()


@pytest.mark.parametrize("function", [lambda x: 1 / x, lambda x: x**-2, lambda x: x**-1, jnp.log])
def test_a_pole_inside_the_box_gives_no_finite_range(function):
    assert not np.isfinite(enclosure(function, -jnp.ones(1), jnp.ones(1))).all()
