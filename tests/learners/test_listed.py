"""A listed learner plays as it would by itself, on its player's set and losses."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nashflow as nf
from nashflow.core import Players


class Normalised(nf.AbstractLearner):
    """Steps of one length, which is a share of the set's diameter as the host sees it."""

    length: float = 0.1

    def prepare(self, setting):
        return Normalised(jnp.asarray(self.length * min(float(setting.space.diameter), 3)))

    def init(self, space, x):
        return x

    def strategy(self, space, state):
        return state

    def update(self, space, state, loss, t):
        along = space.tangent(loss)
        return space.project(state - self.length * along / (1e-9 + jnp.linalg.norm(along)))


CLIPPED = nf.Optax(optax.chain(optax.clip_by_global_norm(0.1), optax.sgd(1.0, momentum=0.5)))
ANY_SET = [
    nf.OMoD(),
    nf.Optimistic(),
    nf.DualAveraging(),
    nf.OMoD(nf.Horizon(2.0, 1.0)),
    nf.OMoD(lambda t: 0.1 / t),
    nf.OMoD(0.1),
    CLIPPED,
    Normalised(),
]
SETS = [
    nf.Box(0, 1),
    nf.Box(-3, 5, 2),
    nf.Orthant(2),
    nf.Ball(2),
    nf.Ball(2, 3.0),
    nf.Simplex(2, 2.0),
    nf.Simplex(3),
    nf.Simplices.of_sizes([1, 2]),
]


def random_game(sets, rng):
    """The players' losses are in units that differ by up to a million."""
    units = np.repeat(10.0 ** rng.integers(-3, 3, len(sets)), [s.size for s in sets])
    matrix, offset = rng.normal(size=(len(units),) * 2), rng.normal(size=len(units))
    return nf.Game.affine(units[:, None] * matrix, units * offset, sets)


def assert_as_alone(game, sets, learners, steps=6):
    run = nf.play(game, learners, steps, record="loss")
    losses = game.split(run.history["loss"])
    for own, learner, loss, x in zip(sets, learners, losses, game.split(run.x), strict=True):
        alone = nf.Live(own, learner, steps=steps)
        for row in np.reshape(loss, (steps, -1)):
            alone.tell(row)
        np.testing.assert_allclose(np.ravel(x), alone.ask(), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_random_players_learn_as_they_would_alone(seed):
    rng = np.random.default_rng(seed)
    sets = [SETS[k] for k in np.sort(rng.integers(len(SETS), size=6))]
    pair = rng.choice(len(ANY_SET), 2, replace=False)
    assert_as_alone(random_game(sets, rng), sets, [ANY_SET[k] for k in rng.choice(pair, 6)])


@pytest.mark.parametrize(
    ("learner", "sets"),
    [
        (nf.OMoD(), SETS[:5]),
        (nf.OMoD(nf.Horizon(2.0)), SETS[:2] + SETS[3:5]),
        (CLIPPED, SETS[5:]),
        (Normalised(), [nf.Box(0, 1), nf.Box(0, 2)]),
        (nf.OMoMD(link=jax.nn.softmax), [nf.Simplex(3)] * 2),
    ],
)
def test_equal_learners_share_nothing(learner, sets):
    assert_as_alone(random_game(sets, np.random.default_rng(0)), sets, [learner] * len(sets))


def test_one_players_units_do_not_change_anothers_play():
    costs = [lambda a, b, s: s * (a - 0.9) ** 2, lambda a, b, s: (b - 0.1) ** 2]
    for learners in ([nf.OMoD(), nf.OMoD()], nf.Mixed([nf.OMoD()], [0, 0])):
        games = [nf.Game.from_costs(costs, [nf.Box(0, 1)] * 2, parameters=s) for s in (1.0, 1e4)]
        np.testing.assert_allclose(*(nf.play(game, learners, 30).x for game in games))


def test_a_crowd_compiles_once_for_any_numbers(compilations):
    """The first adaptive step crosses 1 / sqrt(2) of a player's own interval."""
    rng = np.random.default_rng(0)
    for _ in range(2):
        compilations.clear()
        upper, rates = rng.uniform(1, 2, 3000), rng.uniform(0, 0.1, 1000)
        learners = [nf.OMoD() for _ in range(2000)] + [nf.OMoD(rate) for rate in rates]
        game = nf.Game.from_map(jnp.ones_like, nf.Box(0, upper))
        run = nf.play(game, learners, 1, start=upper, record="step_size")
        steps = np.r_[upper[:2000] / np.sqrt(2), rates]
        np.testing.assert_allclose(run.history["step_size"][0], steps)
        np.testing.assert_allclose(run.x, upper - steps)
    assert not compilations


@pytest.mark.parametrize(
    "space",
    [
        [nf.Box(0, 1), nf.Orthant(2), nf.Simplex(2), nf.Simplices.of_sizes([1, 2]), nf.Ball(2)],
        nf.Product(nf.Simplices.of_sizes([2, 3]), nf.Box(0, 1, 2)),
    ],
)
def test_a_game_and_learners_that_are_traced_play_the_same(space):
    size = nf.Product(space).size
    game = nf.Game.affine(np.eye(size), np.sin(np.arange(size)), space)
    learners = nf.Mixed([nf.OMoD(), CLIPPED], [0, 0, 1, 1, 0][-game.n_players :])
    traced = eqx.filter_jit(lambda game, learners: nf.play(game, learners, 5).x)
    np.testing.assert_allclose(traced(game, learners), nf.play(game, learners, 5).x, atol=1e-12)


def test_pairs_that_discover_routes_learn_as_they_would_in_one_learner():
    """Momentum treats each route by itself, so mapping it over pairs must change nothing."""
    game = nf.games.routing(nf.roads.examples.city(links=150), populations=2)

    def flows(elementwise):
        momentum = nf.Optax(optax.sgd(0.5, momentum=0.5), elementwise=elementwise)
        learners = nf.Mixed([momentum, nf.Hedge()], game.population)
        run = nf.play(game, learners, 35, noise=0.1, runs=2)
        assert run.game.n_routes > game.n_routes
        return run.game.link_flows(run.x)

    np.testing.assert_allclose(flows(False), flows(True), rtol=1e-7, atol=1e-7)


def test_players_who_share_a_set_cannot_learn_apart():
    class Shared(nf.Game):
        space: nf.AbstractSet

        def __call__(self, x):
            return x

    game = Shared(nf.Ball(2), players=Players.scalars(2))
    with pytest.raises(nf.InputError, match="share one set, a Ball"):
        nf.play(game, [nf.OMoD(0.1), nf.OMoD(0.2)], 1)


def test_the_regret_bound_is_that_of_each_players_own_planned_step():
    """With the best step for a width w and losses up to 1, regret is at most w sqrt(T)."""
    game = nf.Game.affine(np.zeros((2, 2)), [1.0, -1.0], nf.Box(0, [1, 5]))
    run = nf.play(game, [nf.OMoD(nf.Horizon(1.0))] * 2, 100)
    bounds = [nf.bound(run, "regret", player=i).values[-1] for i in range(2)]
    np.testing.assert_allclose(bounds, [10, 50])
