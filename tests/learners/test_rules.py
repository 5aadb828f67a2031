"""Each update rule against values worked out elsewhere."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

import nashflow as nf

SHANNON = nf.Bregman(lambda x: x * jnp.log(x), lambda y: jnp.exp(y - 1))
HEDGED = (0.405248553962, 0.368693509174, 0.226057936864)
SMOOTHED = (0.476504889168, 0.366223854339, 0.157271256493)
RPS = np.array([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])


def told(space, learner, losses, **options):
    live = nf.Live(space, learner, **options)
    for loss in losses:
        live.tell(loss)
    return live.ask()


def loss_of_round(t, x, losses, space):
    return nf.Game.affine(jnp.zeros((space.size,) * 2), losses[t - 1], space)


def against(losses, space):
    """Online linear optimisation against the rows of `losses`."""
    return nf.Online(jax.tree_util.Partial(loss_of_round, losses=jnp.asarray(losses), space=space))


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        (nf.Hedge(0.5), HEDGED),
        (nf.OMoMD(0.5), HEDGED),
        (nf.DualAveraging(0.5), HEDGED),
        (nf.DSMD(SHANNON, 0.5), HEDGED),
        (nf.AREP(0.5, perturbation=nf.AREP.hedge), HEDGED),
        (nf.DSMD(nf.SmoothedEntropy(0.1), 0.5), SMOOTHED),
        (nf.OMoD(0.5), (0.7, 0.3, 0)),
        (nf.Optax(optax.sgd(0.5)), (0.7, 0.3, 0)),
        (nf.AREP(0.5), (0.38, 0.42, 0.2)),
        (nf.RegretMatching(), (1.8 / 2.6, 0.8 / 2.6, 0)),
    ],
)
def test_one_step(learner, expected):
    after = told(nf.Simplex(3), learner, [[1, 2, 4]], start=[0.2, 0.3, 0.5])
    np.testing.assert_allclose(after, expected, atol=1e-11)


def test_a_replicator_step_that_would_leave_the_simplex_is_cut_short():
    after = told(nf.Simplex(3), nf.AREP(1.0), [[1, 2, 4]], start=[0.2, 0.3, 0.5])
    np.testing.assert_allclose(after, [0.2, 0.3, 0.5] + 0.999 / 1.2 * np.array([0.36, 0.24, -0.6]))


def test_any_perturbation_is_kept_on_the_simplex():
    learner = nf.AREP(1.0, perturbation=lambda at: 50 * jnp.sin(at.t * jnp.arange(1, 7)))
    x = nf.play(nf.games.zero_sum(RPS), learner, 300, record="x").history["x"]
    assert x.min() >= 0
    np.testing.assert_allclose(x.reshape(-1, 3).sum(1), 1)


@given(st.integers(0, 2**32 - 1))
def test_a_smoothed_step_minimises_its_objective(seed):
    rng = np.random.default_rng(seed)
    x, loss = 2 * rng.dirichlet(np.ones(5)), 3 * rng.normal(size=5)

    def objective(u):
        return loss @ u + (u + 0.1) @ np.log((u + 0.1) / (x + 0.1))

    mass = {"type": "eq", "fun": lambda u: u.sum() - 2}
    best = minimize(objective, x, bounds=[(0, 2)] * 5, constraints=mass, tol=1e-13).x
    after = told(nf.Simplex(5, 2.0), nf.DSMD("smoothed", 1.0), [loss], start=x)
    np.testing.assert_allclose(after, best, atol=1e-5)


def test_lazy_projection_remembers_what_greedy_projection_forgets():
    losses = [[-3.0], [1.0]]
    assert told(nf.Box(-1, 1), nf.OMoD(1.0), losses) == 0
    assert told(nf.Box(-1, 1), nf.OMoMD(1.0), losses) == 1


def test_a_link_of_ones_own_sees_the_sum_of_steps_times_losses():
    after = told(nf.Box(-1, 1), nf.OMoMD(lambda t: 1 / t, link=jnp.tanh), [[0.5], [-3.0]])
    np.testing.assert_allclose(after, np.tanh(-0.5 + 1.5))


def test_dual_averaging_weighs_all_losses_by_the_latest_step():
    losses = np.random.default_rng(0).normal(size=(9, 3))
    after = told(nf.Simplex(3), nf.DualAveraging(0.6, decay=0.5), losses)
    np.testing.assert_allclose(after, softmax(-0.2 * losses.sum(0)))


def test_the_default_hedge_has_no_regret_where_a_decaying_step_has_much():
    game = against(np.repeat([[1.0, 0], [0, 1]], [1000, 2000], axis=0), nf.Simplex(2))

    def regret(learner):
        return nf.play(game, learner, 3000, record="regret", at=3000).history["regret"].item()

    assert regret(nf.Hedge(1.0, decay=0.5)) == pytest.approx(1001.2, abs=0.05)
    assert regret(nf.DualAveraging(1.0, decay=0.5)) < 92
    assert regret(nf.Hedge()) < 92


@given(st.integers(0, 2**32 - 1))
def test_a_horizon_step_meets_its_regret_bound(seed):
    rng = np.random.default_rng(seed)
    losses = rng.normal(size=(400, 2)) + rng.normal(size=2)
    bound = np.sqrt((losses**2).sum(1).mean())
    learner = nf.OMoD(nf.Horizon(bound, radius=3.0))
    run = nf.play(against(losses, nf.Ball(2, 3.0)), learner, 400, record=("regret", "step_size"))
    np.testing.assert_allclose(run.history["step_size"], 3 / (bound * 20))
    assert run.history["regret"][-1] <= 3 * bound * 20


@pytest.mark.parametrize("learner", [nf.Hedge(), nf.OMoD()])
def test_default_steps_are_no_regret_on_a_zero_sum_game(learner):
    run = nf.play(nf.games.zero_sum(RPS), learner, 100_000, record="regret", at=[1000, 100_000])
    early, late = run.history["regret"].sum(1)
    assert late / early < 15
    np.testing.assert_allclose(run.average, np.tile([3, 2, 1], 2) / 6, atol=0.005)


def test_on_the_affine_gan_descent_spirals_out_and_looking_ahead_converges():
    p, q = np.array([1.0, -2.0]), np.array([1.0, 0.5])
    game = nf.games.affine_gan([p], [q])

    def distance(learner, steps):
        generator, critic = game.split(nf.play(game, learner, steps).x)
        return np.hypot(np.linalg.norm(generator @ q - p) / np.linalg.norm(q), np.hypot(*critic))

    assert distance(nf.OMoD(0.1), 100) == pytest.approx(3.72204474715, abs=1e-9)
    for learner in (nf.Optimistic(), nf.Extragradient(), nf.Optimistic(0.3), nf.Extragradient(0.5)):
        assert distance(learner, 20_000) < 1e-9


@pytest.mark.parametrize("far", [1e-4, 1e6])
def test_the_default_step_finds_the_scale_of_an_unbounded_set(far):
    game = nf.Game.affine([[1.0, 0.5], [-0.5, 1.0]], [-1.5 * far, -0.5 * far])
    np.testing.assert_allclose(nf.play(game, nf.OMoD(), 2000).x, far, rtol=1e-6)


class Quadratic(nf.Game):
    """The gradient of a badly conditioned potential."""

    space: nf.Simplices
    matrix: jax.Array

    def __call__(self, x):
        return self.matrix @ x

    def potential(self, x):
        return x @ self.matrix @ x / 2


@pytest.mark.parametrize("learner", [nf.Hedge(), nf.OMoD(), nf.AcceleratedHedge()])
@pytest.mark.parametrize(("mass", "cost"), [(1, 1), (1e4, 1e-6), (1e-3, 1e6)])
def test_default_steps_are_fast_in_a_potential_game_in_any_units(learner, mass, cost):
    links = np.random.default_rng(0).random((30, 20)) < 0.3
    space = nf.Simplices.of_sizes([4] * 5, mass * np.array([1, 2, 5, 0.5, 3]))
    game = Quadratic(space, jnp.asarray(cost / mass * links.T @ links))
    x = nf.play(game, learner, 1000).x
    assert space.contains(x)
    assert game.gap(x) / (x @ game(x)) < 1e-6


def test_the_fast_step_is_not_used_under_noise():
    game = Quadratic(nf.Simplices.of_sizes([4]), jnp.diag(jnp.arange(1.0, 5.0)))
    options = {"noise": 0.5, "runs": 20, "record": "gap", "at": [100, 10_000]}
    early, late = nf.play(game, nf.Hedge(), 10_000, **options).history["gap"].mean(0)
    assert late < early / 2


@pytest.mark.parametrize(
    "learners",
    [
        [nf.Hedge(0.3), nf.Hedge(0.5, decay=0.5)],
        [nf.RegretMatching(), nf.Optimistic(geometry="euclidean")],
    ],
)
def test_mixed_learners_play_as_they_would_apart(learners):
    game = nf.games.zero_sum(RPS)
    run = nf.play(game, learners, 20, record="loss")
    for player, learner in enumerate(learners):
        alone = told(nf.Simplex(3), learner, game.split(run.history["loss"])[player])
        np.testing.assert_allclose(game.split(run.x)[player], alone, atol=1e-12)


def test_learners_mix_across_unlike_sets():
    game = nf.Game.affine(np.eye(5), [0.0, 0.2, -3, -0.5, 1], [nf.Simplex(2), *[nf.Box(0, 1)] * 3])
    learners = nf.Mixed([nf.Hedge(0.5), nf.OMoD(0.3), nf.Optimistic(0.2)], [0, 1, 2, 1])
    np.testing.assert_allclose(nf.play(game, learners, 500).x, [0.6, 0.4, 1, 0.5, 0], atol=1e-9)


def test_a_crowd_with_a_learner_each_costs_one_learner_of_each_kind():
    rates = np.linspace(0.1, 0.9, 2000)
    learners = [nf.OMoD(rate) for rate in rates] + [nf.Optimistic(0.25) for _ in range(1000)]
    game = nf.Game.from_map(jnp.ones_like, nf.Reals(3000))
    np.testing.assert_allclose(nf.play(game, learners, 1).x, -np.r_[rates, [0.5] * 1000])
