"""Games that add actions, and checkpoints."""

import signal

import jax
import numpy as np
import pytest

import nashflow as nf

EQUILIBRIUM = np.array([7, 10, 13]) / 30


def stop_after(rounds):
    return lambda done, _: done >= rounds and signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "spec",
    ["optimistic", "dual-averaging", "arep", "regret-matching", "optax:name=rmsprop,rate=1e-3"],
)
def test_state_follows_new_actions(parallel, spec):
    run = nf.play(parallel, nf.parse_learner(spec), 2000)
    assert list(run.game.links) == [2, 1, 0]
    np.testing.assert_allclose(run.x, EQUILIBRIUM, atol=0.01)


def test_records_and_sums_end_up_in_the_last_coordinates(parallel):
    run = nf.play(parallel, nf.Hedge(1.0), 95, record=("x", "regret"))
    x = run.history["x"]
    np.testing.assert_array_equal(x[0], [0, 0.5, 0.5])
    np.testing.assert_allclose(run.average, x.mean(0), atol=1e-12)
    loss = x + np.array([[0.2, 0.1, 0]])
    since_known = np.where(x > 0, (x * loss).sum(1, keepdims=True) - loss, 0).sum(0)
    assert run.history["regret"][-1] == pytest.approx(since_known.max())
    assert list(run.measures["step"]) == [*range(0, 100, 10), 95]
    assert run.measures["mean_cost"][-1] == pytest.approx(13 / 30)


def test_a_checkpoint_resumes_a_refining_batch_exactly(parallel, tmp_path):
    def go(**options):
        return nf.play(parallel, nf.Hedge(), 60, noise=0.01, runs=2, record="x", **options)

    with pytest.raises(nf.Interrupted) as stopped:
        go(checkpoint=tmp_path, progress=stop_after(5))
    seen = []
    resumed, whole = go(checkpoint=tmp_path, progress=lambda done, _: seen.append(done)), go()
    assert seen[0] == stopped.value.result.steps + 1
    for part in ("x", "average", "history", "measures"):
        jax.tree.map(np.testing.assert_array_equal, getattr(resumed, part), getattr(whole, part))


def test_a_killed_run_resumes_from_its_last_save(rps, tmp_path):
    def kill(done, _):
        if done > 1:
            raise SystemExit

    with pytest.raises(SystemExit):
        nf.play(rps, nf.Hedge(0.1), 5000, checkpoint=tmp_path, checkpoint_seconds=0, progress=kill)
    seen = []
    run = nf.play(
        rps, nf.Hedge(0.1), 5000, checkpoint=tmp_path, progress=lambda d, _: seen.append(d)
    )
    assert seen[0] > 2
    np.testing.assert_array_equal(run.x, nf.play(rps, nf.Hedge(0.1), 5000).x)


def test_a_checkpoint_serves_no_other_game_or_setting(tmp_path):
    def files(shift=1.0, rate=0.1, steps=5, black_box=False, **options):
        game = nf.Game.from_map(lambda x: x - shift, nf.Reals(2), black_box=black_box)
        nf.play(game, nf.OMoD(rate), steps, checkpoint=tmp_path, **({"noise": 1.0} | options))
        return len(list(tmp_path.iterdir()))

    assert files() == files() == 1
    changes = [{"shift": 1 + 1e-15}, {"rate": 0.2}, {"steps": 6}, {"seed": 1}, {"noise": 2.0}]
    changes += [{"start": [1, 1]}, {"black_box": True}, {"black_box": True, "shift": 2.0}]
    assert [files(**change) for change in changes] == list(range(2, 10))
    assert files(black_box=True) == 9
