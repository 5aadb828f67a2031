"""The loop: what it computes, records and refuses."""

import signal

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import nashflow as nf
from nashflow.dynamics import _driver

MATRIX, OFFSET = np.array([[1.0, 2], [-2, 1]]), np.array([-3.0, 0.5])
GAME = nf.Game.affine(MATRIX, OFFSET, nf.Box(0, 1))
EVERYTHING = ("x", "average", "loss", "observed", "step_size", "gap", "regret", "discounted_regret")


def noisy(steps=200, **options):
    learner = nf.OMoD(0.3, decay=0.5)
    return nf.play(GAME, learner, steps, noise=0.5, record=EVERYTHING, **options)


def test_play_is_the_plain_loop():
    x, played = np.array([0.1, 0.9]), []
    run = nf.play(GAME, nf.OMoD(0.1), 25, start=x)
    for _ in range(25):
        played.append(x)
        x = np.clip(x - 0.1 * (MATRIX @ x + OFFSET), 0, 1)
    np.testing.assert_allclose(run.x, x, atol=1e-14)
    np.testing.assert_allclose(run.average, np.mean(played, axis=0), atol=1e-14)
    assert (run.steps, run.status, run.history) == (25, "finished", {})


def test_no_steps_leave_the_start():
    run = noisy(0, at="log")
    np.testing.assert_array_equal([run.x, run.average], 0.5)


def test_running_sums_equal_sums_over_the_record():
    history = noisy().history
    x, loss, sizes = history["x"], history["loss"], history["step_size"][:, None]
    np.testing.assert_allclose(loss, x @ MATRIX.T + OFFSET[None], atol=1e-14)
    np.testing.assert_allclose(sizes[:, 0], 0.3 / np.sqrt(history["step"]))
    np.testing.assert_allclose(history["average"], x.cumsum(0) / history["step"][:, None])
    assert np.std(history["observed"] - loss) == pytest.approx(0.5, rel=0.1)

    def regret(weight):
        return (weight * loss * x).cumsum(0) - np.minimum((weight * loss).cumsum(0), 0)

    np.testing.assert_allclose(history["regret"], regret(1.0), atol=1e-11)
    discounted = regret(sizes) / sizes.cumsum(0)
    np.testing.assert_allclose(history["discounted_regret"], discounted, atol=1e-12)


def test_regret_on_simplices_is_against_each_players_best_action(rps):
    history = nf.play(rps, nf.Hedge(0.2), 50, record=("x", "loss", "regret")).history
    x, loss = history["x"].reshape(50, 2, 3), history["loss"].reshape(50, 2, 3)
    expected = (x * loss).sum(2).cumsum(0) - loss.cumsum(0).min(2)
    np.testing.assert_allclose(history["regret"], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("at", "rounds"),
    [
        (70, [70, 140, 200]),
        ([9, 3, 150], [3, 9, 150]),
        ("log", [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]),
    ],
)
def test_sparse_records_are_rows_of_the_full_one(at, rounds):
    full, sparse = noisy().history, noisy(at=at).history
    assert list(sparse["step"][: len(rounds)]) == rounds
    for name in EVERYTHING:
        np.testing.assert_array_equal(sparse[name], full[name][sparse["step"] - 1])


def test_chunks_and_resuming_change_nothing(monkeypatch):
    whole, seen = noisy(5000), []
    resumed = noisy(3766, resume=noisy(1234))
    monkeypatch.setattr(_driver, "_GROWTH", 2)
    chunked = noisy(5000, progress=lambda done, _: seen.append(done))
    assert len(seen) > 10
    assert seen[-1] == 5000
    for other in (resumed, chunked):
        jax.tree.map(
            np.testing.assert_array_equal, (whole.x, whole.history), (other.x, other.history)
        )


def test_play_is_pure_under_jit_vmap_and_grad(rps):
    def last(step_size, seed=2):
        run = nf.play(rps, nf.Hedge(step_size), 24, noise=0.1, seed=seed, record="x", at=12)
        return run.x[0] + run.history["x"][0, 1]

    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(last)))(
        jnp.array([0.1, 0.2]), jnp.arange(2)
    )
    assert values[1] == pytest.approx(float(last(0.2, 1)), abs=1e-12)
    assert slopes[1] == pytest.approx(float(last(0.2 + 1e-6, 1) - last(0.2 - 1e-6, 1)) / 2e-6, 1e-6)


