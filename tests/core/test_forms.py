import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from jax.experimental.sparse import BCOO
from numpy.testing import assert_allclose

import nashflow as nf

MARGINS, MATRIX, X = np.array([-9.0, -8, -7]), np.eye(3) + 1, np.array([0.5, 2, 1])
FIRMS, UNIT = [nf.Orthant()] * 3, [nf.Box(0, 1)] * 2


def firm(own, total, margin):
    return own * (total + margin)


COURNOT = {
    "costs": lambda: nf.Game.from_costs(
        [lambda *x, i=i: firm(x[i], sum(x), MARGINS[i]) for i in range(3)], FIRMS
    ),
    "indexed": lambda: nf.Game.from_costs(
        lambda i, x, m: firm(x[i], x.sum(), m[i]), FIRMS, parameters=MARGINS
    ),
    "aggregative": lambda: nf.Game.aggregative(firm, FIRMS, parameters=MARGINS),
    "map": lambda: nf.Game.from_map(lambda x: x + x.sum() + MARGINS, FIRMS),
    "black box": lambda: nf.Game.from_map(
        lambda x: [math.fsum([*x, x[i], MARGINS[i]]) for i in range(3)], FIRMS, black_box=True
    ),
    "dense": lambda: nf.Game.affine(MATRIX, MARGINS, nf.Orthant()),
    "sparse": lambda: nf.Game.affine(scipy.sparse.csc_matrix(MATRIX), MARGINS, FIRMS),
    "jax sparse": lambda: nf.Game.affine(BCOO.fromdense(MATRIX, nse=12), MARGINS, FIRMS),
}


@pytest.mark.parametrize("build", COURNOT.values(), ids=COURNOT)
def test_every_form_gives_the_same_game(build):
    game = build()
    field, jacobian = jax.jit(lambda game, x: (game(x), jax.jacrev(game)(x)))(game, X)
    assert_allclose(field, MATRIX @ X + MARGINS)
    assert_allclose(jacobian, MATRIX, atol=1e-6)
    assert game.owner.tolist() == [0, 1, 2]
    if game.has_costs:
        assert_allclose(game.costs(X), firm(X, X.sum(), MARGINS))
        assert_allclose(game.deviation_costs(X + 1, X), firm(X + 1, X.sum() + 1, MARGINS))
    if game.affine_form:
        assert_allclose(game.affine_form[0] @ X, MATRIX @ X)


@given(st.integers(0, 2**31), st.sampled_from([0, 0.1, 0.9]))
def test_sparse_storage_keeps_every_entry(seed, density):
    matrix = scipy.sparse.random_array((9, 9), density=density, rng=seed)
    stored, rebuilt = nf.Game.affine(matrix, 0).matrix, np.zeros((9, 9))
    np.add.at(rebuilt, (np.asarray(stored.rows)[:, None], stored.columns), stored.values)
    assert_allclose(rebuilt, matrix.toarray())


def test_minimax_with_pytree_strategies():
    generator = {"weights": nf.Reals((2, 2)), "bias": nf.Box(0, 1)}
    game = nf.Game.minimax(lambda g, d: d @ g["weights"] @ d + g["bias"], generator, nf.Ball(2))
    x = game.point([{"bias": 0.5, "weights": np.eye(2)}, [0.6, 0.0]])
    slope, ascent = game.split(game(x))
    assert_allclose(slope["weights"], [[0.36, 0], [0, 0]])
    assert_allclose([slope["bias"], *ascent], [1, -1.2, 0])
    assert_allclose(game.costs(x), [0.86, -0.86])
    moved = game.point([{"bias": 0.25, "weights": 2 * np.eye(2)}, [0.0, 1.0]])
    assert_allclose(game.deviation_costs(moved, x), [0.72 + 0.25, -1.5])
    assert_allclose(game.join(game.split(x)), x)


def test_a_crowd_is_traced_once_and_evaluated_in_linear_memory():
    calls = []

    def cost(own, total):
        calls.append(None)
        return own * total

    game = nf.Game.aggregative(cost, [nf.Orthant()] * 10_000, contribution=jnp.square)
    compiled = jax.jit(lambda game, x: game(x)).lower(game, np.ones(10_000)).compile()
    assert len(calls) == 1
    assert compiled.memory_analysis().temp_size_in_bytes < 1e6
    assert_allclose(compiled(game, np.ones(10_000)), 10_002)


