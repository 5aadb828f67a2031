"""Problems from the literature, solved from default settings to the digits known."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf

ROOT = np.sqrt(6) / 2


def check(game, x, multipliers=None, constraints=(), atol=1e-8, **options):
    found = nf.solve(game, constraints=constraints, **options)
    assert found.status == "converged"
    assert found.residual <= 1e-8
    assert_allclose(found.x, x, rtol=0, atol=atol)
    if multipliers is not None:
        assert_allclose(np.concatenate(found.multipliers), multipliers, rtol=0, atol=atol)
    return found


def oligopolist(q, total, firm):
    c, b = firm
    return c * q + b / (b + 1) * 5 ** (-1 / b) * q ** (1 + 1 / b) - q * (5000 / total) ** (1 / 1.1)


def five_firms():
    firms = [10.0, 8, 6, 4, 2], [1.2, 1.1, 1.0, 0.9, 0.8]
    return nf.Game.aggregative(oligopolist, [nf.Orthant()] * 5, parameters=firms)


def test_five_firms():
    found = check(five_firms(), [36.93251082, 41.81814166, 43.70657852, 42.65923974, 39.17895252])
    profits = [199.9345, 279.7157, 346.5898, 391.2786, 410.3566]
    assert_allclose(-found.game.costs(found.x), profits, atol=1e-4)


@pytest.mark.parametrize(
    ("cap", "outputs", "price"),
    [
        (75, [10.40384808, 13.03588333, 15.40739053, 17.38154966, 18.77132840], 27.92856495),
        (100, [14.05008564, 17.79838527, 20.90718989, 23.11143355, 24.13290564], 18.19567165),
        (150, [23.58869133, 28.68432319, 32.02150451, 33.28726523, 32.41821574], 7.12706849),
        (200, [35.78533238, 40.74895795, 42.80248160, 41.96638306, 38.69684500], 0.46709957),
    ],
)
def test_five_firms_under_a_shared_cap(cap, outputs, price):
    check(five_firms(), outputs, [price], nf.Linear(np.ones(5), cap))


def test_ten_firms_as_a_numpy_black_box():
    c = np.array([5, 3, 8, 5, 1, 3, 7, 4, 6, 3])
    b = np.array([1.2, 1, 0.9, 0.6, 1.5, 1, 0.7, 1.1, 0.95, 0.75])

    def field(q):
        price = (5000 / q.sum()) ** (1 / 1.2)
        return c + np.power(10 * q, 1 / b) - price + q * price / (1.2 * q.sum())

    outputs = [7.44154670, 4.09781045, 2.59064375, 0.93538577, 17.94895234]
    outputs += [4.09781045, 1.30472576, 5.59008254, 3.22217945, 1.67709432]
    check(nf.Game.from_map(field, nf.Orthant(10), black_box=True), outputs)


def kojima(x, p):
    a, b, c, d = x
    return [
        3 * a**2 + 2 * a * b + 2 * b**2 + c + 3 * d - 6,
        2 * a**2 + a + b**2 + p[0] * c + 2 * d - 2,
        3 * a**2 + a * b + 2 * b**2 + 2 * c + p[1] * d - p[2],
        a**2 + 3 * b**2 + 2 * c + 3 * d - 3,
    ]


STARTS = [None, [0, 0, 0, 0], [100] * 4, [1, 0, 1, 0], [1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]]


@pytest.mark.parametrize("start", [*STARTS, [1.25, 0, 0, 0.5]])
def test_kojima_shindo_and_josephy_are_solved_though_not_monotone(start):
    josephy = nf.Game.from_map(kojima, nf.Orthant(4), parameters=[3.0, 3, 1])
    check(josephy, [ROOT, 0, 0, 0.5], start=start)
    x = nf.solve(nf.Game.from_map(kojima, nf.Orthant(4), parameters=[10.0, 9, 9]), start=start).x
    assert min(np.abs(x - np.array(s)).max() for s in ([1, 0, 3, 0], [ROOT, 0, 0, 0.5])) < 1e-8


def test_river_basin_and_facchinei_kanzow_a17():
    river = nf.Game.affine(np.diag([0.03, 0.11, 0.03]) + 0.01, [-2.9, -2.88, -2.85], nf.Orthant())
    limits = nf.Linear([[3.25, 1.25, 4.125], [2.2915, 1.5625, 2.8125]], [100, 100])
    check(river, [21.14479602, 16.02785345, 2.72596270], [0.57436, 0], limits)
    a17 = nf.Game.affine(np.eye(3) + 1, [-25, -38, -25], nf.Orthant())
    check(a17, [0, 11, 8], [3, 1], nf.Linear([[1, 2, -1], [3, 2, 1]], [14, 30]))


@pytest.mark.parametrize(
    ("matrix", "offset", "bounds", "row", "x", "multiplier"),
    [
        ([[1, -1], [1, 2]], 0, (0, np.inf), (-1, -1), [1, 0], 1),
        ([[3, -3], [1, 2]], 0, (0, np.inf), (-1, -1), [5 / 7, 2 / 7], 9 / 7),
        ([[2, 8 / 3], [5 / 4, 2]], [-34, -24.25], (0, 10), (1, 15), [5, 9], 0),
        ([[2, 0], [0, 2]], [-2, -1], (-np.inf, np.inf), (1, 1), [0.75, 0.25], 0.5),
        ([[2, 1], [1, 2]], -16, (-10, 10), (1, 20), [16 / 3, 16 / 3], 0),
    ],
    ids=["rosen", "rosen weighted", "harker", "a11", "a12"],
)
def test_two_player_quadratic_games(matrix, offset, bounds, row, x, multiplier):
    shared = nf.Linear([row[0]] * 2, row[1])
    check(nf.Game.affine(matrix, offset, nf.Box(*bounds)), x, [multiplier], shared)


def switching(x):
    return 1 - (x.sum() - x) / x.sum() ** 2


def test_internet_switching():
    shared, lower, upper = nf.Linear(np.ones(10), 1), np.full(10, 0.01), np.full(10, np.inf)
    check(nf.Game.from_map(switching, nf.Box(lower, upper)), [0.09] * 10, [0], shared)
    lower[0], upper[0] = 0.3, 0.5
    x = [0.3] + [(2.6 + np.sqrt(74.8)) / 162] * 9
    check(nf.Game.from_map(switching, nf.Box(lower, upper)), x, [0], shared)


def test_electricity_market():
    firm = np.array([0, 1, 1, 2, 2, 2])
    matrix = 2 + 2 * (firm[:, None] == firm) + np.diag([0.04, 0.035, 0.125, 0.0166, 0.05, 0.05])
    offset = np.array([2, 1.75, 1, 3.25, 3, 3]) - 378.4
    game = nf.Game.affine(matrix, offset, nf.Box(0, [80, 80, 50, 55, 30, 40]))
    check(game, [46.66162197, 32.15403038, 15.00312851, 22.10719034, 12.33958719, 12.33958719])


def test_dafermos_and_braess():
    matrix = np.diag([10.0, 15, 20, 20, 25])
    matrix[[0, 1, 3, 4], [3, 4, 0, 1]] = 5, 5, 2, 1
    space = [nf.Simplex(3, 210), nf.Simplex(2, 120)]
    check(nf.Game.affine(matrix, [1000, 950, 3000, 1000, 1300], space), [120, 90, 0, 70, 50])
    # Both of Braess's networks as one game: three routes with the shortcut, and two without.
    matrix = np.diag([11.0, 11, 21, 11, 11])
    matrix[2, :2] = matrix[:2, 2] = 10
    game = nf.Game.affine(matrix, [50, 50, 10, 50, 50], [nf.Simplex(3, 6), nf.Simplex(2, 6)])
    assert_allclose(game(check(game, [2, 2, 2, 3, 3]).x), [92, 92, 92, 83, 83])


def fukushima(x):
    linear = jnp.array([[2, -0.5, 0.1], [-0.5, 1, 0], [0.5, -0.2, 2]])
    return linear @ x + jnp.array([0.2, 0.1, 0]) * x**3 + jnp.array([-4, 0.5, -0.5])


def ellipsoids(x, axes):
    return axes @ x**2 - 1


def test_fukushima_on_curved_sets():
    game, axes = nf.Game.from_map(fukushima, nf.Reals(3)), np.array([[1, 0.4, 0.6], [0.6, 0.4, 1]])
    check(game, [1, 0, 0], [0.9], nf.Inequality(ellipsoids, parameters=axes[:1]))
    three = [nf.Inequality(ellipsoids, parameters=axes), nf.Linear(-np.ones(3), -np.sqrt(3))]
    check(game, [0.91676398, 0.48498025, 0.33030658], [1.90920318, 0, 1.27874594], three)


def test_murty():
    n = 100
    matrix = np.eye(n) + 2 * np.triu(np.ones((n, n)), 1)
    check(nf.Game.affine(matrix, -1, nf.Orthant()), np.eye(n)[-1])


def test_baird_has_a_line_of_solutions():
    features = np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])
    a, c = features.T @ (features - 0.99 * features[6]) / 7, features.T @ features / 7
    for metric in (np.eye(8), c):
        game = nf.Game.affine(np.block([[0 * a, -a.T], [a, metric]]), 0)
        x = nf.solve(game, start=[1, 1, 1, 1, 1, 1, 10, 1] + [0] * 8).x
        assert_allclose(features @ x[:8], 0, atol=1e-8)


def test_boyan_chain_and_gtd():
    features = np.maximum(0, 1 - np.abs(np.arange(13)[:, None] - [12, 8, 4, 0]) / 4)
    moves = (np.eye(13, k=-1) + np.eye(13, k=-2)) / 2
    moves[1, 0] = 1
    visits = np.linalg.solve((np.eye(13) - moves).T, np.eye(13)[12])
    weighted, rewards = features.T * visits / visits.sum(), [0, -2] + [-3] * 11
    check(
        nf.Game.affine(weighted @ (features - moves @ features), -weighted @ rewards),
        [-24, -16, -8, 0],
    )
    gtd = nf.games.GTD([[1, 0.5], [-0.25, 2]], [1, -1], [[2, 0.5], [0.5, 1]])
    check(gtd, [0, 0, 20 / 17, -6 / 17])


def test_the_papers_applications():
    check(nf.games.cournot(10, 1, [1, 2, 3]), [3, 2, 1], atol=1e-12)
    check(nf.games.resource_allocation([0.8, 1, 1.2]), [14 / 45, 2 / 9, 2 / 15], atol=1e-12)
    check(nf.games.resource_allocation([1, 1, 3]), [0.249903810568] * 2 + [0.01], atol=1e-12)
    gan = nf.games.affine_gan([[1, -2]], [[1, 0.5]], regularization=0.5)
    check(gan, np.array([2, 1, -4, -2, 1, -2]) / 3, atol=1e-12)


def test_a_routing_game_goes_to_its_own_solver():
    found = nf.solve(nf.games.routing(nf.roads.read("seven-node")), tol=1e-12)
    flows = [0.219075562259, 0.268215862531, 0.293227102687, 0.512708575210, 0.706772897313]
    assert_allclose(np.sort(found.x)[-5:], flows, atol=1e-9)
    assert found.converged
    assert found.residual < 1e-9
