"""Every learner, on every set that it supports.

Each pair compiles once: the tests change only numbers, and noise of 1e-300 stands for none.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nashflow as nf

SIZE, STEPS, SILENT = 6, 4000, 1e-300
SETS = {
    "simplices": nf.Simplices(np.array([0, 0, 1, 1, 1, 1]), [1.0, 3.0], np.arange(SIZE) != 4),
    "product": nf.Product(nf.Ball(2, 2.0), nf.Simplex(3), nf.Box(0, 1)),
    "orthant": nf.Orthant(SIZE),
}
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]
SKEW = TURN @ np.kron(np.diag([1.0, 2, 3]), [[0, 1], [-1, 0]]) @ TURN.T
CUBIC = nf.Bregman(lambda x: x**2 / 2 + x**3 / 3, lambda y: (jnp.sqrt(1 + 4 * y) - 1) / 2)
ON_SIMPLICES = {
    "hedge": nf.Hedge(),
    "smoothed": nf.DSMD("smoothed"),
    "bregman": nf.DSMD(CUBIC),
    "arep": nf.AREP(),
    "regret-matching": nf.RegretMatching(),
}
ON_ANY_SET = {
    "omod": nf.OMoD(),
    "omomd": nf.OMoMD(),
    "dual-averaging": nf.DualAveraging(),
    "optimistic": nf.Optimistic(),
    "extragradient": nf.Extragradient(),
    "optax": nf.Optax(optax.adam(0.01)),
}
LEARNERS = ON_SIMPLICES | ON_ANY_SET
PAIRS = [(name, "simplices") for name in ON_SIMPLICES] + [(a, s) for a in ON_ANY_SET for s in SETS]


def field(x, p):
    return p["scale"] * (p["matrix"] @ (x - p["centre"]))


def run(pair, *, modulus=0.0, scale=1.0, noise=SILENT, steps=STEPS, **options):
    """Play a monotone game that has an equilibrium inside the set, away from the start."""
    space = SETS[pair[1]]
    centre = (space.sample(jax.random.key(1)) + space.default_point()) / 2
    matrix = SKEW + modulus * np.eye(SIZE)
    numbers = {"scale": scale, "matrix": matrix, "centre": centre}
    game = nf.Game.from_map(field, space, parameters=numbers)
    options = {"runs": 2} | options
    record = ("x", "loss")
    return nf.play(game, LEARNERS[pair[0]], steps, noise=noise, record=record, **options), centre


def declaring(guarantee):
    return [pair for pair in PAIRS if guarantee in LEARNERS[pair[0]].guarantees]


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_iterates_stay_feasible_at_any_scale(pair):
    space = SETS[pair[1]]
    for scale in (1e-6, 1.0, 1e6):
        played, _ = run(pair, scale=scale, noise=scale, steps=200)
        points = np.concatenate([played.history["x"].reshape(-1, SIZE), played.x, played.average])
        assert jax.vmap(space.contains)(points).all()


@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_a_run_depends_on_its_seed_and_number_alone(pair):
    def last(**options):
        return np.asarray(run(pair, noise=1.0, steps=50, **options)[0].x)

    batch = last(seed=3)
    np.testing.assert_array_equal(batch, last(seed=3))
    np.testing.assert_allclose(batch[1], last(seed=3, runs=[1, 7])[0], atol=1e-12)
    assert not np.allclose(batch[0], batch[1])
    assert not np.allclose(batch, last(seed=4))


@pytest.mark.parametrize("pair", [p for p in PAIRS if p[1] == "simplices"], ids="-".join)
def test_a_batch_equals_its_runs_one_by_one(pair):
    batch, _ = run(pair, noise=1.0, steps=30, runs=None, seed=[5, 6])
    for row, seed in enumerate([5, 6]):
        alone, _ = run(pair, noise=1.0, steps=30, runs=None, seed=seed)
        np.testing.assert_allclose(batch.history["x"][row], alone.history["x"], atol=1e-10)


@pytest.mark.parametrize("pair", declaring("no-regret"), ids="-".join)
@pytest.mark.parametrize("noise", [SILENT, 1.0])
def test_regret_grows_as_a_square_root(pair, noise):
    played, centre = run(pair, noise=noise, modulus=0.0 if SETS[pair[1]].bounded else 0.5)
    x, loss, space = played.history["x"][0], played.history["loss"][0], SETS[pair[1]]
    best = space.minimize_linear(loss.sum(0)) if space.bounded else centre
    reach = space.diameter if space.bounded else 1 + np.linalg.norm(x[0] - centre)
    seen = np.sqrt((loss**2).sum() + STEPS * SIZE * noise**2)
    assert (loss * (x - np.asarray(best))).sum() <= 2 * reach * seen
    judge = played.game.gap if space.bounded else played.game.residual
    assert judge(played.average[0]) < judge(x[0]) / 4


@pytest.mark.parametrize("pair", declaring("last-iterate"), ids="-".join)
def test_the_last_iterate_converges_in_a_merely_monotone_game(pair):
    played, _ = run(pair, steps=20_000, at="log")
    assert played.game.residual(played.x[0]) < 1e-6


@pytest.mark.parametrize("pair", [p for p in PAIRS if p[0] != "optax"], ids="-".join)
def test_default_steps_do_not_depend_on_the_units_of_loss(pair):
    small, large = (run(pair, modulus=1.0, scale=s, steps=20)[0].x for s in (1e-6, 1e6))
    np.testing.assert_allclose(small, large, atol=1e-7)
