"""Linear and quadratic programs, and other sparse games under linear constraints."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf


def matching(n):
    each = sp.vstack([sp.kron(sp.eye(n), np.ones((1, n))), sp.kron(np.ones((1, n)), sp.eye(n))])
    return nf.Linear(each, 1, equality=True)


def bends(n):
    return sp.diags_array([-1.0, 2, -1], offsets=[0, 1, 2], shape=(n - 2, n))


def test_an_assignment_problem_compiles_nothing(compilations):
    price = np.random.default_rng(0).random((100, 100))
    game = nf.Game.affine(sp.csr_array((10_000, 10_000)), price.ravel(), nf.Orthant())
    x = np.asarray(nf.solve(game, constraints=matching(100)).x)
    assert not compilations
    assert_allclose(x @ price.ravel(), price[scipy.optimize.linear_sum_assignment(price)].sum())


def test_the_convex_fit_to_concave_data_is_their_regression_line():
    t = np.linspace(0, 1, 20_000)
    found = nf.solve(
        nf.Game.affine(sp.eye_array(t.size), -np.sqrt(t)), constraints=nf.Linear(bends(t.size), 0)
    )
    assert_allclose(found.x, np.polyval(np.polyfit(t, np.sqrt(t), 1), t), atol=1e-6)


def test_a_long_chain_written_as_a_cost():
    seen = np.linspace(0, 3, 4000) + np.random.default_rng(0).normal(size=4000)
    rising = nf.Linear(sp.diags_array([1.0, -1], offsets=[0, 1], shape=(3999, 4000)), 0)
    game = nf.Game.from_costs([lambda x: ((x - seen) ** 2).sum()], [nf.Reals(4000)])
    found = nf.solve(game, constraints=rising)
    assert_allclose(found.x, scipy.optimize.isotonic_regression(seen).x, atol=1e-6)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_degenerate_programs_reach_the_planted_value(seed, curved):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(20, 40)) * (random.random((20, 40)) < 0.2)
    root = curved * random.normal(size=(40, 8))
    x, slack, force, prices = (random.normal(size=n).clip(0) for n in (40, 20, 40, 20))
    cost = force * (x == 0) - root @ root.T @ x - rows.T @ (prices * (slack == 0))
    game = nf.Game.affine(sp.csr_array(root @ root.T), cost, nf.Orthant())
    y = np.asarray(nf.solve(game, constraints=nf.Linear(rows, rows @ x + slack)).x)
    values = [((v @ root) ** 2).sum() / 2 + cost @ v for v in (x, y)]
    assert_allclose(*values, atol=1e-6)


def test_a_large_sparse_game_that_is_no_program():
    n, random = 3000, np.random.default_rng(0)
    matrix = sp.diags_array([-1.0, 0.1, 1], offsets=[-1, 0, 1], shape=(n, n))
    rows = sp.vstack([bends(n), np.ones((1, n))]).tocsr()
    x, slack = random.normal(size=n).clip(0), random.normal(size=n - 1).clip(0)
    offset = (x == 0) - matrix @ x - rows.T @ (slack == 0)
    game = nf.Game.affine(matrix, offset, nf.Orthant())
    assert_allclose(nf.solve(game, constraints=nf.Linear(rows, rows @ x + slack)).x, x, atol=1e-6)


def test_a_constraint_for_each_player_compiles_nothing(compilations):
    wishes = np.random.default_rng(0).random((1000, 3))
    game = nf.Game.affine(sp.eye_array(3000), -wishes.ravel(), [nf.Reals(3)] * 1000)
    budgets = [nf.Linear([1, 1, 1], i % 4, equality=True, player=i) for i in range(1000)]
    found = nf.solve(game, constraints=budgets)
    assert not compilations
    prices = (wishes.sum(axis=1) - np.arange(1000) % 4) / 3
    assert_allclose(np.concatenate(found.multipliers), prices, atol=1e-8)
    assert_allclose(found.x, (wishes - prices[:, None]).ravel(), atol=1e-8)


def test_large_programs_without_a_solution_are_proved_so():
    game = nf.Game.affine(sp.csr_array((3600, 3600)), -1, nf.Orthant())
    too_much = [matching(60), nf.Linear(np.ones(3600), 59)]
    assert nf.solve(game, constraints=too_much, strict=False).status == "infeasible"
    too_little = nf.Linear(sp.eye_array(10, 3600), 1)
    assert nf.solve(game, constraints=too_little, strict=False).status == "no_equilibrium"


@pytest.mark.parametrize("differentiate", [jax.grad, jax.jacfwd])
def test_the_derivative_of_a_long_string_under_load(differentiate):
    n = 4000
    chain = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n))

    def mean_sag(load):
        game = nf.Game.affine(chain, -load * jnp.ones(n) / (n + 1) ** 2, nf.Orthant())
        return nf.solve(game).x.mean()

    assert_allclose(differentiate(mean_sag)(1.0), (n + 2) / (12 * (n + 1)), rtol=1e-7)


def test_an_assignments_cost_moves_with_the_prices_that_it_pays():
    price = np.random.default_rng(0).random((60, 60))

    def total(price):
        game = nf.Game.affine(sp.csr_array((3600, 3600)), price.ravel(), nf.Orthant())
        return nf.solve(game, constraints=matching(60)).x @ price.ravel()

    paid = np.zeros((60, 60))
    paid[scipy.optimize.linear_sum_assignment(price)] = 1
    assert_allclose(jax.grad(total)(price), paid, atol=1e-7)


@pytest.mark.parametrize("differentiate", [jax.jacrev, jax.jacfwd])
def test_a_sparse_derivative_on_simplices_agrees_with_differences(differentiate):
    n, random = 300, np.random.default_rng(0)
    matrix = sp.diags_array([-0.5, 1, -0.5, 1.0], offsets=[-1, 0, 1, 7], shape=(n, n))
    matrix = matrix + 2 * sp.eye_array(n)
    offset, tilt, probes = random.normal(size=n), random.normal(size=n), random.normal(size=(2, n))

    def outputs(p):
        space = nf.Simplices.of_sizes([3] * 100, p[0] * jnp.ones(100))
        game = nf.Game.affine(matrix, offset + p[1] * tilt, space)
        return probes @ nf.solve(game, 1e-12, constraints=nf.Linear(sp.eye_array(30, n), p[2])).x

    p = np.array([1.0, 0.3, 0.45])
    differences = [(outputs(p + h) - outputs(p - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
    assert_allclose(differentiate(outputs)(p), np.transpose(differences), atol=1e-5)
