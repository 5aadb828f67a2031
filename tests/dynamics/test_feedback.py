"""What players see is unbiased where it should be, and enough to learn from."""

import jax
import numpy as np
import optax
import pytest

import nashflow as nf
from nashflow.dynamics.feedback._drivers import frequencies

STILL = nf.Optax(optax.set_to_zero())
RAGGED = nf.Simplices(np.array([0, 0, 0, 1, 1, 1, 3]), [2.0, 1, 0, 4], np.arange(7) != 3)
START = np.array([1.0, 0.6, 0.4, 0, 0.25, 0.75, 4])


def observed(game, feedback, start, steps=100_000):
    run = nf.play(game, STILL, steps, feedback=feedback, start=start, record="observed")
    return run.history["observed"]


def test_drivers_make_multinomial_flows():
    flows = observed(nf.Game.affine(np.eye(7), 0, RAGGED), nf.Drivers(4), START)
    mass = np.array([2, 2, 2, 1, 1, 1, 4])
    np.testing.assert_allclose(flows * 4 / mass, np.rint(flows * 4 / mass), atol=1e-12)
    np.testing.assert_allclose(flows.mean(0), START, atol=0.01)
    np.testing.assert_allclose(flows.var(0), START * (mass - START) / 4, atol=0.01)


@pytest.mark.parametrize("sizes", [[1, 2, 8, 9, 33], [5, 5, 5]])
def test_each_draw_inverts_its_simplexs_distribution(sizes):
    rng = np.random.default_rng(0)
    shares = [rng.dirichlet(np.full(size, 0.5)) for size in sizes] + [np.array([0, 0.5, 0, 0.5, 0])]
    draws, masses = rng.random((len(shares), 30)), rng.uniform(1, 3, len(shares))
    space = nf.Simplices.of_sizes([*sizes, 5], masses)
    flows = np.concatenate(shares) * masses[space.group]
    found = jax.jit(lambda x: frequencies(space, x, draws))(flows)
    counts = [
        np.histogram(u, np.append(0, p.cumsum()))[0] for u, p in zip(draws, shares, strict=True)
    ]
    np.testing.assert_allclose(found, np.concatenate(counts) / 30, atol=1e-12)


def test_play_with_drivers_can_be_differentiated(rps):
    def first(rate):
        return nf.play(rps, nf.Hedge(rate), 3, feedback=nf.Drivers(5)).x[0]

    np.testing.assert_allclose(jax.grad(first)(0.1), (first(0.1 + 1e-7) - first(0.1)) / 1e-7, 1e-4)


def test_importance_weights_are_unbiased_and_show_one_action():
    costs = np.arange(1.0, 8)
    seen = observed(nf.Game.affine(np.zeros((7, 7)), costs, RAGGED), nf.Bandit(), START)
    assert (np.count_nonzero(seen, axis=1) == 3).all()
    np.testing.assert_allclose(seen.mean(0), costs * RAGGED.active, rtol=0.03)


def test_one_point_estimates_are_unbiased_for_linear_costs_and_never_leave_the_set():
    sets = [nf.Ball(2), nf.Simplex(2), nf.Orthant(1), nf.Box(0, 2)]
    joint = nf.Product(sets)

    def cost(player):
        def pay(*strategies):
            x = nf.Game.join(None, strategies)
            return (player + 1.0) * strategies[player].ravel()[0] / joint.contains(x)

        return pay

    game = nf.Game.from_costs([cost(i) for i in range(4)], sets)
    seen = observed(game, nf.Bandit(0.9, decay=0), [0.6, 0.8, 1, 0, 0, 2])
    np.testing.assert_allclose(seen.mean(0), [1, 0, 1, -1, 3, 4], atol=0.06)


def test_bandits_learn_a_matrix_game_from_realised_payoffs(rps):
    run = nf.play(rps, nf.Hedge(), 200_000, feedback=nf.Bandit(drivers=1))
    assert rps.gap(run.average) < 0.1 < rps.gap(rps.space.default_point()) / 5


def test_bandits_learn_a_continuous_game():
    costs = [lambda x, y: (x - 0.8) ** 2 + 0.5 * x * y, lambda x, y: (y - 0.2) ** 2 - 0.5 * x * y]
    game = nf.Game.from_costs(costs, [nf.Box(0, 1)] * 2)
    run = nf.play(game, nf.OMoD(), 50_000, feedback=nf.Bandit())
    np.testing.assert_allclose(run.x, np.linalg.solve([[2, 0.5], [-0.5, 2]], [1.6, 0.4]), atol=0.06)


class Turned(nf.AbstractSet):
    """A turned copy of `base`, in three dimensions."""

    base: nf.AbstractSet
    axes: jax.Array
    shape, bounded = (3,), True

    @property
    def diameter(self):
        return self.base.diameter

    def project(self, x):
        return self.axes @ self.base.project(x @ self.axes)

    def default_point(self):
        return self.axes @ self.base.default_point()

    def minimize_linear(self, g):
        return self.axes @ self.base.minimize_linear(g @ self.axes)

    def sample(self, key):
        return self.axes @ self.base.sample(key)


@pytest.mark.parametrize(
    ("base", "players"), [(nf.Box(0, [1, 0.5]), 1), (nf.Ball(2), 2), (nf.Box(0, [1, 0.5, 2]), 1)]
)
def test_estimates_on_a_set_of_ones_own_are_unbiased_along_it_and_never_leave_it(base, players):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(3, base.size)))[0]
    own, slope = Turned(base, axes), rng.normal(size=3)

    def cost(i, x):
        return (x[i] @ slope + x.sum() - x[i].sum()) / own.contains(x[i])

    game = nf.Game.from_costs(cost, [own] * players)
    seen = observed(game, nf.Bandit(0.9, decay=0), None)
    np.testing.assert_allclose(seen.mean(0), np.tile(axes @ axes.T @ slope, players), atol=0.06)


def test_bandits_learn_on_a_set_without_interior():
    target = np.array([0.6, 0.3, 0.1])
    flat = Turned(nf.Simplex(3), np.eye(3))
    game = nf.Game.from_costs([lambda x: ((x - target) ** 2).sum()], [flat])
    run = nf.play(game, nf.OMoD(0.1, decay=0.6), 20_000, feedback=nf.Bandit())
    np.testing.assert_allclose(run.x, target, atol=0.03)
