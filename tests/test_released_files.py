"""Files that version 0.1.0 wrote still open, and their work is recognised as done.

`released/` holds what this file writes when it is run as a script with that version's source first
on the path. Never write them with a later version.
"""

import json
import runpy
import shutil
from importlib.metadata import version
from pathlib import Path

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import nashflow as nf
from nashflow.studies.sweeps import _sweep

RELEASED = Path(__file__).with_name("released")
STEPS = 12


def matrix_game():
    return nf.games.zero_sum(np.arange(9.0).reshape(3, 3) % 4)


def large_games():
    return [nf.Game.affine(k * np.eye(128), 1.0, nf.Box(-1, 1)) for k in (1, 2)]


def grid():
    """Sixteen junctions joined by equal streets, so that most cheapest routes are tied."""
    trips = {((0, 0), (3, 3)): 900, ((0, 0), (2, 1)): 200, ((3, 0), (0, 2)): 500}
    return nf.roads.read(nx.grid_2d_graph(4, 4), trips, defaults={"free_time": 1, "capacity": 300})


def roads(backend):
    return nf.games.routing(grid(), threads=1, backend=backend)


PLAYS = {
    "noise": lambda: (matrix_game(), nf.OMoD(), {"noise": 0.1, "runs": 2, "record": "gap"}),
    "drivers": lambda: (matrix_game(), nf.Hedge(0.1), {"feedback": nf.Drivers(3)}),
    "online": lambda: (nf.Online(large_games(), [0, 1] * STEPS), nf.OMoD(0.1), {}),
    "roads": lambda: (roads("jax"), nf.Hedge(), {}),
    "roads-numba": lambda: (roads("numba"), nf.Hedge(), {}),
}


def play(name, folder, progress=None):
    game, learner, options = PLAYS[name]()
    return nf.play(game, learner, STEPS, checkpoint=folder, progress=progress, **options)


def live():
    return nf.Live(nf.Simplex(3), nf.Hedge(0.5))


def sweep(out):
    return nf.studies.sweep({"game": matrix_game(), "roads": grid()}, steps=STEPS, out=out)


def platform():
    """What names depend on besides nashflow: JAX's version, and the last bits of its arithmetic."""
    draws = jax.jit(lambda: jax.random.exponential(jax.random.key(0), (9,)))()
    sums = jax.jit(lambda x: jnp.outer(x, x) @ (x / x.sum()) + x)(draws)
    return {"jax": version("jax"), "jaxlib": version("jaxlib"), "bits": np.asarray(sums).tolist()}


@pytest.fixture
def stored(tmp_path):
    if platform() != json.loads((RELEASED / "platform.json").read_text()):
        pytest.skip("names digest JAX's text and arithmetic, which differ from those of the files")
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.mark.parametrize("name", PLAYS)
def test_a_checkpoint_is_found_and_not_played_again(name, stored):
    (path,) = (stored / name).iterdir()
    run = play(name, path.parent, lambda *_: pytest.fail("the run began afresh"))
    with np.load(stored / "strategies.npz") as strategies:
        np.testing.assert_array_equal(run.x, strategies[name])
    assert run.steps == STEPS


def test_sweep_tasks_are_found_and_not_run_again(stored, monkeypatch):
    monkeypatch.setattr(_sweep, "on_cores", lambda *_: pytest.fail("a task was run again"))
    table = sweep(stored)
    assert set(table["scenario"]) == {"game", "roads"} and set(table["status"]) == {"finished"}


def test_a_saved_learner_goes_on_with_any_jax():
    learner = live().load(RELEASED / "live.npz")
    learner.tell([0.0, 1.0, 0.0])
    weights = np.exp(-0.5 * np.array([1.0, 3.0, 4.0]))
    np.testing.assert_allclose(learner.ask(), weights / weights.sum())
    assert learner.steps == 2


if __name__ == "__main__":
    runpy.run_path(str(RELEASED.with_name("conftest.py")))  # the tests' settings of JAX
    np.savez(RELEASED / "strategies.npz", **{name: play(name, RELEASED / name).x for name in PLAYS})
    (first := live()).tell([1.0, 2.0, 4.0])
    first.save(RELEASED / "live.npz")
    sweep(RELEASED)
    for table in (*RELEASED.glob("results.*"), RELEASED / "comparison.png"):
        table.unlink()
    (RELEASED / "platform.json").write_text(json.dumps(platform()))
