"""The paper's lemmas and theorems on random monotone games, and the regrets against NumPy."""

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import nashflow as nf

SIZE, ROUNDS, BOX = 3, 40, nf.Box(-1, 1, 3)
seeds = st.integers(0, 2**32)


def monotone_matrix(random):
    root, skew = random.normal(size=(2, SIZE, SIZE))
    root[:, random.integers(SIZE + 1) :] = 0
    return root @ root.T + skew - skew.T


def curved_map(x, parameters):
    """A monotone affine map, a convex function's gradient, and the A.4 map's varying curl."""
    matrix, offset, mixing = parameters
    whirl = nf.games.nonconvex_loss()((x[:2] + 1) / 2)
    return matrix @ x + offset + mixing @ jnp.tanh(x @ mixing) + jnp.append(whirl, 0)


def curved(random):
    parameters = monotone_matrix(random), random.normal(size=SIZE), random.normal(size=(SIZE, 2))
    return nf.Game.from_map(curved_map, BOX, parameters=parameters)


def affine(random):
    return nf.Game.affine(monotone_matrix(random), random.normal(size=SIZE), BOX)


def online(make, seed, learner=None, **options):
    random = np.random.default_rng(seed)
    games, order = [make(random) for _ in range(3)], random.integers(3, size=ROUNDS)
    run = nf.play(nf.Online(games, order), learner or nf.OMoD(0.1), record="x", **options)
    return run, [games[k] for k in order], random.uniform(-1, 1, SIZE)


@given(seeds)
def test_lemma_1(seed):
    random = np.random.default_rng(seed)
    game, (a, b) = curved(random), random.uniform(-1, 1, (2, SIZE))
    assert game(a) @ (b - a) <= nf.path_integral(game, a, b) <= game(b) @ (b - a)


def rescaled_map(x, parameters):
    return curved_map(x, parameters) * jnp.exp(2 * jnp.sin(5 * x.sum()))


@given(seeds)
def test_lemma_2(seed):
    """A positive multiple of a monotone map is pseudo-monotone."""
    random = np.random.default_rng(seed)
    game = nf.Game.from_map(rescaled_map, BOX, parameters=curved(random).parameters)
    x, d = random.uniform(-0.5, 0.5, (2, SIZE))
    assert nf.path_integral(game, x, x + d * np.sign(game(x) @ d)) >= 0


@given(seeds)
def test_theorem_2(seed):
    random = np.random.default_rng(seed)
    game, (o, x, y), t = affine(random), random.uniform(-1, 1, (3, SIZE)), random.uniform()
    losses = [nf.path_integral(game, o, z) for z in (x, y, t * x + (1 - t) * y)]
    assert losses[2] <= t * losses[0] + (1 - t) * losses[1] + 1e-12


@given(seeds)
def test_theorem_4(seed):
    random = np.random.default_rng(seed)
    game, x = curved(random), random.uniform(-1, 1, SIZE)
    assert nf.path_integral(game, nf.solve(game).x, x) >= -1e-8
    downhill = game.space.project(x - 1e-3 * game(x))
    assert nf.path_integral(game, x, downhill) < 0


@pytest.mark.parametrize(
    ("make", "learner"),
    [(affine, nf.OMoMD), (affine, nf.OMoD), (curved, lambda step: nf.OMoD(step, decay=0.5))],
)
@settings(max_examples=12)
@given(seed=seeds, step=st.floats(0.01, 2))
def test_theorem_5_and_the_curl_bound(make, learner, seed, step):
    run, _, u = online(make, seed, learner(step))
    found, bounds = nf.regret(run, u), nf.curl_bounds(run, u)
    assert (found.one_step <= found.linear + 1e-9).all()
    assert (found.linear <= nf.regret_bound(run, u) + 1e-9).all()
    assert (np.abs(found.two_step - found.one_step) <= bounds.tight + 1e-9).all()
    assert (bounds.tight <= bounds.stokes).all() and bounds.exact == (make is affine)


