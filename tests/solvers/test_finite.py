"""Finite games, checked cell by cell."""

import equinox as eqx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf

seeds = st.integers(0, 2**32 - 1)


def regrets(first, second, z):
    x, y = np.split(np.asarray(z), [len(first)])
    assert_allclose([x.sum(), y.sum()], 1)
    assert min(x.min(), y.min()) >= 0
    return (first @ y).max() - x @ first @ y, (x @ second).max() - x @ second @ y


def tables(random, kind, shape):
    both = (2, *shape)
    if kind == "ties":
        return random.integers(0, 3, both).astype(float)
    if kind == "nearly zero-sum":
        return random.normal(size=shape)[None] * [[[1]], [[-1]]] + 0.05 * random.normal(size=both)
    if kind == "mixed units":
        return random.normal(size=both) * [[[1e-6]], [[1e6]]]
    if kind == "outliers":
        return random.normal(size=both) - 1e9 * (random.random(both) < 0.1)
    return random.integers(0, 100, both).astype(float)


@pytest.mark.parametrize("kind", ["integers", "ties", "nearly zero-sum", "mixed units", "outliers"])
@given(seeds, st.integers(1, 30), st.integers(1, 30))
def test_two_players_always_get_an_equilibrium(kind, seed, rows, columns):
    first, second = payoffs = tables(np.random.default_rng(seed), kind, (rows, columns))
    found = nf.solve(nf.games.normal_form(payoffs=payoffs))
    units = np.minimum(abs(payoffs).max(axis=(1, 2)), 1e6)
    assert np.all(regrets(first, second, found.x) <= 1e-9 * units)


def test_a_two_player_game_written_as_costs():
    first, second = tables(np.random.default_rng(0), "integers", (50, 50))
    costs = [lambda x, y: -x @ first @ y, lambda x, y: -x @ second @ y]
    found = nf.solve(nf.Game.from_costs(costs, [nf.Simplex(50)] * 2))
    assert_allclose(regrets(first, second, found.x), 0, atol=1e-7)


def test_a_start_at_an_equilibrium_is_kept():
    game = nf.games.normal_form(payoffs=[np.diag([2.0, 1]), np.diag([1.0, 2])])
    for start in ([1, 0, 1, 0], [0, 1, 0, 1], [2 / 3, 1 / 3, 1 / 3, 2 / 3]):
        assert_allclose(nf.solve(game, start=start).x, start, atol=1e-12)


def test_a_banned_action_is_not_played():
    banned = nf.Simplices([0, 0, 0, 1, 1, 1], active=[False, True, True, True, True, True])
    table = np.array([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])
    x = np.asarray(nf.solve(eqx.tree_at(lambda g: g.space, nf.games.zero_sum(table), banned)).x)
    assert x[0] == 0
    assert_allclose(regrets(-table[1:], table[1:], x[1:]), 0, atol=1e-8)


@pytest.mark.parametrize("shape", [(2, 6, 6), (3, 3, 2, 4)])
@settings(max_examples=8)
@given(seeds)
def test_the_optimum_is_the_least_cell(shape, seed):
    costs = np.random.default_rng(seed).integers(1, 100, shape).astype(float)
    anarchy = nf.price_of_anarchy(nf.games.normal_form(costs))
    assert_allclose(anarchy.optimal_cost, costs.sum(axis=0).min())


def test_the_optimum_of_tables_written_as_costs():
    first, second = np.random.default_rng(9).integers(1, 100, (2, 12, 12)).astype(float)
    costs = [lambda x, y: x @ first @ y, lambda x, y: x @ second @ y]
    anarchy = nf.price_of_anarchy(nf.Game.from_costs(costs, [nf.Simplex(12)] * 2))
    assert_allclose(anarchy.optimal_cost, (first + second).min())
