"""What earlier versions stored still opens. `release` holds files that 0.1.0 wrote for users."""

import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nashflow as nf
from nashflow._errors import UnusedWork
from nashflow.cli._app import run as command

HERE = Path(__file__).parent
spec = importlib.util.spec_from_file_location("cases", HERE / "cases.py")
spec.loader.exec_module(cases := importlib.util.module_from_spec(spec))
FORMATS = "1", "2"


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(HERE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def expected(folder, name):
    return json.loads(Path(folder, "expected.json").read_text())[name]


def only_file(folder):
    (path,) = Path(folder).iterdir()
    return path


def unplayed(done, _):
    pytest.fail("The run was played again.")


def test_the_releases_saved_learner():
    live = nf.Live(nf.Simplex(3), nf.Hedge()).load("release/learner.npz")
    assert (live.steps, live.ask().tolist()) == (50, expected("release", "learner.npz ask()"))
    with pytest.raises(nf.InputError, match="another set, learner or start"):
        nf.Live(nf.Simplex(3), nf.DualAveraging()).load("release/learner.npz")


def test_the_releases_checkpoint():
    def go(steps=1500, learner=None, **options):
        game = nf.games.cournot(10, 1, [1, 2, 3])
        return nf.play(game, learner or nf.OMoD(), steps, noise=0.5, seed=1, **options)

    path = only_file("release/play-checkpoint")
    run = go(checkpoint=path, progress=unplayed)
    assert (run.resumed_at, run.x.tolist()) == (1500, expected("release", "play-checkpoint x"))
    for options in ({"steps": 9}, {"learner": nf.Optimistic()}, {"runs": 2}, {"record": "x"}):
        with pytest.raises(nf.InputError, match="is not a checkpoint of this run"):
            go(checkpoint=path, **options)
    with pytest.warns(UnusedWork, match=f"{path.name} was not used"):
        afresh = go(1600, checkpoint=path.parent)
    assert afresh.resumed_at == 0
    np.testing.assert_allclose(go(1600, checkpoint=path).x, afresh.x, atol=1e-7)
    assert go(1600, checkpoint=path).resumed_at == 1600


def test_the_releases_learn_command(capsys):
    def learn(network, checkpoint):
        code = command(["learn", network, "--steps", "60", "--checkpoint", str(checkpoint)])
        return code, "".join(capsys.readouterr())

    path = only_file("release/learn-checkpoint")
    code, said = learn("city:links=300", path)
    assert code == 0 and "checkpoint at step 60." in said
    ours, theirs = (pd.read_csv(f"{f}-results/links.csv") for f in ("nashflow", "release/learn"))
    np.testing.assert_allclose(ours["flow"], theirs["flow"], rtol=1e-12)
    code, said = learn("city:links=300,seed=5", path)
    assert code == 2 and "its network" in said
    code, said = learn("braess", path.parent)
    assert code == 0 and f"Note: {path} was not used" in said and "Started afresh" in said


def test_the_releases_sweep(capsys):
    table = pd.read_parquet("release/sweep/results.parquet")
    assert command(["sweep", "release/study.toml", "--out", "release/sweep"]) == 0
    assert "4 tasks, 4 done earlier" in capsys.readouterr().out
    again = pd.read_parquet("release/sweep/results.parquet")
    pd.testing.assert_frame_equal(again, table, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("name", cases.LIVE)
@pytest.mark.parametrize("version", FORMATS)
def test_saved_learners_go_on(version, name):
    live, stored = cases.live(name).load(f"{version}/{name}.npz"), expected(version, name)
    assert [live.ask().tolist(), live.average.tolist()] == [stored["x"], stored["average"]]
    assert live.steps == cases.TOLD
    later = np.array([cases.tell(live, 1).ask() for _ in stored["later"]])
    if version == "1" and name in cases.SHARED_A_STEP:  # It goes on from that step, on its own.
        assert np.abs(later - stored["later"]).max() < 0.25 * np.abs(later - stored["x"]).max()
    else:
        np.testing.assert_allclose(later, stored["later"], atol=1e-12)


@pytest.mark.parametrize("name", cases.RUNS)
@pytest.mark.parametrize("version", FORMATS)
def test_checkpoints_go_on(version, name):
    folder, stored = Path(version, name), expected(version, name)
    place = only_file(folder) if version == "1" else folder
    assert cases.RUNS[name](20, checkpoint=place, progress=unplayed).x.tolist() == stored["x"]
    longer = cases.RUNS[name](30, checkpoint=place)
    assert longer.resumed_at == 20
    np.testing.assert_allclose(longer.x, stored["later"], atol=1e-7)


def test_a_checkpoint_of_format_1_refuses_another_step_or_set(tmp_path):
    path = only_file("release/play-checkpoint")
    shifted = nf.Game.affine(np.eye(3), 0, nf.Box(5, np.inf, 3))
    with pytest.raises(nf.InputError, match="outside the set"):
        nf.play(shifted, nf.OMoD(), 1500, checkpoint=path)
    with np.load("1/horizon.npz") as saved:
        np.savez("horizon.npz", **{name: saved[name] for name in saved if name != "live/of"})
    game = nf.Game.affine(np.eye(5), 0, cases.BOXES)
    with pytest.raises(nf.InputError, match="another size"):
        nf.play(game, nf.OMoD(0.1), 100, checkpoint="horizon.npz")


def done_earlier(study, out, **options):
    def stop(done, total):
        counts.append((done, total))
        raise KeyboardInterrupt

    counts = []
    with pytest.raises(nf.Interrupted):
        study(out, progress=stop, **options)
    return counts[0]


@pytest.mark.parametrize("version", FORMATS)
def test_a_networks_tasks_are_found(version):
    assert done_earlier(cases.study, f"{version}/study") == (4, 4)


def test_a_games_tasks_are_found_from_format_2_on():
    assert done_earlier(cases.bowl, "2/bowl") == (1, 1)
    assert done_earlier(cases.bowl, "2/bowl", centre=0.2501) == (0, 1)
    with pytest.warns(UnusedWork, match="1 of the tasks"):
        assert done_earlier(cases.bowl, "1/bowl") == (0, 1)