def test_hedge_s_bound_is_the_textbook_one():
    losses = np.random.default_rng(0).choice([-1.0, 1.0], ROUNDS)
    games = [nf.Game.affine(np.zeros((2, 2)), [z, -z], nf.Simplex(2)) for z in losses]
    run = nf.play(nf.Online(games), nf.Hedge(0.2), record="x")
    assert_allclose(nf.regret_bound(run, [1, 0])[-1], np.log(2) / 0.2 + 0.1 * ROUNDS)


def test_regrets_match_the_formulas():
    run, games, u = online(affine, 0)
    x = np.asarray(run.history["x"])
    rounds = list(zip(games, x, np.vstack([x[:1], x[:-1]]), strict=True))
    one = np.cumsum([g((u + x) / 2) @ (x - u) for g, x, _ in rounds])
    curl = np.cumsum([(u - o) @ (g.matrix - g.matrix.T) @ (x - o) / 2 for g, x, o in rounds])
    found = nf.regret(run, u)
    assert_allclose([found.one_step, found.two_step], [one, one + curl], atol=1e-12)
    assert_allclose(found.linear, np.cumsum([g(x) @ (x - u) for g, x, _ in rounds]), atol=1e-12)


def test_rounds_that_share_a_game_keep_their_own_regrets():
    random = np.random.default_rng(5)
    games, order = [affine(random) for _ in range(4)], random.choice([0, 1, 3], 203)
    run = nf.play(nf.Online(games, order), nf.OMoD(0.1), noise=1, record="x")
    x, u = run.history["x"], random.uniform(-1, 1, SIZE)
    matrices, offsets = (np.array([games[k].affine_form[i] for k in order]) for i in (0, 1))
    middle = np.einsum("tij,tj->ti", matrices, (x + u) / 2) + offsets
    assert_allclose(nf.regret(run, u).one_step, np.vecdot(middle, x - u).cumsum(), atol=1e-11)
    alone = (
        np.einsum("tij,tj->ti", matrices, x) + offsets - matrices.diagonal(0, 1, 2) * (x - u) / 2
    )
    assert_allclose(nf.player_regret(run, u).regret, (alone * (x - u)).cumsum(0), atol=1e-11)


@pytest.mark.parametrize("make", [affine, curved])
def test_the_best_fixed_strategy_agrees_with_scipy(make):
    run, _, start = online(make, 1)
    best = nf.regret(run)
    search = minimize(lambda u: -nf.regret(run, u).two_step[-1], start, bounds=[(-1, 1)] * SIZE)
    assert_allclose(best.comparator, search.x, atol=1e-4)
    assert best.two_step[-1] >= -search.fun - 1e-9
    assert best.exact == (make is affine)


def test_the_best_fixed_strategy_for_absolute_losses_is_the_median():
    targets = np.random.default_rng(0).normal(size=21)

    def loss(t, x):
        target = jnp.asarray(targets)[t - 1]
        return nf.Game.from_costs([lambda x: jnp.abs(x - target)], [nf.Reals()])

    run = nf.play(nf.Online(loss), nf.OMoD(0.1), 21, record="x")
    found, plays = nf.regret(run), run.history["x"][:, 0]
    assert_allclose(found.comparator, np.median(targets), atol=1e-6)
    expected = np.abs(plays - targets).sum() - np.abs(np.median(targets) - targets).sum()
    assert_allclose([found.one_step[-1], found.two_step[-1]], expected, atol=1e-6)


def test_each_player_s_regret_in_a_matrix_game():
    matrix = np.array([[2, -1, 0], [-1, 1, 3.0]])
    run = nf.play(nf.games.zero_sum(matrix), nf.Hedge(0.3), ROUNDS, record="x")
    rows, columns = np.split(np.asarray(run.history["x"]), [2], axis=1)
    paid = np.sum(rows @ matrix * columns)
    expected = paid - (matrix @ columns.sum(0)).min(), (rows.sum(0) @ matrix).max() - paid
    found = nf.player_regret(run)
    assert found.exact
    assert_allclose(found.regret[-1], expected, atol=1e-7)