def test_the_subgradient_at_a_kink():
    kinks = [lambda x: jnp.maximum(x, 0), jnp.abs, lambda x: jnp.where(x > 0, 3 * x, 2 * x)]
    costs = [lambda *x, i=i: kinks[i](x[i]) for i in range(3)]
    assert nf.Game.from_costs(costs, [nf.Reals()] * 3)(np.zeros(3)).tolist() == [0.5, 1, 2]


def test_residual_and_gap():
    game, x = nf.Game.affine(np.eye(2), [1, -3], nf.Box(0, 1)), np.array([0.5, 0.25])
    assert_allclose(game.residual(x), np.hypot(0.5, 0.75))
    assert_allclose(game.gap(x), 1.5 * 0.5 + 2.75 * 0.75)
    assert nf.Game.affine([[0]], 1).residual(np.array([1e20])) == 1


def product(x, y):
    return x * y


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nf.Game.from_costs([product], UNIT), "`costs` has 1 functions.*2 sets"),
        (lambda: nf.Game.from_costs([product, 3], UNIT), "cost of player 1 is 3"),
        (lambda: nf.Game.from_costs([product] * 2, [UNIT[0], (0, 1)]), "set of player 1"),
        (lambda: nf.Game.from_costs([product] * 2, UNIT[0]), "one set per player"),
        (lambda: nf.Game.from_costs([product, lambda x: x], UNIT), "cost of player 1 as"),
        (lambda: nf.Game.from_costs([product, max], UNIT), "cannot trace the cost of player 1"),
        (lambda: nf.Game.from_costs([np.hypot] * 2, UNIT), "cannot trace the cost of player 0"),
        (lambda: nf.Game.from_costs([lambda x, y: None] * 2, UNIT), "player 0, but got NoneType"),
        (lambda: nf.Game.from_costs([product] * 2, [nf.Reals(2)] * 2), r"0, but got shape \(2,\)"),
        (lambda: nf.Game.from_costs(lambda i, x: x, UNIT), "scalar from the shared cost"),
        (lambda: nf.Game.from_costs(lambda i, x: MARGINS[i], UNIT), "cannot trace the shared"),
        (lambda: nf.Game.aggregative(firm, UNIT, parameters=MARGINS), "there are 2 players"),
        (lambda: nf.Game.aggregative(product, [UNIT[0], nf.Reals(2)]), "strategy of player 1"),
        (lambda: nf.Game.minimax(product, nf.Reals(2), nf.Reals(2)), "scalar from `objective`"),
        (lambda: nf.Game.from_map(np.sin, nf.Reals(2)), "black_box=True"),
        (lambda: nf.Game.from_map(jnp.sum, nf.Reals(2)), r"returns shape \(\), but `space` has 2"),
        (lambda: nf.Game.from_map(np.sum, nf.Reals(2), black_box=True), "returns shape"),
        (lambda: nf.Game.affine(np.ones((2, 3)), 0), "square matrix"),
        (lambda: nf.Game.affine(MATRIX, [1, 2]), "`offset` has shape"),
        (lambda: nf.Game.affine(MATRIX, 0, UNIT), "`space` has 2 coordinates"),
        (lambda: nf.Game.affine([[1, np.inf], [0, 1]], 0), r"holds inf at index \[0, 1\]"),
        (lambda: COURNOT["dense"]().costs(X), "no costs"),
    ],
)
def test_bad_games(build, message):
    with pytest.raises(nf.InputError, match=message):
        build()


def test_an_index_past_the_end_is_refused_not_clamped():
    with pytest.raises(nf.InputError, match=r"`field`.*out of bounds"):
        nf.Game.from_map(lambda x: jnp.array([x[1], x[2]]), nf.Box(0, 1, 2))
    with pytest.raises(nf.InputError, match=r"player 0.*out of bounds"):
        nf.Game.from_costs([lambda a: a[3]], [nf.Simplex(3)])


@pytest.mark.parametrize("method", ["__call__", "costs", "residual", "gap", "split"])
def test_a_strategy_may_be_a_list_but_not_of_another_length(method):
    call = getattr(nf.Game.from_costs([lambda a, b: a * b] * 2, [nf.Box(0, 1)] * 2), method)
    assert np.array_equal(call([1, 0.5]), call(np.array([1, 0.5])))
    with pytest.raises(nf.InputError, match="has 2 coordinates"):
        call(np.ones(3))
