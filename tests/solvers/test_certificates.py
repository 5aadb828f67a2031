"""No wrong answer: maxima, kinks, games without equilibria, and bad requests."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf


def failure(game, **options):
    with pytest.raises(nf.NotConverged) as caught:
        nf.solve(game, **options)
    assert not caught.value.result.converged
    return caught.value.result.status, str(caught.value)


def quartic(i, x, p):
    own, other = x[i], x[1 - i]
    return p[0] * own**4 + p[1] * own**2 + p[2] * own + p[3] * (1 - 2 * i) * (own - other) ** 2


def quartic_game(*p):
    return nf.Game.from_costs(quartic, [nf.Box(-2, 2)] * 2, parameters=np.array(p, float))


def test_a_maximum_is_not_accepted():
    game = quartic_game(1, -2, 0, 0)
    assert game.residual(game.space.default_point()) == 0
    assert_allclose(np.abs(nf.solve(game).x), 1)


def test_a_local_minimum_is_not_accepted():
    best = np.roots([4, 0, -4, 0.01]).min()
    assert_allclose(nf.solve(quartic_game(1, -2, 0.01, 0), start=[1, 1]).x, best)


def test_hide_and_seek_has_rest_points_but_no_equilibrium():
    status, message = failure(quartic_game(0, 0, 0, 1))
    assert status == "profitable_deviation"
    assert "player 1, who can gain" in message


def test_gains_match_the_closed_form():
    responses = nf.best_responses(quartic_game(0, 1, -2, 0), [0.5, -2])
    assert_allclose(responses.gains, [0.25, 9])
    assert_allclose(responses.x, 1, atol=1e-6)


def test_tail_drop_off_and_on_its_kink():
    assert_allclose(nf.solve(nf.games.tail_drop(3, 2)).x, 4 / 9, atol=1e-10)
    assert_allclose(nf.solve(nf.games.tail_drop(2, 1.5)).x, 0.75, atol=1e-10)
    for start in (None, [0.9, 0.02], [0, 0], [1, 1]):
        found = nf.solve(nf.games.tail_drop(2, 3), start=start)
        assert_allclose(found.x.sum(), 1, atol=1e-8)
        assert found.x.min() >= 1 / 3 - 1e-4
        assert found.gains.max() < 1e-7


@pytest.mark.parametrize(
    ("letter", "equilibria"),
    [
        ("a", [[0, 0]]),
        ("b", [[0, 0]]),
        ("d", [[1, 1]]),
        ("f", [[-0.689398350065] * 2, -1 + np.sqrt(0.75) * np.array([1, -1])]),
        ("g", [[0, -0.5]]),
    ],
)
def test_the_papers_small_games(letter, equilibria):
    x = np.asarray(nf.solve(nf.games.venn_game(letter)).x)
    assert min(np.abs(y - e).max() for e in np.array(equilibria) for y in (x, x[::-1])) < 1e-11


@pytest.mark.parametrize(
    ("matrix", "offset", "lower"),
    [
        (np.zeros((2, 2)), [1, 1], -np.inf),
        ([[0, 1], [-1, 0]], [0, -1], 0),
        ([[1, 1], [1, 1]], [1, -1], -np.inf),
        (np.zeros((2, 2)), [-1e-12, 0], 0),
    ],
)
def test_no_equilibrium_is_proved_for_affine_maps(matrix, offset, lower):
    status, message = failure(nf.Game.affine(matrix, offset, nf.Box(lower, np.inf)))
    assert status == "no_equilibrium"
    assert message.startswith("No equilibrium exists")


def fading(x, p):
    return -p[0] / (1 + x) - p[1] * jnp.exp(-x) - p[2]


@pytest.mark.parametrize("weights", np.eye(3))
def test_a_residual_that_fades_at_infinity_is_no_equilibrium_and_no_proof(weights):
    status, message = failure(nf.Game.from_map(fading, nf.Orthant(1), parameters=weights))
    assert status == "not_found"
    assert message.startswith("No equilibrium was found")


def test_constraints_that_nothing_satisfies():
    game = nf.Game.affine(np.eye(2), 0, nf.Orthant())
    status, message = failure(game, constraints=nf.Linear([1, 1], -1))
    assert status == "infeasible"
    assert "Loosen the constraints" in message
    found = nf.solve(game, constraints=nf.Linear([1, 1], -1e-3), strict=False)
    assert (found.status, bool(found.converged)) == ("infeasible", False)
    assert repr(found).endswith("status='infeasible')")


def test_a_tolerance_below_rounding_is_not_reported_as_met():
    root = np.random.default_rng(0).normal(size=(20, 20))
    game = nf.Game.affine(1e12 * (root @ root.T + np.eye(20)), 1e12 * root[0], nf.Reals())
    assert "raise `tol`" in failure(game, tol=1e-12)[1]


def test_constraints_of_one_player_and_equalities():
    game = nf.Game.affine(np.eye(4), [-3, -4, -1, -2], [nf.Reals(2), nf.Reals(2)])
    disc = nf.Inequality(lambda own: own @ own - 1, player=0)
    found = nf.solve(game, constraints=[disc, nf.Linear([1, 1], 5, equality=True, player=1)])
    assert_allclose(found.strategies, [[0.6, 0.8], [2, 3]])
    assert_allclose(found.multipliers, [[2], [-1]])


def test_price_of_anarchy_of_a_cournot_market():
    # Three equal firms earn 3 (a - c)^2 / 16 between them, and a monopoly (a - c)^2 / 4.
    anarchy = nf.price_of_anarchy(nf.games.cournot(10, 1, [2, 2, 2]))
    assert_allclose([anarchy.equilibrium_cost, anarchy.optimal_cost], [-12, -16])
    assert_allclose([anarchy.ratio, anarchy.loss, anarchy.optimum.x.sum()], [4 / 3, 4, 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 0}, "`tol` is 0"),
        ({"tol": 1e-20}, "precision of float64"),
        ({"start": [1, 2, 3]}, r"`start` has shape \(3,\)"),
        ({"start": [1, -2]}, "`start` is outside the set of player 1"),
        ({"constraints": [nf.Linear([1, 1, 1], 1)]}, r"`constraints\[0\]`.*shapes"),
        ({"constraints": [nf.Linear([1], 1, player=2)]}, "names player 2"),
        ({"constraints": [abs]}, "Give an nf.Linear or an nf.Inequality"),
        ({"constraints": nf.Inequality(np.exp)}, r"cannot trace `constraints\[0\]`"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.solve(nf.Game.affine(np.eye(2), 0, nf.Orthant()), **options)


def test_a_cost_that_falls_for_ever_is_not_mistaken_for_a_kink():
    assert failure(nf.Game.from_costs([lambda x: -jnp.log(x)], [nf.Orthant()]))[0] == "not_found"
