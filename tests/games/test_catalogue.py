"""Expected values are closed forms, or were computed outside this library."""

import itertools

import jax
import jax.numpy as jnp
import nashpy
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf

games = nf.games


def close(actual, expected, tol=1e-9):
    assert_allclose(actual, expected, rtol=0, atol=tol)


@jax.jit
def own_gradients(game, x):
    return jax.jacfwd(game.costs)(x)[game.owner, jnp.arange(game.size)], game(x)


@pytest.mark.parametrize(
    "make",
    [
        lambda: games.zero_sum([[1, 2, 0], [-1, 0, 3]]),
        lambda: games.normal_form(np.arange(72.0).reshape(3, 2, 3, 4) % 7),
        lambda: games.cournot(9, 2, [1, 2], quadratic_costs=[1, 0], other_costs=jnp.exp),
        lambda: games.affine_gan([[1, 2], [3, 0]], [[1, 0, 2]], regularization=0.3),
        lambda: games.gtd2(games.baird()),
        lambda: games.resource_allocation([1, 2, 3], 1.5),
        games.random_mln,
    ],
)
def test_the_map_is_each_cost_s_own_gradient(make):
    game = make()
    close(*own_gradients(game, np.random.default_rng(0).uniform(size=game.size)))


@pytest.mark.parametrize(
    ("letter", "integral", "equilibria"),
    [
        ("a", 0.574503808859, [(0, 0), (2 * np.pi, 0)]),
        ("b", 2.31341316401, [(0, 0)]),
        ("c", 1.25, [(0, 0)]),
        ("d", -0.268064427996, [(1, 1)]),
        ("e", 1, []),
        ("f", 2.86337409829, [(-0.689398350065,) * 2, (-1 + 0.75**0.5, -1 - 0.75**0.5)]),
        ("g", 1.5, [(0, -0.5)]),
        ("h", -0.268064427996, [(1, 1)]),
        ("i", 1.5, [(0, -0.5)]),
    ],
)
def test_the_nine_games(letter, integral, equilibria):
    game = games.venn_game(letter)
    close(nf.path_integral(game, [0.25, 0.5], [1, 0.75]), integral)
    for x in equilibria:
        close(game.residual(np.array(x, float)), 0)


def test_the_loss_of_appendix_4_is_not_quasi_convex():
    game, points = games.nonconvex_loss(), [(0, 0.8), (0.25, 0.625), (0.5, 0.45)]
    losses = [nf.path_integral(game, [0, 0], x) for x in points]
    close(losses, [0.170666666667, 0.184244791667, 0.173291666667])
    around, bounds = nf.circulation(game, [0, 0], [1, 0], [0, 1])
    close([around, bounds.tight], [-1, 3])
    # |J| and |F| are largest at (1, 0), and every second derivative is constant.
    beta = gamma = np.linalg.norm([[2, 2], [-4, 2]], 2)
    close(bounds.stokes, np.sqrt(8 * (beta**2 + np.sqrt(5) * gamma)) / 2, 1e-6)


def test_equation_9():
    game, o, x = games.venn_game("g"), [0.25, 0.5], [1, 0.75]
    split = nf.welfare_split(game, x, o)
    close([nf.welfare(game, o), split.welfare, split.auto_welfare], [2.625, -0.875, 1.125])
    close(split.others, [-(0.75**2 - 0.5**2), -(1 + 1 - 0.25**2 - 0.25)])
    close(nf.auto_welfare(game, x, o), split.welfare - split.others.sum())


def test_cournot():
    game = games.cournot(intercept=10, slope=1, marginal_costs=[1, 2, 3])
    close(nf.solve(game, 1e-12).x, [3, 2, 1])
    x, y = np.array([3, 2, 1.0]), np.array([1, 1, 2.0])
    close(game.costs(x), [-9, -4, -1])
    close(game.deviation_costs(y, x), [-5, -3, 0])
    close(game.potential(y) - game.potential(x), nf.path_integral(game, x, y))
    capped = games.cournot(10, 1, [1, 2, 3], capacities=[2, 9, 9])
    close(capped.residual(np.array([2, 7 / 3, 4 / 3])), 0)


