"""`jit`, `vmap` and `grad` through `solve`."""

import jax
import jax.numpy as jnp
import numpy as np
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


def test_new_numbers_cause_no_recompile():
    traces = []

    def field(x, target):
        traces.append(None)
        return x**3 + x - target

    games = [nf.Game.from_map(field, nf.Box(-k, k, 2), parameters=2.0 * k) for k in (1, 5)]
    assert_allclose(nf.solve(games[0]).x, 1)
    traces.clear()
    assert_allclose(nf.solve(games[1], tol=1e-10).x, 2)
    assert not traces
