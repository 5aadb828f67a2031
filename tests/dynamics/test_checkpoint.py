"""A checkpoint serves the run that it was saved from, however long, and no other."""

import json
import signal
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nashflow as nf
from nashflow.dynamics import _identity

PULL = nf.Game.affine(np.eye(2), -0.3, nf.Box(-1, 1))


def stop_after(rounds):
    return lambda done, _: done >= rounds and signal.raise_signal(signal.SIGINT)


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
    changes = [{"shift": 1 + 1e-15}, {"rate": 0.2}, {"record": "x"}, {"seed": 1}, {"noise": 2.0}]
    changes += [{"start": [1, 1]}, {"black_box": True}, {"black_box": True, "shift": 2.0}]
    assert [files(**change) for change in changes] == list(range(2, 10))
    assert files(black_box=True) == 9


@pytest.mark.parametrize("at", [1, 7, "log"])
def test_a_longer_run_goes_on_from_a_shorter_one(rps, tmp_path, at):
    def go(steps, **options):
        learners = [nf.Hedge(), nf.Optax(optax.adam(0.01))]
        return nf.play(rps, learners, steps, noise=0.1, record="gap", at=at, **options)

    assert go(30, checkpoint=tmp_path).resumed_at == 0
    longer, whole = go(50, checkpoint=tmp_path), go(50)
    assert longer.resumed_at == 30
    jax.tree.map(
        np.testing.assert_array_equal, (longer.x, longer.history), (whole.x, whole.history)
    )
    shorter = go(40, checkpoint=tmp_path)
    assert (shorter.resumed_at, shorter.steps) == (0, 40)
    assert go(50, checkpoint=tmp_path).resumed_at == 50


def test_a_file_that_lacks_rows_or_has_a_step_planned_for_its_length_is_not_continued(tmp_path):
    def resumed_at(learner, steps, at):
        return nf.play(PULL, learner, steps, record="x", at=at, checkpoint=tmp_path).resumed_at

    assert [resumed_at(nf.OMoD(), 10 * k, at) for k, at in enumerate([2, 4, 1], 1)] == [0, 10, 0]
    assert [resumed_at(nf.OMoD(nf.Horizon(1)), steps, 1) for steps in (10, 20, 20)] == [0, 0, 20]


def test_a_resumed_run_has_a_checkpoint_of_its_own(tmp_path):
    begun = [nf.play(PULL, nf.OMoD(0.1), 2, start=start) for start in ([0, 0], [1, 1], [0, 0])]
    runs = [nf.play(PULL, nf.OMoD(0.1), 3, resume=run, checkpoint=tmp_path) for run in begun]
    assert [run.resumed_at for run in runs] == [0, 0, 5]


def test_a_named_file_holds_its_settings_and_refuses_another_run(tmp_path):
    path = tmp_path / "mine.npz"
    nf.play(PULL, nf.OMoD(0.1), 5, noise=0.5, checkpoint=path)
    with np.load(path) as saved:
        settings = json.loads(saved["run/identity"].item())["settings"]
        assert (settings["noise"], saved["state/learner/step/size"]) == (0.5, 0.1)
    before = path.read_bytes()
    for options, message in [({"noise": 1}, "differs in 'noise'"), ({"steps": 4}, "5 rounds")]:
        with pytest.raises(nf.InputError, match=message):
            nf.play(PULL, nf.OMoD(0.1), checkpoint=path, **{"steps": 9, "noise": 0.5} | options)
    with pytest.raises(nf.InputError, match="another set, learner or start"):
        nf.Live(PULL, nf.OMoD(0.1)).load(path)
    assert path.read_bytes() == before
    assert nf.play(PULL, nf.OMoD(0.1), 9, noise=0.5, checkpoint=path).resumed_at == 5


