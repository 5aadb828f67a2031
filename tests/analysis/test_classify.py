"""Every witness is checked here from the game alone, as a user would check it."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf

TABLE_1 = {"smooth": "abcde", "convex": "bcdefghi", "monotone": "cegi", "socially_convex": "dehi"}


@cache
def nine(letter):
    game = nf.games.venn_game(letter)
    return game, nf.classify(game)


def product(game, x, y):
    return (game(x) - game(y)) @ (x - y)


def bend(game, x, y):
    return game.costs(x) + game.costs(y) - 2 * game.costs((x + y) / 2)


def mean(witness, measure):
    rows = zip(witness["share"], witness["x"], witness["y"], strict=True)
    return sum(share * np.asarray(measure(x, y)) for share, x, y in rows)


def check(game, name, witness):
    x, y, owner = witness["x"], witness["y"], np.asarray(game.owner)
    assert all(map(game.space.contains, np.vstack([x, y])))
    if name in ("monotone", "convex"):
        assert product(game, x, y) < 0
        assert name == "monotone" or len(set(owner[x != y])) == 1
    elif name == "pseudo_monotone":
        assert game(x) @ (y - x) >= 0 > game(y) @ (y - x)
    elif name == "potential":
        assert abs(nf.circulation(game, x, y, witness["z"])[0]) > 1e-12
    elif name == "smooth":
        totals = mean(witness, lambda x, y: [game.costs(x), game.costs(y)]).sum(1)
        deviation = mean(witness, lambda x, y: game.deviation_costs(y, x).sum())
        assert deviation > 1e6 * np.abs(totals).max()
    elif "player" in witness:
        assert (x == y)[owner == witness["player"]].all()
        assert bend(game, x, y)[witness["player"]] > 0
    else:
        by_player = {
            "socially_convex": lambda x, y: bend(game, x, y),
            "weighted_monotone": lambda x, y: np.bincount(owner, (game(x) - game(y)) * (x - y)),
        }
        means = mean(witness, by_player[name])
        assert means.max() <= 0 > means.min()


def refuted(game, name, classes=None):
    verdict = getattr(classes or nf.classify(game), name)
    assert verdict.status == "refuted"
    check(game, name, verdict.witness)


@pytest.mark.parametrize("letter", "abcdefghi")
def test_table_1(letter):
    game, classes = nine(letter)
    for name, members in TABLE_1.items():
        if letter in members:
            assert getattr(classes, name).status == ("proved" if letter in "cegi" else "unrefuted")
        else:
            refuted(game, name, classes)


def test_table_1_is_reproduced(tmp_path):
    found = nf.studies.reproduce("table-1", tmp_path).figures
    assert {name.replace(" ", "_"): "".join(row) for name, row in found.items()} == TABLE_1


def test_weights_and_constants_of_the_nine_games():
    for letter, weights in zip("dehi", [(2 / 3, 1 / 3), (0.5, 0.5)] * 2, strict=True):
        assert_allclose(nine(letter)[1].socially_convex.weights, weights, atol=1e-9)
    constants = {"a": (0.5, 0.5), "b": (9, 0), "c": (0.5, 0.5), "e": (1, 0)}
    for letter, expected in constants.items():
        assert_allclose(nine(letter)[1].smooth.smoothness, expected, atol=1e-5)
    prices = [nine(letter)[1].smooth.price_of_anarchy for letter in "abcde"]
    assert prices == [None, pytest.approx(9, 1e-5), 1, None, None]


@pytest.mark.parametrize(("letter", "constants"), [("b", (10, 0)), ("d", (0.5, -1)), ("d", None)])
def test_smoothness_constants_hold_on_fresh_pairs(letter, constants):
    game, classes = nine(letter)
    on_y, on_x = constants or classes.smooth.smoothness
    x, y = np.random.default_rng(5).uniform(
        *((0.001, 1) if letter == "d" else (-9, 9)), (2, 999, 2)
    )
    costs, deviations = jax.vmap(game.costs), jax.vmap(game.deviation_costs)
    assert (deviations(y, x).sum(1) <= (on_y * costs(y) + on_x * costs(x)).sum(1)).all()


def test_theorem_9_weights_make_game_d_monotone():
    game, classes = nine("d")
    x, y = 10 ** np.random.default_rng(5).uniform(-3, 0, (2, 999, 2))
    terms = (jax.vmap(game)(x) - jax.vmap(game)(y)) * (x - y)
    for weights in (classes.weighted_monotone.weights, classes.socially_convex.weights):
        assert (terms @ weights >= 0).all()
    assert (terms.sum(1) < 0).any()


def test_a_printed_table_and_the_remaining_witnesses():
    game, classes = nine("f")
    for name in ("weighted_monotone", "pseudo_monotone", "potential"):
        refuted(game, name, classes)
    lines = repr(nine("c")[1]).splitlines()
    assert len(lines) == 7
    assert lines[0].split() == ["monotone", "proved", "modulus", "2,", "Lipschitz", "2"]


def kojima_shindo(x):
    a, b, c, d = x
    return jnp.array(
        [
            3 * a**2 + 2 * a * b + 2 * b**2 + c + 3 * d - 6,
            2 * a**2 + a + b**2 + 10 * c + 2 * d - 2,
            3 * a**2 + a * b + 2 * b**2 + 2 * c + 9 * d - 9,
            a**2 + 3 * b**2 + 2 * c + 3 * d - 3,
        ]
    )


def test_known_maps_that_are_not_monotone():
    refuted(nf.Game.from_map(kojima_shindo, nf.Orthant(4)), "monotone")
    refuted(nf.games.td(nf.games.baird()), "monotone")
    for senders, penalty in (2, 1.05), (2, 2), (2, 5), (3, 2):
        refuted(nf.games.tail_drop(senders, penalty), "monotone")
    assert nf.classify(nf.games.tail_drop(2, 2)).convex.status == "unrefuted"


def dented(x, parameters):
    """The identity, less a jump of `drop` across a plane and a narrow dent near `center`."""
    drop, depth, center = parameters
    dent = depth * (x - center) * jnp.exp(-jnp.sum((x - center) ** 2))
    return x - drop * (x.sum() > 0.3) - dent


@pytest.mark.parametrize(("drop", "depth"), [(1e-3, 0.0), (0.0, 1.05)])
def test_optimisation_finds_a_small_jump_and_a_small_region(drop, depth):
    parameters = drop, depth, np.linspace(-0.5, 0.5, 12)
    refuted(nf.Game.from_map(dented, nf.Box(-1, 1, 12), parameters=parameters), "monotone")


def test_a_nonlinear_monotone_map_is_never_proved_and_gets_its_constants():
    game = nf.Game.from_map(dented, nf.Box(-1, 1, 12), parameters=(0.0, 0.75, np.zeros(12)))
    classes = nf.classify(game)
    assert classes.monotone.status == classes.smooth.status == "unrefuted"
    assert_allclose(classes.monotone.modulus, 0.25, atol=1e-3)
    assert_allclose(classes.monotone.lipschitz, 1 + 1.5 * np.exp(-1.5), atol=1e-3)


def test_a_flat_modulus_is_not_mistaken_for_a_violation():
    assert nf.classify(nf.games.nonconvex_loss()).monotone.status == "unrefuted"


def test_the_spectrum_is_taken_on_the_set_s_own_directions():
    matrix = np.eye(3) - 5 * np.ones((3, 3))
    verdict = nf.classify(nf.Game.affine(matrix, 0, nf.Simplex(3))).monotone
    assert verdict.status == "proved"
    assert_allclose([verdict.modulus, verdict.lipschitz], 1)
    pinned = nf.Game.affine(np.diag([1, -1, 2]), 0, nf.Box([0, 1, 0], 1))
    assert nf.classify(pinned).monotone.modulus == 1
    refuted(nf.Game.affine(matrix, 0, nf.Box(0, 1)), "monotone")


@given(st.integers(0, 999), st.sampled_from([-1e-3, 0, 1e-3]), st.floats(-6, 6))
def test_affine_verdicts_hold_at_any_scale(seed, least, exponent):
    random = np.random.default_rng(seed)
    axes, skew = np.linalg.qr(random.normal(size=(3, 3)))[0], random.normal(size=(3, 3))
    units = np.array([1, 10**exponent, 1])
    matrix = (axes @ np.diag([least, 1, 2]) @ axes.T + skew - skew.T) * np.outer(units, units)
    game = nf.Game.affine(matrix, 0, nf.Box(-1 / units, 1 / units))
    if least < 0:
        refuted(game, "monotone")
    else:
        assert nf.classify(game).monotone.status == "proved"


def test_affine_weights_are_found_or_ruled_out():
    box, weights = nf.Box(-1, 1), np.array([1, 2, 7])
    skew = np.array([[0, 1, 2], [-1, 0, 3], [-2, -3, 0]])
    verdict = nf.classify(nf.Game.affine(skew / weights[:, None], 0, box)).weighted_monotone
    assert verdict.status == "proved"
    assert_allclose(verdict.weights, weights / 10)
    refuted(nf.Game.affine([[1, 3, 0], [3, 1, 0], [0, 0, 1]], 0, box), "weighted_monotone")


def test_pseudo_monotone_without_being_monotone():
    classes = nf.classify(nf.Game.affine(np.diag([-1, 0, 0]), [9, 0, 0], nf.Box(0, 1)))
    assert (classes.monotone.status, classes.pseudo_monotone.status) == ("refuted", "unrefuted")


def test_bad_input():
    with pytest.raises(nf.InputError, match="`game` is a list"):
        nf.classify([[1]])
    with pytest.raises(nf.InputError, match="not finite"):
        repr(nf.classify(nf.Game.from_map(jnp.log, nf.Box(-2, -1, 2))))


def test_a_matrix_game_has_a_potential_only_if_its_players_do_not_interact():
    assert nf.classify(nf.games.zero_sum([[1, -1, 0], [2, 0, 1]])).potential.status == "proved"
    assert nf.classify(nf.games.zero_sum([[1, -1, 0], [2, 0, 3]])).potential.status == "refuted"


@pytest.mark.parametrize("least", [1e-3, 0.0, -1e-3])
def test_a_large_affine_map_has_the_constants_of_its_spectrum(least):
    """The least eigenvalue lies in a cluster, and the matrix is normal, so both are known."""
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))[0]
    matrix = (axes * (least + 5 * np.linspace(0, 1, 300) ** 3)) @ axes.T
    verdict = nf.classify(nf.Game.affine(matrix, 0, nf.Box(0, 1))).monotone
    assert verdict.status == ("refuted" if least < 0 else "proved")
    assert verdict.modulus == pytest.approx(least, abs=1e-12)
    assert least < 0 or verdict.lipschitz == pytest.approx(5 + least, rel=1e-12)