def test_resource_allocation():
    game = games.resource_allocation([0.8, 1, 1.2])
    close(nf.solve(game, 1e-12).x, [14 / 45, 2 / 9, 2 / 15])
    bids = [(0.5, 0.1, 0.4), (0.1, 0.1, 0.4)]
    gains = [nf.auto_welfare(game, x, [0.2, 0.3, 0.1], base=0) for x in bids]
    close(gains, [-0.0915596089122, -0.135555555556])


@pytest.mark.parametrize(
    ("penalty", "x"),
    [
        (2, [4 / 9] * 3),
        (1.5, [0.75] * 2),
        (3, [1 / 3, 2 / 3]),
        (3, [0.5, 0.5]),
        (3, [2 / 3, 1 / 3]),
    ],
)
def test_tail_drop_equilibria_admit_no_better_reply(penalty, x):
    assert best_gain(games.tail_drop(len(x), penalty), np.array(x)) < 1e-9


def test_tail_drop_beyond_its_equilibria():
    assert best_gain(games.tail_drop(2, 3), np.array([0.3, 0.7])) > 1e-4


@jax.jit
def best_gain(game, x):
    rates = jnp.linspace(0, 1, 1001)[:, None] * jnp.ones((1, x.size))
    return (game.costs(x) - jax.vmap(game.deviation_costs, (0, None))(rates, x).min(0)).max()


def test_normal_form_games_agree_with_nashpy_and_with_enumeration():
    random = np.random.default_rng(1)
    first, second = random.normal(size=(2, 3, 4))
    game = games.normal_form(payoffs=[first, second])
    for strategies in nashpy.Game(first, second).vertex_enumeration():
        x = np.concatenate(strategies)
        close(game.gap(x), 0)
        close(game.costs(x), -nashpy.Game(first, second)[strategies])
    matrix, offset = game.affine_form
    close(matrix @ x + offset, game(x))
    tables, (p, q, r) = random.normal(size=(3, 2, 2, 2)), random.dirichlet([1, 1], 3)
    outcomes = itertools.product(range(2), repeat=3)
    expected = sum(p[i] * q[j] * r[k] * tables[:, i, j, k] for i, j, k in outcomes)
    close(games.normal_form(tables).costs(np.concatenate([p, q, r])), expected)


def test_the_regularised_gan_is_biased():
    game = games.affine_gan([[0, -1], [2, -3]], [[2, 1], [0, 0]], regularization=0.5)
    generator, critic = game.split(nf.play(game, nf.OMoD(0.3), 300).x)
    close(generator, np.array([[2, 1], [-4, -2]]) / 3)
    close(critic, [1 / 3, -2 / 3])
    at_limit = np.eye(6) - 2 / 3 * np.asarray(jax.jacfwd(game)(np.zeros(6)))
    close(np.abs(np.linalg.eigvals(at_limit)).max(), 1)


def test_a_gan_with_centred_noise_only_drifts():
    game = games.affine_gan([[1, -2]], [[1, 1], [-1, -1]])
    close(nf.play(game, nf.OMoD(0.1), 300).x, [0, 0, 0, 0, 30, -60])


def nagurney_and_wolf(first_demand):
    slopes = np.diag([1.0, 2, 2, 3, 1, 3, 2, 3, 4, 2, 3, 4])
    rows, columns = [0, 1, 2, 3, 4, 6, 7, 9, 10], [1, 0, 0, 1, 5, 7, 2, 10, 8]
    slopes[rows, columns] = [0.5, 1, 0.5, 1, 0.5, 1, 1, 1, 1]
    by_route = {
        "demand": [first_demand, 200, 100, 150, 100, 200, 140, 300, 230, 150, 200, 300],
        "quality_value": [1, 1, 0.5, 0.5, 0.3, 0.8, 1, 1, 0.5, 0.3, 0.2, 0.7],
        "quality_costs": [1, 0.5, 0.1, 1, 0.1, 1, 2, 0.5, 1, 0.5, 1, 2],
        "quality_savings": [0.5, 1, 1, 0, 1, 0.5, 0, 1, 1, 1, 1, 2],
        "pricing_costs": [2, 2, 1, 0.5, 1, 0.5, 2, 1.5, 1, 2.5, 1.5, 1],
    }
    shaped = {name: np.reshape(values, (3, 2, 2)) for name, values in by_route.items()}
    return games.mln(demand_slopes=slopes, production_costs=[2, 1, 3], **shaped)