def test_only_this_runs_damaged_file_stops_it(tmp_path):
    nf.play(PULL, nf.OMoD(), 5, checkpoint=tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(nf.InputError, match="not a saved nashflow state"):
        nf.play(PULL, nf.OMoD(), 5, checkpoint=tmp_path)
    other = nf.Game.affine(np.eye(2), -0.4, nf.Box(-1, 1))
    assert nf.play(other, nf.OMoD(), 5, checkpoint=tmp_path).steps == 5


def as_if_upgraded(folder):
    """Make the files look as other software wrote them, with other traces and other rounding."""
    for path in folder.iterdir():
        with np.load(path) as saved:
            arrays = dict(saved)
        identity = json.loads(arrays["run/identity"].item())
        identity["values"] = {
            name: (np.array(rows) * (1 + 1e-13)).tolist()
            for name, rows in identity["values"].items()
        }
        identity |= {"software": "other", "traces": dict.fromkeys(identity["traces"], "other")}
        np.savez(path, **arrays | {"run/identity": np.bytes_(json.dumps(identity))})


def corner(n):
    return nf.Game.from_map(lambda x: x - 2 + n * (x > 0.9999), nf.Box(-1, 1, 3))


def cost_only(n):
    return nf.Game.from_costs([lambda a, b: a**2 + n * b, lambda a, b: b**2], [nf.Box(0, 1)] * 2)


def far_bound(n):
    return nf.Game.affine(np.eye(2), 1.0, nf.Box([-1e6 * n, 0], np.inf))


def late_rate(n):
    return optax.sgd(optax.piecewise_constant_schedule(0.1, {100 * n: 0.5}))


VARIANTS = {
    "map in a corner": lambda n: {"game": corner(n)},
    "far bound": lambda n: {"game": far_bound(n)},
    "cost": lambda n: {"game": cost_only(n), "feedback": nf.Bandit()},
    "rule": lambda n: {"game": nf.Online(lambda t, x: nf.Game.affine([[1.0]], t > 100 + n))},
    "presence": lambda n: {"game": nf.Online(PULL, present=lambda t: jnp.array([True, t < 9 + n]))},
    "listed game": lambda n: {"game": nf.Online([corner(0)] * 300 + [corner(n), corner(0)] * 2)},
    "step": lambda n: {"learner": nf.OMoD(lambda t: 0.1 / (1 + (t > 1000 * n)))},
    "link": lambda n: {"learner": nf.OMoMD(link=lambda theta: jnp.tanh(n * theta))},
    "optimiser": lambda n: {"learner": [nf.OMoD(), nf.Optax(late_rate(n))]},
    "record": lambda n: {"record": {"own": lambda game, x: n * x[0]}},
}


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_after_an_upgrade_functions_are_still_recognised_and_told_apart(variant, tmp_path):
    def resumed_at(n):
        arguments = {"game": PULL, "learner": nf.OMoD(0.1)} | variant(n)
        return nf.play(**arguments, steps=3, checkpoint=tmp_path).resumed_at

    resumed_at(1)
    as_if_upgraded(tmp_path)
    assert [resumed_at(2), resumed_at(1)] == [0, 3]


def test_the_fixed_points_are_the_same_in_numpy_and_jax():
    ours = _identity.scattered(1000, 7, np)
    np.testing.assert_array_equal(ours, jax.jit(_identity.scattered, static_argnums=0)(1000, 7))
    assert abs(ours.mean()) < 0.06 and abs(ours.std() - 3**-0.5) < 0.03


def test_a_live_learner_sees_a_change_inside_its_functions_but_not_their_wording(tmp_path):
    path, space = tmp_path / "state.npz", nf.Reals(2)
    nf.Live(space, nf.OMoD(lambda t: 0.5 / t)).save(path)
    assert nf.Live(space, nf.OMoD(lambda t: 1 / (t + t))).load(path).steps == 0
    with pytest.raises(nf.InputError, match=r"differs in .learner"):
        nf.Live(space, nf.OMoD(lambda t: 0.6 / t)).load(path)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_saves_and_then_ends_the_process(tmp_path):
    program = f"""
import os, nashflow as nf
def progress(done, _):
    print(done, flush=True)
    if done > 1:
        os.kill(os.getpid(), {signal.SIGTERM:d})
game = nf.Game.affine([[1.0]], 1.0)
nf.play(game, nf.OMoD(), 10**9, progress=progress, checkpoint={str(tmp_path)!r})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == -signal.SIGTERM
    reached = int(done.stdout.split()[-1])
    run = nf.play(nf.Game.affine([[1.0]], 1.0), nf.OMoD(), reached + 1, checkpoint=tmp_path)
    assert run.resumed_at == reached


def test_a_handler_of_sigterm_that_returns_lets_the_run_go_on(tmp_path):
    def handler(*_):
        files.append(len(list(tmp_path.iterdir())))

    def progress(done, _):
        if done == 1:
            signal.raise_signal(signal.SIGTERM)

    files, before = [], signal.signal(signal.SIGTERM, handler)
    try:
        run = nf.play(PULL, nf.OMoD(), 9, progress=progress, checkpoint=tmp_path)
    finally:
        assert signal.signal(signal.SIGTERM, before) is handler
    assert (files, run.steps) == ([1], 9)


def test_a_run_goes_on_without_jit(tmp_path):
    nf.play(PULL, nf.OMoD(0.5), 1, checkpoint=tmp_path)
    with jax.disable_jit():
        run = nf.play(PULL, nf.OMoD(0.5), 2, checkpoint=tmp_path)
    assert run.resumed_at == 1
    np.testing.assert_allclose(run.x, 0.3 * (1 - 0.5**2))


def test_a_place_that_is_none_is_named(tmp_path):
    with pytest.raises(nf.InputError, match="`checkpoint` is True"):
        nf.play(PULL, nf.OMoD(), 1, checkpoint=True)
    with pytest.raises(nf.InputError, match=r"absent\.npz cannot be read"):
        nf.Live(PULL, nf.OMoD()).load(tmp_path / "absent.npz")
