import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf
from nashflow.core import Blocks, Copies

SETS = {
    "box": nf.Box([0, -1, 2, -3], [1, 1, 2, 0]),
    "open box": nf.Box([0, -np.inf, -np.inf], [np.inf, 1, np.inf]),
    "ball": nf.Ball(3, 2.0, [1, 0, -1]),
    "simplex": nf.Simplex(4, 3.0),
    "ragged": nf.Simplices(
        [0, 0, 0, 1, 2, 2], [1, 2, 0, 0], [True, False, True, True, True, False]
    ),
    "mixed": nf.Product(nf.Ball(2), nf.Ball(2, 3.0), nf.Box(0, 1), nf.Simplex(2)),
}


@jax.jit
def probe(space, v, seed):
    y, nearest = space.sample(jax.random.key(seed)), space.project(v)
    inside = [space.contains(x) for x in (y, nearest, space.default_point())]
    others = space.minimize_linear(v), space.tangent(y - nearest), space.natural_map(y, v)
    return y, nearest, inside, *others, space.project(y - v), space.diameter


@pytest.mark.parametrize("space", SETS.values(), ids=SETS)
@given(st.integers(0, 2**31), st.sampled_from([1e-3, 1, 1e3]))
def test_the_geometry_of_every_set(space, seed, scale):
    v = scale * np.random.default_rng(seed).normal(size=space.size)
    y, nearest, inside, corner, along, natural, stepped, diameter = jax.device_get(
        probe(space, v, seed)
    )
    assert all(inside)
    assert (v - nearest) @ (y - nearest) <= 1e-9 * scale
    assert v @ corner <= min(v @ y, v @ nearest) + 1e-9 * scale
    assert np.linalg.norm(y - corner) <= diameter + 1e-9
    assert np.isfinite(diameter) == space.bounded
    assert_allclose(along, y - nearest, atol=1e-9)
    assert_allclose(natural, y - stepped, atol=1e-9)


def test_projection_onto_a_simplex():
    project = jax.jit(lambda x: nf.Simplex(3).project(x))
    assert_allclose(project(np.array([-0.3, -0.7, -1.5])), [0.7, 0.3, 0])
    assert_allclose(project(np.array([1e30, 1e30, 0])), [0.5, 0.5, 0])
    assert np.isnan(project(np.array([np.nan, 0, 1]))).any()
    assert_allclose(jax.jacfwd(project)(np.array([0.7, 0.3, -1]))[0], [0.5, -0.5, 0])


def test_projection_onto_very_many_simplices():
    x, mass = np.random.default_rng(0).normal(size=(10_001, 3)), np.linspace(0, 2, 10_001)
    space = nf.Simplices(np.arange(x.size) // 3, mass, np.arange(x.size) % 3 < 2)
    first = np.clip((x[:, 0] - x[:, 1] + mass) / 2, 0, mass)
    expected = np.column_stack([first, mass - first, 0 * mass])
    assert_allclose(space.project(x.ravel()), expected.ravel(), atol=1e-14)


def test_inactive_coordinates_never_count():
    space, v = SETS["ragged"], jnp.array([1, np.nan, 3, 4, 5, np.nan])
    assert_allclose(space.sum(v), [4, 4, 5, 0])
    assert_allclose(space.min(v), [1, 4, 5, np.inf])
    assert_allclose(space.project(v), [0, 0, 1, 2, 0, 0])


def test_default_points_are_central_or_interior():
    assert_allclose(SETS["box"].default_point(), [0.5, 0, 2, -1.5])
    assert_allclose(SETS["open box"].default_point(), [1, 0, 0])


def test_products_collapse():
    boxes = nf.Product(nf.Box(0, 1), nf.Orthant(2), nf.Reals((2, 2)))
    assert (type(boxes), boxes.size, boxes.bounded) == (nf.Box, 7, False)
    simplices = nf.Product([nf.Simplex(2), nf.Simplices.of_sizes([1, 3], [4, 5])])
    assert simplices.group.tolist() == [0, 0, 1, 2, 2, 2]
    assert simplices.mass.tolist() == [1, 4, 5]
    assert isinstance(nf.Product([nf.Ball(2)] * 1000), Copies)
    assert isinstance(SETS["mixed"], Blocks)
    assert SETS["mixed"].factor_of.tolist() == [0, 0, 1, 1, 2, 3, 3]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nf.Box([0, 2], [1, 1]), "empty: at coordinate 1, `lower` is 2.0"),
        (lambda: nf.Box(np.inf, np.inf), "empty"),
        (lambda: nf.Box([0, 0], [1, 1, 1]), r"`lower` has shape \(2,\) and `upper` \(3,\)"),
        (lambda: nf.Box([0, 0], 1, 3), r"`shape` is \(3,\)"),
        (lambda: nf.Box(np.nan, 1), "`lower` holds nan"),
        (lambda: nf.Box(0, None), "`upper`"),
        (lambda: nf.Box("low", 1), "`lower` must be a number"),
        (lambda: nf.Orthant(0), "`shape` is 0"),
        (lambda: nf.Ball(2, -1), "`radius` is -1.0"),
        (lambda: nf.Ball(2, 1, [0, 0, 0]), "`center` has shape"),
        (lambda: nf.Simplex(2.5), "`n` is 2.5"),
        (lambda: nf.Simplex(2, -1), "Simplex 0 is empty"),
        (lambda: nf.Simplices([0, 2]), "Simplex 1 is empty"),
        (lambda: nf.Simplices([1, 0]), "`group` must be a vector of ascending"),
        (lambda: nf.Product(), "one or more sets"),
    ],
)
def test_bad_sets(build, message):
    with pytest.raises(nf.InputError, match=message):
        build()
