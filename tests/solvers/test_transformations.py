"""`jit`, `vmap` and `grad` through `solve`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf


def differences(function, x, step=1e-6):
    moves = step * np.eye(len(x))
    return np.stack([(function(x + h) - function(x - h)) / (2 * step) for h in moves], axis=-1)


def test_derivatives_agree_with_finite_differences():
    """The numbers enter by a closure, a bound, a mass and a constraint."""

    @jax.jit
    def answer(p):
        def first(x, y):
            return jnp.sum((x - p[0]) ** 2) + x @ y[:2] + x[0] ** 4

        def second(x, y):
            return y @ y - p[1] * y[0] - x @ y[:2]

        game = nf.Game.from_costs([first, second], [nf.Box(0, p[2], 2), nf.Simplex(3, p[3])])
        found = nf.solve(game, constraints=nf.Linear([1, 0, 1, 0, 0], p[4]))
        return jnp.concatenate([found.x, *found.multipliers])

    p = np.array([1.5, 1.0, 0.8, 1.2, 1.1])
    expected = differences(answer, p)
    assert np.abs(expected).max(axis=0).min() > 0.01
    assert_allclose(jax.jacrev(answer)(p), expected, atol=1e-7)


def test_a_batch_solves_each_game_and_marks_its_failures():
    random = np.random.default_rng(0)
    root, skew = random.normal(size=(2, 60, 4, 4))
    matrices = skew - skew.mT + (np.arange(60) % 2)[:, None, None] * root @ root.mT
    z = random.normal(size=(60, 4))
    offsets = np.maximum(-z, 0) - np.einsum("kij,kj->ki", matrices, np.maximum(z, 0))
    matrices[0], offsets[0] = 0, -1
    traces = []

    @jax.jit
    @jax.vmap
    def batch(matrix, offset):
        traces.append(None)
        return nf.solve(nf.Game.affine(matrix, offset, nf.Orthant()), strict=False)

    for scale in (1, 2):
        found = batch(matrices, scale * offsets)
        field = np.einsum("kij,kj->ki", matrices, found.x) + scale * offsets
        assert np.abs(np.minimum(found.x, field))[1:].max() < 1e-8
        assert found.converged.tolist() == [False] + [True] * 59
    assert (found.status, len(traces)) == ("not_found", 1)


def test_new_numbers_cause_no_recompile(compilations):
    def game(k):
        return nf.Game.from_map(lambda x: x**3 + x - 2.0 * k, nf.Box(-k, k, 2))

    assert_allclose(nf.solve(game(1)).x, 1)
    compilations.clear()
    assert_allclose(nf.solve(game(5), tol=1e-10).x, 2)
    assert not compilations


def test_a_constraint_reads_its_numbers_in_each_call():
    limits = {"total": 3.0}
    quota = nf.Inequality(lambda x: x.sum() - limits["total"])
    for limits["total"] in (3.0, 2.0):
        found = nf.solve(nf.games.cournot(10, 1, [1, 2, 3]), constraints=quota)
        assert_allclose(found.x.sum(), limits["total"])


MANY = {
    "a line of them": lambda t: (nf.Game.affine(np.ones((2, 2)), -t, nf.Box(0, [1, 3])), ()),
    "a tied program": lambda t: (
        nf.Game.affine(np.zeros((3, 3)), -t, nf.Orthant()),
        nf.Linear([1, 1, 1], 1),
    ),
    "coordination": lambda t: (nf.games.normal_form(payoffs=t * jnp.stack([np.eye(3)] * 2)), ()),
}


@pytest.mark.parametrize("name", MANY)
def test_of_many_equilibria_a_traced_call_gives_the_eager_one(name):
    def answer(t):
        game, constraints = MANY[name](t)
        return nf.solve(game, constraints=constraints).x

    assert_allclose(jax.jit(jax.vmap(answer))(jnp.array([1.5, 2])), [answer(1.5), answer(2.0)])


@pytest.mark.parametrize(
    ("game", "constraints", "isolated"),
    [
        (nf.games.cournot(10, 1, [1, 2, 30]), (), True),
        (nf.games.zero_sum([[1, -1], [-1, 1]]), (), True),
        (nf.games.zero_sum([[1, -1], [1, -1], [-1, 1]]), (), False),
        (*MANY["a line of them"](2.0), False),
        (*MANY["a tied program"](2.0), False),
        (*MANY["coordination"](2.0), True),
        (
            nf.Game.affine(np.zeros((2, 2)), [-2, -1], nf.Orthant()),
            nf.Linear(np.ones((2, 2)), 1),
            True,
        ),
    ],
)
def test_a_result_says_whether_it_is_one_of_a_continuum(game, constraints, isolated):
    assert nf.solve(game, constraints=constraints).isolated == isolated


def test_on_a_line_of_equilibria_the_derivative_is_the_least_movement():
    def first(t):
        return nf.solve(nf.Game.affine(np.ones((2, 2)), -t, nf.Box(0, 5))).x[0]

    assert_allclose([jax.grad(first)(2.0), jax.jacfwd(first)(2.0)], 0.5)


def test_a_batch_has_certificates_for_each_member():
    def market(intercept):
        return nf.games.cournot(intercept, 1, [1, 2, 3], capacities=9)

    batch = jax.vmap(lambda intercept: nf.solve(market(intercept)))(jnp.array([10.0, 11, 12]))
    assert_allclose(batch.gap, np.zeros(3), atol=1e-9, strict=True)
    assert_allclose(batch.gains, np.zeros((3, 3)), atol=1e-9, strict=True)
    # A higher intercept leaves each firm a slope of the difference, in the first market.
    assert_allclose(market(10).residual(batch.x[:2]), [0, 3**0.5], atol=1e-9)


def test_solving_without_jit():
    game = nf.Game.from_map(lambda x: x**3 + x - 2, nf.Orthant(2))
    with jax.disable_jit():
        assert_allclose(nf.solve(game).x, 1)
        assert_allclose(nf.solve(nf.games.cournot(10, 1, [1, 2, 3])).x, [3, 2, 1])


def test_a_kink_is_solved_under_jit():
    def median(shift):
        cost = [lambda x: abs(x - shift - np.array([0.0, 1, 7])).sum()]
        return nf.solve(nf.Game.from_costs(cost, [nf.Reals()])).x[0]

    assert_allclose(jax.jit(median)(0.25), 1.25)


@pytest.mark.parametrize("differentiate", [jax.grad, jax.jacfwd])
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda t: nf.Game.from_costs([lambda x: abs(x - t - 1) + x / 2], [nf.Reals()]), "kink"),
        (lambda t: nf.Game.from_map(lambda x: x - jnp.sqrt(t), nf.Reals(1)), "derivative"),
        (lambda t: nf.Game.affine([[0.0]], 1 + t), "did not converge"),
        (lambda t: nf.Game.from_costs([lambda x: jnp.maximum(x - t, t - x)], [nf.Reals()]), "kink"),
        (lambda t: nf.Game.from_map(lambda x: x**3 - t, nf.Reals(1)), "singular"),
    ],
    ids=["on a kink", "infinite", "no equilibrium", "on a tie", "flat root"],
)
def test_a_derivative_that_cannot_be_had_raises(differentiate, build, message):
    with pytest.raises(RuntimeError, match=message):
        differentiate(lambda t: nf.solve(build(t), strict=False).x[0])(0.0).block_until_ready()
