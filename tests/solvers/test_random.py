"""Random monotone problems with a planted solution, checked by NumPy alone."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf

N = 12
seeds = st.integers(0, 2**32 - 1)


def monotone(random, kind, n=N):
    root, skew = random.normal(size=(2, n, n))
    skew, thin = skew - skew.T, root[:, : n // 3]
    strong, rotation = root @ root.T / n + skew + 0.1 * np.eye(n), np.linalg.qr(root)[0]
    units = np.logspace(-2, 2, n)
    return {
        "strong": strong,
        "skew": skew,
        "singular": thin @ thin.T,
        "singular skew": thin @ skew[: n // 3, : n // 3] @ thin.T,
        "condition 1e8": rotation * np.logspace(-8, 0, n) @ rotation.T,
        "mixed units": units[:, None] * strong * units,
    }[kind]


UNIQUE = ["strong", "condition 1e8", "mixed units"]
KINDS = [*UNIQUE, "skew", "singular", "singular skew"]


def plant(random, matrix, lower, upper, degenerate=False):
    """A solution and its offset; if `degenerate`, some bounds hold with no force on them."""
    z = 3 * random.normal(size=len(lower))
    x = np.clip(z, lower, upper)
    return x, (x - z) * (random.random(len(x)) < (0.5 if degenerate else 1)) - matrix @ x


def bounds(random):
    lower = np.where(random.random(N) < 0.3, -np.inf, -random.random(N))
    upper = np.where(random.random(N) < 0.5, np.inf, random.random(N))
    lower[:2], upper[:2] = [-np.inf, 0.5], [np.inf, 0.5]
    return lower, upper


@pytest.mark.parametrize("kind", KINDS)
@given(seeds, st.booleans())
def test_boxes(kind, seed, degenerate):
    random = np.random.default_rng(seed)
    matrix, (lower, upper) = monotone(random, kind), bounds(random)
    planted, offset = plant(random, matrix, lower, upper, degenerate)
    x = np.asarray(nf.solve(nf.Game.affine(matrix, offset, nf.Box(lower, upper))).x)
    assert np.linalg.norm(x - np.clip(x - matrix @ x - offset, lower, upper)) <= 1e-8
    assert np.all((lower <= x) & (x <= upper))
    if kind in UNIQUE:
        assert_allclose(x, planted, atol=1e-5)


@given(seeds, st.sampled_from([1e-14, 1e-8, 1e8, 1e14]))
def test_the_answer_does_not_depend_on_the_units_of_cost(seed, unit):
    random = np.random.default_rng(seed)
    matrix, (lower, upper) = monotone(random, "strong"), bounds(random)
    planted, offset = plant(random, matrix, lower, upper)
    game = nf.Game.affine(unit * matrix, unit * offset, nf.Box(lower, upper))
    assert_allclose(nf.solve(game).x, planted, atol=1e-7)


@given(seeds, st.sampled_from(KINDS))
def test_simplices_and_balls(seed, kind):
    random = np.random.default_rng(seed)
    matrix, offset = monotone(random, kind), random.normal(size=N)
    sets = [nf.Simplex(3), nf.Simplex(3, 2.0), nf.Ball(3), nf.Ball(3, 2.0)]
    x = np.asarray(nf.solve(nf.Game.affine(matrix, offset, sets)).x)
    field = (matrix @ x + offset).reshape(4, 3)
    least = field[:2].min(axis=1) @ [1, 2] - np.linalg.norm(field[2:], axis=1) @ [1, 2]
    assert abs(field.ravel() @ x - least) <= 1e-8 * (1 + np.linalg.norm(field))


@given(seeds, st.sampled_from(["uniform", "ties", "rank one"]))
def test_matrix_game_values_agree_with_highs(seed, kind):
    random = np.random.default_rng(seed)
    matrix = {
        "uniform": random.random((6, 9)),
        "ties": random.integers(-1, 2, (6, 9)),
        "rank one": np.outer(random.normal(size=6), random.normal(size=9)),
    }[kind]
    check_value(matrix)


def test_a_large_matrix_game_is_right_whether_or_not_pruning_guesses_well():
    random = np.random.default_rng(0)
    check_value(random.random((260, 260)))
    check_value(np.diag(random.uniform(1, 2, 260)))  # Every action is in use


def check_value(matrix):
    shift = 1 - matrix.min()
    program = scipy.optimize.linprog(
        -np.ones(len(matrix)), matrix.T + shift, np.ones(len(matrix.T))
    )
    x, y = np.split(np.asarray(nf.solve(nf.games.zero_sum(matrix)).x), [len(matrix)])
    assert_allclose([(x @ matrix).max(), (matrix @ y).min()], -1 / program.fun - shift, atol=1e-8)


@pytest.mark.parametrize("diffusion", [3.0, 2.0], ids=["well conditioned", "condition 1e7"])
def test_large_sparse(diffusion):
    n = 4000
    matrix = scipy.sparse.diags_array([-1, diffusion, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    offset = 1e-3 * np.sin(np.arange(n) / 500)
    x = np.asarray(nf.solve(nf.Game.affine(matrix, offset, nf.Orthant())).x)
    assert np.linalg.norm(np.minimum(x, matrix @ x + offset)) <= 1e-8


def whirl(x):
    return jnp.roll(x, 1) - jnp.roll(x, -1) + 0.1 * x**3 - jnp.cos(jnp.arange(x.size))


def test_large_matrix_free():
    x = np.asarray(nf.solve(nf.Game.from_map(whirl, nf.Box(-1, 1, 4000))).x)
    assert np.linalg.norm(x - np.clip(x - whirl(x), -1, 1)) <= 1e-8


class Cone(nf.AbstractSet):
    """The cone |x[1:]| <= x[0], which the solvers know only by its projection."""

    shape, bounded, diameter = (3,), False, np.inf

    def project(self, x):
        width = jnp.sqrt(x[1:] @ x[1:] + 1e-300)
        edge = jnp.maximum(x[0] + width, 0) / 2 * (x / width).at[0].set(1)
        return jnp.where(width <= x[0], x, edge)

    def default_point(self):
        return jnp.array([1.0, 0, 0])

    def minimize_linear(self, g):
        return jnp.where(jnp.linalg.norm(g[1:]) <= g[0], 0, -jnp.inf * g)

    def sample(self, key):
        return self.project(jax.random.normal(key, (3,)))


def test_a_users_own_set():
    skew = np.array([[0, 1, 2], [-1, 0, 3], [-2, -3, 0.0]]) + 0.01 * np.eye(3)
    x, field = np.array([5, 3, 4.0]), np.array([5, -3, -4.0])
    assert_allclose(nf.solve(nf.Game.affine(skew, field - skew @ x, Cone())).x, x, atol=1e-7)
