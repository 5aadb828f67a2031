"""A numeric witness for each row of docs/corrections.md."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf

games = nf.games
LINE, PLANE, LINKS = nf.Box(-1, 1, 1), nf.Reals(2), nf.Simplex(2)
ROTATION = np.array([[0, 1], [-1, 0.0]])
GTD = ([[1, 0.5], [-0.25, 2]], [1, -1], [[2, 0.5], [0.5, 1]])


def close(actual, expected, tol=1e-9):
    assert_allclose(actual, expected, rtol=0, atol=tol)


def constant(offset, space):
    return nf.Game.affine(np.zeros((space.size,) * 2), offset, space)


def jacobian(game, x):
    return np.asarray(jax.jit(jax.jacfwd(game))(np.array(x, float)))


def symmetric(game, x):
    matrix = jacobian(game, x)
    return (matrix + matrix.T) / 2


def test_every_test_that_the_docs_name_exists():
    root = Path(__file__).parents[1]
    written = "".join(path.read_text() for path in root.glob("tests/**/test_*.py"))
    for page in ("corrections.md", "papers.md", "slides.md"):
        named = set(re.findall(r"`(test_\w+)`", (root / "docs" / page).read_text()))
        assert named and not {name for name in named if f"def {name}(" not in written}


# Online Monotone Games


def test_algorithm_5_defines_the_next_play():
    run = nf.play(constant(1, LINE), nf.OMoMD(0.25), 1000, record="x")
    close(run.history["x"][:3, 0], [0, -0.25, -0.5])


def test_descent_must_project():
    unprojected = nf.play(constant(1, nf.Reals(1)), nf.OMoD(2.0), 1).x
    close([unprojected, nf.play(constant(1, LINE), nf.OMoD(2.0), 1).x], [[-2], [-1]])


def test_omod_and_euclidean_omomd_differ_at_a_constraint():
    there_and_back = nf.Online([constant(z, LINE) for z in (3, -1)])
    close([nf.play(there_and_back, rule(1.0)).x for rule in (nf.OMoD, nf.OMoMD)], [[0], [-1]])


def test_theorem_5_applies_the_step_twice():
    game, step = constant(1, LINE), 0.01
    as_printed = nf.play(game, nf.OMoMD(step**2), 1000, record="x")
    close(nf.regret(as_printed, [-1]).one_step[-1], 950.05)
    run = nf.play(game, nf.OMoMD(step), 1000, record="x")
    close([nf.regret(run, [-1]).one_step[-1], nf.regret_bound(run, [-1])[-1]], [50.5, 55])


def test_lipschitz_is_not_bounded():
    game = constant(1, LINE)
    assert nf.classify(game).monotone.lipschitz == 0
    assert nf.regret(nf.play(game, nf.OMoMD(0.01), 1000, record="x"), [-1]).one_step[-1] > 0


def test_equation_15_suits_the_two_step_regret():
    run = nf.play(nf.Game.affine(np.eye(2) + ROTATION, 0), nf.OMoD(0.1), 10, record="x")
    found = nf.regret(run, reference=[1, 0])
    close([*found.comparator, found.one_step[-1], found.two_step[-1]], [0, 1, -5, 5])
    close(nf.best_fixed(run, reference="played").x, [0, 0])


def test_the_stokes_bound_is_loose():
    triangle = [0, 0], [1, 0], [0, 1]
    around, bounds = nf.circulation(nf.Game.affine(ROTATION, 0), *triangle)
    close([around, bounds.tight, bounds.stokes], [-1, 1, 2**0.5])
    around, bounds = nf.circulation(nf.Game.affine(np.eye(2), 0), *triangle)
    close([around, bounds.tight, bounds.stokes], [0, 0, 2**0.5])


def test_step_116_is_invalid():
    def field(x):
        return jnp.array([jnp.cos(x[1]), jnp.sin(x[1])])

    x = jnp.array([0.0, 1.0])
    laplacian = jnp.trace(jax.jit(jax.hessian(lambda x: field(x) @ field(x)))(x))
    close([laplacian, jacobian(field, x)[0, 1] ** 2], [0, np.sin(1) ** 2])


def test_solutions_may_be_missing_unbounded_or_not_attract():
    assert constant([1, 0], PLANE).residual(np.array([-1e9, 0])) == 1
    assert constant(0, PLANE).residual(np.array([1e9, 0])) == 0
    run = nf.play(nf.Game.affine(ROTATION, 0), nf.OMoD(0.1), 10, start=[1, 0], record="x")
    close(np.linalg.norm(run.x), 1.01**5)


def test_strong_monotonicity_needs_small_steps():
    run = nf.play(nf.Game.affine(np.eye(2), 0), nf.OMoD(3.0), 10, start=[1, 0], record="x")
    close(run.x, [2**10, 0])


def test_loss_minimisers_need_not_be_equilibria():
    game, x = nf.Game.affine(ROTATION, 0), np.array([3, 4.0])
    close([nf.path_integral(game, [0, 0], x), game.residual(x)], [0, 5])


def test_theorem_9_needs_the_weights():
    matrix = jacobian(games.venn_game("d"), [0.01, 1])
    weighted = np.diag([2 / 3, 1 / 3]) @ matrix
    close(np.linalg.eigvalsh(matrix + matrix.T)[0] / 2, -0.0378134570065)
    assert np.linalg.eigvalsh(weighted + weighted.T)[0] > 0


@pytest.mark.parametrize("letter", "dh")
def test_the_map_of_games_d_and_h(letter):
    game = games.venn_game(letter)
    close(game(np.array([0.01, 1])), -np.array([0.5, 0.01]) / 1.01**2)
    close(np.linalg.det(symmetric(game, [0.01, 1])), -0.038865253737)


@pytest.mark.parametrize(
    ("letter", "x", "y", "deviation"),
    [
        ("f", (0, 0), (1, 1), 10),
        ("g", (1, -1), (-1, 1), 2),
        ("h", (1, 1), (0.5, 0.5), 0.25),
        ("i", (1, -1), (-1, 1), 2),
    ],
)
def test_games_that_are_not_smooth(letter, x, y, deviation):
    game, (x, y) = games.venn_game(letter), np.array([x, y], float)
    totals = game.costs(x).sum(), game.costs(y).sum(), game.deviation_costs(y, x).sum()
    close(totals, [0, 0, deviation])


@pytest.mark.parametrize(
    ("letter", "x", "least"),
    [("a", np.pi, -1), ("b", -np.pi / 4, -0.0249342969127), ("f", 0.25, -3.12)],
)
def test_jacobians_that_are_not_semidefinite(letter, x, least):
    close(np.linalg.eigvalsh(symmetric(games.venn_game(letter), [x, x]))[0], least)


def test_the_jacobian_of_game_f_is_not_symmetric():
    close(jacobian(games.venn_game("f"), [0, 0.5]), [[2, -4], [0, 2]])


def test_cournot_auto_welfare():
    game = games.cournot(10, 1, [1, 2, 3])
    close(nf.auto_welfare(game, [2, 1.5, 0.5], [1, 1, 1], base=0), 4.25)


def test_equation_273_cancels():
    costs, o, x = np.array([[0.8, 1, 1.2], [0.2, 0.3, 0.1], [0.1, 0.1, 0.400000001]])
    d, s, s_o = x - o, x.sum(), o.sum()
    printed = np.log(s / s_o) * (1 - d @ d / (s - s_o) ** 2) + d @ (x / s - o / s_o) / (s - s_o)
    assert abs(printed - costs @ d + 0.135555555999) > 0.01
    close(nf.auto_welfare(games.resource_allocation(costs), x, o, base=0), -0.135555555999, 1e-11)


def test_the_sign_of_the_resource_allocation_map():
    game, x = games.resource_allocation([0.8, 1, 1.2]), np.array([0.5, 0.1, 0.4])
    close(game(x), np.array([0.8, 1, 1.2]) - (1 - x))
    close(jacobian(game, x), 1 - 2 * x[:, None] + np.eye(3))


def test_equation_277_holds_only_inside():
    costs = np.array([1, 1, 3])
    close((2 / costs.sum() * (1 - 2 * costs / costs.sum()))[2], -0.08)
    close(nf.solve(games.resource_allocation(costs), 1e-12).x, [0.249903810568] * 2 + [0.01])


@pytest.mark.parametrize(("users", "bid"), [(2, 1 / 4), (3, 2 / 9), (10, 0.09)])
def test_each_bid_falls_with_more_users(users, bid):
    close(
        jax.jit(nf.Game.residual)(games.resource_allocation(np.ones(users)), np.full(users, bid)), 0
    )


def test_equation_280_is_no_difference_of_utilities():
    costs, x, u = np.array([[0.8, 1, 1.2], [0.5, 0.1, 0.4], [14 / 45, 2 / 9, 2 / 15]])
    own_weights = [(1 - z / z.sum()) @ z / z.sum() - costs @ z for z in (x, u)]
    linear = -games.resource_allocation(costs)(x) @ (x - u)
    close([linear, own_weights[0] - own_weights[1]], [-0.2044, -0.4], 1e-4)


def test_tail_drop_is_not_monotone():
    game, x, y = games.tail_drop(2, 2), np.array([0.9, 0.05]), np.array([0.7, 0.35])
    close((game(x) - game(y)) @ (x - y), -0.0539682539683)


def test_gtd_is_only_monotone():
    verdict = nf.classify(games.GTD(*GTD)).monotone
    assert (verdict.status, verdict.modulus) == ("proved", 0)


def test_the_gtd_loss():
    close(nf.path_integral(games.GTD(*GTD), [1, 0, 0, 1], [0.5, -1, 2, 1]), -5.25)


def test_the_gan_s_modulus_and_loss():
    data, noise, (o, x) = np.array([1, -2]), np.array([1, 0.5]), np.arange(12.0).reshape(2, 6) ** 2
    squared_norm = games.affine_gan([data], [noise], regularization=2)
    close(squared_norm.costs(x).sum(), x @ x)
    close(nf.classify(squared_norm).monotone.modulus, 2)
    value = [d[4:] @ (data - g[:4].reshape(2, 2) @ noise) for g, d in [(x, o), (o, x)]]
    close(nf.path_integral(games.affine_gan([data], [noise]), o, x), value[0] - value[1])


def test_equation_21_needs_bilinear_coupling():
    game = nf.Game.minimax(lambda x, y: x**2 * y, nf.Box(0, 1), nf.Box(0, 1))
    corners = game.value(np.array([1.0, 0])) - game.value(np.array([0, 1.0]))
    close([nf.path_integral(game, [0, 0], [1, 1]), corners], [1 / 3, 0])
    edges = [(a, b) for c in ([1, 0], [0, 1]) for a, b in [([0, 0], c), (c, [1, 1])]]
    close(sum(nf.path_integral(game, *edge) for edge in edges) / 2, corners)


# The slides on routing games


def two_links():
    return nf.Game.affine(np.eye(2), 0, LINKS)


def switch(first, steps):
    """Link 0 costs 1 for `first` rounds, and then link 1 does."""
    costs = [constant(loss, LINKS) for loss in ([1, 0], [0, 1])]
    return nf.Online(costs, (np.arange(steps) >= first).astype(int))


def frozen(moment):
    return moment.x * (moment.loss - moment.x @ moment.loss)


def test_averages_can_converge_with_regret():
    run = nf.play(two_links(), nf.OMoD(10.0), 100, start=[1, 0], record="x")
    close([*run.average, nf.regret(run, [0.5, 0.5]).linear[-1] / 100], [0.5, 0.5, 0.5])


def test_a_monotone_potential_need_not_reach_its_minimum():
    run = nf.play(two_links(), nf.Hedge(1.0, decay=0.5), 100, start=[1, 0])
    close([*run.average, two_links().gap(run.x)], [1, 0, 1])


def test_arep_needs_more_than_its_step_conditions():
    stuck = nf.play(
        two_links(), nf.AREP(0.5, decay=0.5, perturbation=frozen), 100, start=[0.9, 0.1]
    )
    close(stuck.x, [0.9, 0.1])
    x, loss = np.array([0.2, 0.3, 0.5]), np.array([1, 2, 4])
    close((x + x * (x @ loss - loss)).min(), -0.1)
    assert nf.play(constant(loss, nf.Simplex(3)), nf.AREP(1.0), 1, start=x).x.min() > 0


def test_an_infinite_sum_of_steps_is_not_enough():
    for steps in (3000, 30_000):
        run = nf.play(switch(steps // 3, steps), nf.OMoD(1.0, decay=1), record="regret", at=steps)
        close(run.history["regret"][-1] / steps, 0.117, 1e-3)


def test_log_n_fails_for_hedge_with_decreasing_steps():
    run = nf.play(switch(1000, 3000), nf.Hedge(1.0, decay=0.5), record="x")
    claimed = np.sum(np.arange(1, 3001) ** -0.5) / 2 + np.log(2) * 3000**0.5
    found = nf.regret(run, [1, 0]).linear[-1]
    close([found, claimed], [1001.2, 92.0], 0.05)
    assert found <= nf.regret_bound(run, [1, 0])[-1]


def test_noise_is_unbiased_given_the_past():
    """Given the next play too, the noise would be known, as that play reveals it."""
    run = nf.play(two_links(), nf.OMoD(0.01), 4000, noise=1.0, record=("x", "observed"))
    x = np.asarray(run.history["x"])
    noise = (np.asarray(run.history["observed"]) - x) @ [1, -1]
    assert abs(np.corrcoef(noise, x[:, 0])[0, 1]) < 0.05
    assert np.corrcoef(noise[:-1], np.diff(x[:, 0]))[0, 1] < -0.99