@pytest.mark.parametrize(
    ("first_demand", "volumes", "profits"),
    [
        (100, [0, 22.129278, 0, 3.486692], [2405.3947, 6089.9749, 3550.8892, 183.939, 243.7106]),
        (
            200,
            [25.159458, 6.631816, 0, 1.382099],
            [3187.0815, 6089.9749, 3550.8892, 207.3483, 238.5872],
        ),
    ],
)
def test_the_two_fixed_networks(first_demand, volumes, profits):
    game = nagurney_and_wolf(first_demand)
    x = nf.solve(game).x
    volume, quality, price = game.routes(x).reshape(3, -1)
    others = [0, 14.570714, 2.388682, 31.643103, 7.126855, 0, 4.369015, 15.887916]
    close(volume, volumes + others, 1e-6)
    close(quality, [0.25, 1, 5, 0, 5, 0.25, 0, 1, 0.5, 1, 0.5, 0.5], 1e-6)
    close(price, volume / (2 * game.economy.pricing_costs.ravel()), 1e-6)
    close(-game.costs(x), profits, 1e-4)
    verdict = nf.classify(game).monotone
    close([verdict.modulus, verdict.lipschitz], [0.184307, 31.617661], 1e-6)


def test_random_networks_are_monotone_and_seeded():
    matrices = [np.asarray(games.random_mln(seed).matrix) for seed in [*range(12), 0]]
    assert all(np.linalg.eigvalsh(m + m.T)[0] > 0 for m in matrices)
    assert (matrices[0] == matrices[-1]).all() and (matrices[0] != matrices[1]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: games.zero_sum([1, 2]), r"`matrix` has shape \(2,\). Give a matrix"),
        (lambda: games.zero_sum([[1, np.nan]]), "`matrix` holds nan"),
        (lambda: games.normal_form(np.zeros((3, 2, 2))), "one table per player"),
        (lambda: games.normal_form(), "either `costs` or `payoffs`"),
        (lambda: games.cournot(10, 0, [1]), "`slope` holds 0. Give a number above 0"),
        (lambda: games.cournot(10, 1, [1, 2], capacities=[1] * 3), "`capacities` has shape"),
        (lambda: games.cournot(10, 1, [1, 2], other_costs=jnp.sum), "one cost for each firm"),
        (lambda: games.resource_allocation([1]), "at least two users"),
        (lambda: games.resource_allocation([1, 1], min_bid=2), "`min_bid` holds 2"),
        (lambda: games.tail_drop(2, 1), "`penalty` holds 1"),
        (lambda: games.tail_drop(2.5, 2), "`senders` is 2.5"),
        (lambda: games.affine_gan([1, 2], [[1]]), "`samples` has shape .* one sample a row"),
        (lambda: games.venn_game("j"), "`letter` is 'j'"),
        (lambda: games.Transitions(np.eye(2), [1] * 3, np.eye(2), 0.9), "`rewards` has shape"),
        (lambda: games.Transitions(np.eye(2), 0, np.eye(2), 1.1), "`discount` holds 1.1"),
        (lambda: games.GTD(np.eye(3), [1, 1], np.eye(2)), "`matrix` has shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(nf.InputError, match=message):
        call()


@pytest.mark.parametrize("steps", [1, 2048, 5000])
def test_moments_of_long_logs_are_the_plain_means(steps):
    random = np.random.default_rng(steps)
    (now, after), (rewards, ratio) = random.normal(size=(2, steps, 3)), random.random((2, steps))
    found = nf.games.Transitions(now, rewards, after, 0.9, importance=ratio).moments()
    sums = now.T * ratio @ (now - 0.9 * after), now.T @ (ratio * rewards), now.T @ now
    for moment, total in zip(found, sums, strict=True):
        np.testing.assert_allclose(moment, total / steps, atol=1e-14)