def test_grad_reaches_numbers_that_a_map_closes_over():
    def rest_point(target):
        game = nf.Game.from_map(lambda x: x - 2 * target, nf.Box(-9, 9, 1))
        return nf.play(game, nf.OMoD(), 100).x[0]

    assert jax.grad(rest_point)(1.0) == pytest.approx(2)


def test_new_numbers_cause_no_recompile(compilations):
    def count(steps, target, rate, noise, seed, start):
        game = nf.Game.from_map(lambda x: x - target, nf.Box(-target, target, 2))
        before = len(compilations)
        learner = nf.OMoD(rate, decay=rate)
        nf.play(game, learner, steps, noise=noise, seed=seed, start=start, record="x", at=seed)
        return len(compilations) - before

    assert count(10, 1.0, 0.5, 0.1, 1, [0, 0]) > 0
    assert count(7000, 2.0, 1, 3, 2, np.array([0.5, 1])) == 0


def test_a_run_that_stops_being_finite_names_the_step():
    game = nf.Game.affine([[-1.0]], 0)
    with pytest.raises(nf.NotConverged, match="NaN or infinite at step 31") as caught:
        nf.play(game, nf.OMoD(1e10), 5000, start=[1.0])
    run = caught.value.result
    assert (run.status, run.steps) == ("diverged", 30)
    assert run.x[0] == pytest.approx(1e300)


def test_an_infinite_loss_stops_a_batch_even_if_projection_hides_it():
    game = nf.Game.from_map(lambda x: 1 / x, nf.Box(0, 1, 1))
    with pytest.raises(nf.NotConverged, match="at step 2 of run 0"):
        nf.play(game, nf.OMoD(1.0), 100, runs=2)
    assert nf.play(game, nf.OMoD(1.0), 100, runs=2, strict=False).status == "diverged"


def test_ctrl_c_keeps_what_was_reached():
    with pytest.raises(nf.Interrupted) as caught:
        noisy(10**9, at="log", progress=lambda done, _: done > 1 and signal.raise_signal(2))
    run = caught.value.result
    assert run.status == "interrupted"
    np.testing.assert_array_equal(run.x, noisy(run.steps).x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": -1}, "`steps` is -1"),
        ({"steps": 2.5}, "whole number"),
        ({"steps": None}, "`steps` is None"),
        ({"steps": 10**12}, "limit"),
        ({"start": [0.5, 2]}, "`start` is outside the set of player 1"),
        ({"start": [0.5]}, "`start` has shape"),
        ({"noise": -1}, r"`noise` is -1, but must be a number in \[0, inf\)"),
        ({"runs": 0}, "`runs` is 0"),
        ({"seed": -1}, "`seed` is -1"),
        ({"seed": [1, 2], "runs": 2}, "not both"),
        ({"record": "regrett"}, "Did you mean 'regret'"),
        ({"record": "x", "at": [11]}, "from 1 to 10"),
        ({"record": "costs"}, "no costs"),
        ({"record": "game"}, "needs an Online"),
        ({"feedback": "bandit"}, "nf.Bandit()"),
        ({"feedback": nf.Drivers(3)}, "from simplices"),
        ({"feedback": nf.Bandit()}, "each player's cost"),
        ({"resume": 3}, "`resume` must be a run"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.play(GAME, nf.OMoD(0.1), **({"steps": 10} | options))


def test_the_slides_experiment(slides):
    learners = [nf.Hedge(1.0, decay=0.1), nf.Hedge(0.5, decay=0.5)]
    tenth = [0.00253159211121, 0.318148911509, 0.67931949638]
    tenth += [0.437611204409, 0.271869979142, 0.290518816449]
    np.testing.assert_allclose(nf.play(slides, learners, 9).x, tenth, atol=1e-11)

    options = {"noise": 0.5, "runs": 50, "record": "potential", "at": "log"}
    history = nf.play(slides, learners, 100_000, **options).history
    late, excess = history["step"] >= 1000, history["potential"].mean(0) - 1.12323704937
    slope = np.polyfit(np.log(history["step"][late]), np.log(excess[late]), 1)[0]
    assert slope == pytest.approx(-0.12, abs=0.04)
    assert excess[-5:].mean() == pytest.approx(1.7e-2, rel=0.25)
