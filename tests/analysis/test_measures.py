import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import nashflow as nf

MATRIX = np.array([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])
EQUILIBRIUM = np.tile([3, 2, 1], 2) / 6
ROUNDS = np.arange(1, 41)
RECORD = "x", "average", "regret", "discounted_regret"


@pytest.fixture(scope="module")
def run():
    learner = nf.Hedge(0.5, decay=0.5)
    return nf.play(nf.games.zero_sum(MATRIX), learner, 40, noise=0.3, runs=3, record=RECORD)


def action_regrets(x):
    """What each player loses in each round against each of its actions."""
    losses = np.stack([x[..., 3:] @ MATRIX.T, -x[..., :3] @ MATRIX], axis=-2)
    return (x.reshape(losses.shape) * losses).sum(-1, keepdims=True) - losses


def test_regrets_follow_their_definitions(run):
    each = action_regrets(run.history["x"])
    total, steps = each.cumsum(1).max(-1), 0.5 / np.sqrt(ROUNDS)
    weighted = (each * steps[:, None, None]).cumsum(1).max(-1).sum(-1) / steps.cumsum()
    expected = {
        "instantaneous_regret": each.max(-1).sum(-1),
        "regret": total.sum(-1),
        "average_regret": total.sum(-1) / ROUNDS,
        "discounted_regret": weighted,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(nf.measure(run, name).values, values, atol=1e-12)
    np.testing.assert_allclose(nf.measure(run, "regret", player=1).values, total[..., 1])
    against = nf.measure(run, "instantaneous_regret", against=[1, 0, 0, 0, 0, 1])
    np.testing.assert_allclose(against.values, each[..., 0, 0] + each[..., 1, 2], atol=1e-12)


def test_in_a_zero_sum_game_the_gap_of_the_average_is_the_average_regret(run):
    average = run.history["x"].cumsum(1) / ROUNDS[:, None]
    np.testing.assert_allclose(nf.measure(run, "average").values, average)
    gap = nf.measure(run, "gap", average=True)
    np.testing.assert_allclose(gap.values, nf.measure(run, "average_regret").values)


def test_distance_is_to_the_equilibrium(run):
    expected = np.linalg.norm(run.history["x"] - EQUILIBRIUM, axis=-1)
    curve = nf.measure(run, "distance")
    np.testing.assert_allclose(curve.values, expected, atol=1e-7)
    np.testing.assert_allclose(curve.spread(1), [expected.min(0), expected.max(0)], atol=1e-7)


def test_among_many_equilibria_distance_is_to_the_one_approached():
    line = nf.Game.affine(np.ones((2, 2)), [-1.0, -1.0], nf.Box(0, 1))
    run = nf.play(line, nf.OMoD(0.1), 200, start=[0.9, 0.5], record="x")
    np.testing.assert_allclose(
        nf.measure(run, "distance").values[[0, -1]], [0.08**0.5, 0], atol=1e-7
    )


def test_a_changing_game_is_measured_round_by_round():
    games = [nf.Game.affine([[1.0]], [-target], nf.Reals(1)) for target in (1.0, 5.0, 2.0)]
    run = nf.play(nf.Online(games), nf.OMoD(1.0), record="x")
    np.testing.assert_allclose(nf.measure(run, "residual").values, [1, 4, 3])
    with pytest.raises(nf.InputError, match="no one equilibrium"):
        nf.measure(run, "distance")


def test_a_run_that_discovers_routes_has_its_own_measures():
    game = nf.games.routing(nf.roads.read("seven-node"))
    run = nf.play(game, nf.Hedge(), 200, runs=2, record="x")
    excess = nf.measure(run, "excess_potential")
    np.testing.assert_array_equal(excess.step, np.arange(1, 202, 10))
    np.testing.assert_allclose(excess.values, run.measures["potential"] - 1.12323704937, atol=1e-8)
    with pytest.raises(nf.InputError, match="fix the routes"):
        nf.measure(run, "distance")
    assert "fixed actions" in repr(nf.bound(run, "regret"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("regert", {}, "Did you mean 'regret'"),
        ("gap", {"player": 0}, "`player` goes with"),
        ("regret", {"player": 2}, "Give 0 to 1"),
        ("regret", {"average": True}, "leave `average` out"),
        ("gap", {"against": EQUILIBRIUM}, "`against` goes with"),
        ("distance", {"against": [1, 0]}, "`against` has shape"),
        ("potential", {}, "declares no potential"),
        ("relative_gap", {}, "Only a routing game"),
    ],
)
def test_bad_requests_are_explained(run, name, options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.measure(run, name, **options)


@pytest.mark.parametrize(("name", "needed"), [("gap", "x"), ("average_regret", "regret")])
def test_a_missing_record_is_named(name, needed):
    with pytest.raises(nf.InputError, match=f'record="{needed}"'):
        nf.measure(nf.play(nf.games.zero_sum(MATRIX), nf.Hedge(), 0), name)


def test_a_power_law_is_recovered():
    rate = nf.fit_rate(nf.Curve("gap", ROUNDS, 3 * ROUNDS**-0.7))
    assert (rate.slope, rate.constant, rate.misfit) == pytest.approx((-0.7, 3, 0), abs=1e-12)
    assert (rate.first, rate.last, rate.interval) == (4, 40, None)


def test_the_slope_does_not_depend_on_which_rounds_were_recorded():
    dense, sparse = np.arange(1, 10_001), np.unique(np.geomspace(1, 10_000, 80).round())
    rates = [nf.fit_rate(nf.Curve("gap", t, 1 / t + 0.01 / t**0.2), 1) for t in (dense, sparse)]
    assert rates[0].slope == pytest.approx(rates[1].slope, abs=2e-3) and rates[0].misfit > 0.1


def test_the_interval_covers_the_true_slope_as_often_as_it_says():
    random, t, trials = np.random.default_rng(0), np.geomspace(10, 1000, 30), 600

    def covers():
        # Each run is off by a factor that lasts, so its rounds are far from independent.
        drift = np.abs(1 + 0.05 * random.normal(size=(20, t.size)).cumsum(1))
        low, high = nf.fit_rate(nf.Curve("gap", t, drift / t**0.5, 20), 10, confidence=0.9).interval
        return low < -0.5 < high

    low, high = stats.binom.interval(0.999, trials, 0.9)
    assert low <= sum(covers() for _ in range(trials)) <= high


def test_rounding_error_is_not_fitted():
    game = nf.Game.affine(jnp.eye(2), [-0.3, -0.7], nf.Box(0, 1))
    curve = nf.measure(nf.play(game, nf.OMoD(0.5), 200, record="x"), "residual")
    assert 40 < nf.fit_rate(curve).last < 50  # The residual halves each round, from 0.28.
    with pytest.raises(nf.InputError, match="above rounding error"):
        nf.fit_rate(curve, 10, 200)
    with pytest.raises(nf.InputError, match="needs 3 recorded rounds"):
        nf.fit_rate(curve, 5, 6)
