"""Games that are solved in NumPy. Each answer is checked against the game's own JAX map."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf

random = np.random.default_rng(0)
ROOT, SKEW = random.normal(size=(2, 40, 40)) / 6
MONOTONE = ROOT @ ROOT.T + SKEW - SKEW.T + 0.1 * np.eye(40)
MIXED_BOUNDS = np.resize([-1, -np.inf, 0, 0.5], 40), np.resize([1, np.inf, np.inf, 0.5], 40)
GAMES = {
    "cournot": lambda: nf.games.cournot(
        80, 1, random.uniform(1, 10, 40), quadratic_costs=0.1, capacities=random.uniform(0, 5, 40)
    ),
    "idle firms": lambda: nf.games.cournot(1, 1, [2, 3]),
    "affine": lambda: nf.Game.affine(MONOTONE, random.normal(size=40), nf.Box(*MIXED_BOUNDS)),
    "faint": lambda: nf.Game.affine(1e-12 * MONOTONE, 1e-12 * ROOT[0], nf.Orthant()),
    "wide": lambda: nf.games.zero_sum(random.normal(size=(7, 30))),
    "tall": lambda: nf.games.zero_sum(random.normal(size=(30, 7))),
    "constant sum": lambda: nf.games.normal_form(payoffs=[ROOT[:5], 1 - ROOT[:5]]),
    "rock, paper, scissors": lambda: nf.games.zero_sum([[0, 1, -1], [-1, 0, 1], [1, -1, 0]]),
}


@pytest.mark.parametrize("name", GAMES)
def test_an_explicit_game_is_built_and_solved_without_compiling(name, compilations):
    game = GAMES[name]()
    found = nf.solve(game)
    assert found.status == "converged"
    assert not compilations
    gain = 1e12 if name == "faint" else 1
    step = jax.jit(game.space.project)(found.x - gain * jax.jit(game)(found.x)) - found.x
    assert compilations
    assert np.linalg.norm(step) < 1e-12
    assert found.residual < 1e-12


def test_linear_constraints_compile_nothing(compilations):
    market = nf.games.cournot(10, 1, [1, 2, 3])
    limits = [nf.Linear([1, 1, 1], 3), nf.Linear([[1, -1, 0]], 0, equality=True)]
    found = nf.solve(market, constraints=limits)
    assert not compilations
    assert_allclose(found.x, [1.5, 1.5, 0], atol=1e-12)
    assert_allclose(np.concatenate(found.multipliers), [4, 0.5])


def test_of_several_equilibria_a_matrix_game_gives_a_central_one():
    twins = nf.games.zero_sum([[1, -1], [1, -1], [-1, 1]])
    assert_allclose(nf.solve(twins).x, [0.25, 0.25, 0.5, 0.5, 0.5], atol=1e-6)


def test_the_start_chooses_among_equilibria():
    repelling = nf.Game.affine([[-1.0]], [0.1], nf.Box(-1, 1))
    assert [nf.solve(repelling, start=[x]).x[0] for x in (-0.9, 0.9)] == [-1, 1]


@pytest.mark.parametrize(("own", "rival"), [(3, 0.5), (0.5, 3)])
def test_a_rest_point_is_accepted_only_if_costs_are_convex(own, rival):
    """Both routes carry 1.25 there. If they hurt each other most, using just one pays better."""
    network = nf.games.mln(
        demand=np.full((1, 1, 2), 11),
        demand_slopes=[[own, rival], [rival, own]],
        quality_value=0,
        production_costs=0,
        quality_costs=1,
        quality_savings=0,
        pricing_costs=0.5,
    )
    found = nf.solve(network, strict=False)
    assert found.status == ("profitable_deviation" if rival > own else "converged")
    assert_allclose(found.x[:2], 1.25)


def test_a_derivative_outside_jit_follows_the_closed_form():
    """Firm i makes (intercept + the sum of all costs) / 4 - its own cost."""
    slopes = jax.jacobian(lambda costs: nf.solve(nf.games.cournot(10, 1, costs)).x)
    assert_allclose(slopes(np.array([1.0, 2, 3])), 0.25 - np.eye(3), atol=1e-12)


def test_projecting_again_compiles_nothing(compilations):
    space = nf.Product(nf.Simplex(3), nf.Ball(2))
    space.project(np.zeros(5))
    compilations.clear()
    assert_allclose(space.project(np.array([2.0, 0, 0, 3, 4])), [1, 0, 0, 0.6, 0.8])
    assert not compilations


def test_a_game_prints_briefly():
    assert repr(nf.games.zero_sum(np.eye(3))) == "<ZeroSum on Simplices: 2 players, 6 variables>"