def test_each_player_s_regret_in_changing_affine_games():
    run, games, _ = online(affine, 2)
    own = np.array([np.diag(g.matrix) for g in games])
    x = np.asarray(run.history["x"])
    others = np.array([g(x) for g, x in zip(games, x, strict=True)]) - own * x
    u = np.clip(-others.sum(0) / own.sum(0), -1, 1)
    expected = np.cumsum(own * (x**2 - u**2) / 2 + others * (x - u), axis=0)
    assert_allclose(nf.player_regret(run).regret, expected, atol=1e-6)


def test_dynamic_regret_follows_each_round_s_equilibrium():
    run, games, _ = online(curved, 3)
    found = nf.dynamic_regret(run)
    assert max(g.residual(u) for g, u in zip(games, found.comparator, strict=True)) < 1e-8
    assert (np.diff(found.one_step) >= 0).all() and found.one_step[-1] > 1


def test_dynamic_regret_under_a_rule_of_time():
    drifting = nf.Online(lambda t, x: nf.Game.affine(jnp.eye(1), -jnp.sin(t / 5)[None]))
    run = nf.play(drifting, nf.OMoD(0.5), ROUNDS, record="x")
    misses = run.history["x"][:, 0] - np.sin(run.history["step"] / 5)
    assert_allclose(nf.dynamic_regret(run).one_step, np.cumsum(misses**2 / 2), atol=1e-7)


def shrinking(x, parameters):
    unit, root = parameters
    return unit * (jnp.exp(x - root) - 1)


@pytest.mark.parametrize(("unit", "root"), [(1.0, 0.0), (1e20, 0.7), (1e-20, 0.0)])
def test_regret_of_play_that_converges_until_the_map_is_mere_rounding(unit, root):
    game = nf.Game.from_map(shrinking, nf.Box(-1, 1, 2), parameters=(unit, root))
    run = nf.play(game, nf.OMoD(0.3 / unit), 150, start=[0.9, -0.4], record="x")
    away = np.asarray(run.history["x"]) - root
    assert_allclose(nf.regret(run).one_step[-1], unit * np.sum(np.expm1(away) - away))


def test_an_undefined_derivative_gives_no_finite_curl_bound():
    game = nf.Game.from_map(lambda x: jnp.sqrt(x[::-1]), nf.Box(0, 1, 2))
    assert nf.circulation(game, [0, 0], [1, 0], [0, 1])[1][:2] == (np.inf, np.inf)


def test_a_batch_equals_its_runs():
    batch, _, u = online(affine, 4, noise=0.5, runs=2)
    found, alone = nf.regret(batch, u), nf.regret(online(affine, 4, noise=0.5)[0], u)
    assert_allclose(found.two_step[0], alone.two_step)
    assert found.two_step[1, -1] != alone.two_step[-1]
    with pytest.raises(nf.InputError, match='Record "observed"'):
        nf.regret_bound(batch, u)


def test_bad_input():
    run, games, u = online(affine, 0)
    for call, message in [
        (lambda: nf.regret(games[0]), "Give the result of `play`"),
        (lambda: nf.regret(online(affine, 0, at=2)[0]), 'record="x" and at=1'),
        (lambda: nf.regret(run, [0, 0, 7]), "`comparator` is outside the set of player 2"),
        (lambda: nf.regret(run, np.full((ROUNDS, SIZE), 2)), r"`comparator\[0\]` is outside"),
        (lambda: nf.regret(run, np.zeros((2, SIZE))), "one for each round"),
        (lambda: nf.regret(run, u, reference="last"), "`reference` is 'last'"),
        (lambda: nf.regret_bound(online(affine, 0, nf.OMoD())[0], u), "does not cover"),
    ]:
        with pytest.raises(nf.InputError, match=message):
            call()


def test_a_loss_without_a_minimum_is_reported():
    run = nf.play(nf.Game.affine(np.zeros((1, 1)), 1), nf.OMoD(0.1), ROUNDS, record="x")
    with pytest.raises(nf.NotConverged, match="pass a `comparator`"):
        nf.regret(run)
