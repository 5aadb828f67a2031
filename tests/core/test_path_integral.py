import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.integrate
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf
from nashflow.core._arrays import shareable
from nashflow.core._degree import degree


def steps(x, edges):
    return jnp.sum(x[:, None] > edges[None], axis=1).astype(float)


def staircase(edges):
    return nf.Game.from_map(steps, nf.Reals(1), parameters=np.asarray(edges))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_affine_maps_are_exact(form):
    random = np.random.default_rng(0)
    A, (b, o, x) = random.normal(size=(3, 3)), random.normal(size=(3, 3))
    equation_74 = (x @ A @ x + x @ (A - A.T) @ o - o @ A @ o) / 2 + b @ (x - o)
    found = nf.path_integral_estimate(nf.Game.affine(form(A), b), o, x)
    assert found.error == 0
    assert_allclose(found.value, equation_74, rtol=1e-14)


@given(st.lists(st.floats(0, 1) | st.sampled_from([1e-9, 0.5, 1 - 1e-9]), min_size=3, max_size=3))
def test_jumps_are_found_anywhere_and_the_error_covers_them(edges):
    found = nf.path_integral_estimate(staircase(edges), [0], [1])
    assert abs(found.value - (3 - sum(edges))) <= found.error + 1e-14
    assert found.error < 1e-10


def test_tail_drop_agrees_with_scipy_when_scipy_is_told_where_the_jump_is():
    game, random = nf.games.tail_drop(3, 2), np.random.default_rng(0)
    for a, b in zip(
        random.uniform(0, 0.3, (200, 3)), random.uniform(0.5, 1, (200, 3)), strict=True
    ):

        def congested(t, a=a, b=b):
            x = a + t * (b - a)
            return (1 - 2 * (x.sum() - x) / x.sum() ** 2) @ (b - a)

        jump = (1 - a.sum()) / (b - a).sum()
        expected = a.sum() - 1 + scipy.integrate.quad(congested, jump, 1)[0]
        assert abs(nf.path_integral(game, a, b) - expected) < 1e-11


def test_a_loose_tolerance_reports_its_error():
    found = nf.path_integral_estimate(staircase([0.1, 0.37, 0.9]), [0], [1], tol=1e-2)
    assert 1e-8 < abs(found.value - 1.63) <= found.error < 1e-2


def test_singular_ends_and_undefined_middles():
    game = nf.Game.from_map(lambda x: x**-0.5, nf.Orthant(1))
    assert_allclose([nf.path_integral(game, [0], [4]), nf.path_integral(game, [4], [0])], [4, -4])
    with pytest.raises(nf.NotConverged, match="undefined"):
        nf.path_integral(game, [-1], [4])


def test_a_pole_is_refused_in_any_units():
    with pytest.raises(nf.NotConverged, match="unbounded"):
        nf.path_integral(nf.Game.from_map(lambda x: 1e-30 / x, nf.Orthant(1)), [0], [1])


@pytest.mark.parametrize(
    ("transformation", "start"),
    [(jax.jit, -1.0), (jax.grad, 0.0), (lambda f: jax.jit(jax.grad(f)), -1.0)],
)
def test_a_traced_failure_raises(transformation, start):
    game = nf.Game.from_map(lambda x: x**-0.5, nf.Orthant(1))
    with pytest.raises((RuntimeError, ValueError), match="undefined"):
        transformation(lambda a: nf.path_integral(game, a, [4]))(np.array([start])).item()


def test_a_derivative_that_a_jump_would_falsify_raises():
    slope = jax.grad(lambda b: nf.path_integral(nf.games.tail_drop(2, 2), [0.1, 0.2], b))
    assert_allclose(slope(np.array([0.3, 0.5])), -1)
    with pytest.raises((RuntimeError, ValueError), match="the map jumps"):
        slope(np.array([0.9, 0.5])).tolist()


def test_terms_that_cancel_and_segments_at_the_level_of_rounding():
    whirl = nf.Game.from_map(lambda x: jnp.array([-x[1], x[0]]) * jnp.exp(x @ x), nf.Reals(2))
    assert abs(nf.path_integral(whirl, [0.1, 0.3], [0.3, 0.9])) < 1e-14
    assert abs(nf.path_integral(whirl, [0.1, 0.3], [0.1 + 1e-15, 0.3])) < 1e-15
    assert nf.path_integral(whirl, [0.1, 0.3], [0.1, 0.3]) == 0


def test_a_black_box():
    game = nf.Game.from_map(np.sinh, nf.Reals(2), black_box=True)
    assert_allclose(nf.path_integral(game, [0, 0], [1, 2]), np.cosh([1, 2]).sum() - 2, rtol=1e-12)


def test_derivatives_match_finite_differences():
    def loss(v):
        return nf.path_integral(nf.games.resource_allocation([1, 2], v[0]), v[1:3], v[3:])

    v = np.array([1.5, 0.2, 0.6, 0.9, 0.3])
    differences = [(loss(v + h) - loss(v - h)) / 2e-6 for h in 1e-6 * np.eye(5)]
    assert_allclose(jax.jit(jax.grad(loss))(v), differences, rtol=1e-7)


def test_the_derivative_of_a_potential_is_its_map_even_across_kinks():
    game = staircase([0.1, 0.37, 0.9])
    slope = jax.jit(jax.grad(lambda b: nf.path_integral(game, [0.0], b)))(jnp.array([0.5]))
    assert_allclose(slope, [2])


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: 2 * x[::-1] - x.sum() / 3, 1),
        (lambda x: (x @ x, x**2), 2),
        (lambda x: jnp.where(np.array([True, False]), x, 0), 1),
        (lambda x: jnp.where(x > 0, x, 0), np.inf),
        (lambda x: x[x[0].astype(int)], np.inf),
        (lambda x: x.astype(int) * 1.0, np.inf),
        (lambda x: 1 / x, np.inf),
        (lambda x: x**-1, np.inf),
        (jax.checkpoint(lambda x: x * x), 2),
        (jnp.abs, np.inf),
        (jax.nn.relu, np.inf),
    ],
)
def test_degree_never_understates(function, expected):
    assert degree(function, jnp.ones(2)) == expected


def test_bad_input():
    game = nf.games.nonconvex_loss()
    with pytest.raises(nf.InputError, match=r"`b` has shape \(3,\)"):
        nf.path_integral(game, [0, 0], [1, 1, 1])
    with pytest.raises(nf.InputError, match="`tol` is 0"):
        nf.path_integral_estimate(game, [0, 0], [1, 1], tol=0)


def test_a_point_may_be_overwritten_once_the_call_returns():
    game, x = nf.games.resource_allocation(np.ones(400_000)), shareable((400_000,), np.dtype(float))
    for _ in range(10):
        x[:] = 0.5
        found = nf.welfare(game, x)
        x[::-1] = 0.9
        assert_allclose(found, 1 - 200_000)
