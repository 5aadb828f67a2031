import dataclasses
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import loky
import numpy as np
import pandas as pd
import pytest

import nashflow as nf
from nashflow.studies.sweeps._cluster import on_cluster
from nashflow.studies.sweeps._cores import head_start, on_cores
from nashflow.studies.sweeps._grid import cases_of, cells_of
from nashflow.studies.sweeps._keys import tasks_of
from nashflow.studies.sweeps._packing import pack
from nashflow.studies.sweeps._task import software, work


def bowl(centre=0.25):
    """One player whose cost is half the squared distance to `centre`; play starts at 0."""
    return nf.Game.from_map(lambda x: x - centre, nf.Box(-1.0, 1.0, 1))


def study(**options):
    """Four tasks that finish, and two that fail because Hedge needs a simplex."""
    grid = {"rates": [0.1, 0.2], "noise": [0, 0.1], "seeds": [3, 5], "steps": 20}
    learners = {"descent": nf.OMoD, "hedge": nf.Hedge(0.1)}
    measures = {"place": lambda game, x: x[0]}
    return nf.studies.sweep({"=1+1": bowl()}, learners, measures=measures, **grid | options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def table(folder):
    return study(out=folder, workers=1)


def test_noiseless_rows_follow_the_closed_form(table):
    rows = table.query("learner == 'descent' and noise == 0")
    assert len(rows) == 2 * 2 * 20
    distance = 0.25 * (1 - rows["rate"]) ** (rows["step"].astype(int) - 1)
    np.testing.assert_allclose(rows["place"], 0.25 - distance, atol=1e-15)
    np.testing.assert_allclose(rows["gap"], distance * (0.75 + distance), atol=1e-15)


def run_here(game, learner):
    """One task, as a worker would run it."""
    job = (game, None, software(), None, learner, 0.0, (0,), 2000, {})
    return work(*(pack(part, "") for part in job))


def test_a_run_that_blows_up_keeps_its_rows_so_far():
    result = run_here(nf.Game.affine([[1.0]], [1.0]), nf.OMoD(3.0))
    columns = result["columns"]
    assert result["status"] == "diverged"
    assert columns["residual"][:3] == [1, 2, 4]
    assert columns["average_residual"][:3] == pytest.approx([1, 0.5, 1])
    assert 500 < columns["step"][-1] < 1100


def test_a_worker_with_other_software_refuses():
    with pytest.raises(RuntimeError, match=r"but the sweep nashflow 0\.0"):
        work(b"", b"", pack("nashflow 0.0 in float32", ""))


def test_a_seed_gives_what_it_gives_alone(table):
    alone = nf.play(bowl(), nf.OMoD(0.2), 20, noise=0.1, seed=5, record="x")
    rows = table.query("rate == 0.2 and noise == 0.1 and seed == 5")
    np.testing.assert_allclose(rows["place"], alone.history["x"][:, 0], atol=1e-15)


def test_a_failing_task_is_recorded_and_not_stored(table, folder):
    failed = table.query("status == 'failed'")
    assert failed["learner"].tolist() == ["hedge", "hedge"]
    assert failed["error"].str.contains("simplex").all()
    stored = [json.loads(path.read_text()) for path in (folder / "tasks").iterdir()]
    assert [task["format_version"] for task in stored] == [2] * 4


def test_the_files_hold_the_table(table, folder):
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "results.parquet"), table)
    text = pd.read_csv(folder / "results.csv")
    np.testing.assert_allclose(text["gap"], table["gap"], rtol=1e-12)
    np.testing.assert_array_equal(text["step"], table["step"].astype(float))
    assert not text["scenario"].str.startswith("=").any()
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_draws_the_mean_over_seeds(table):
    exact, noisy = nf.report.plot_sweep(table).axes
    rows = table.query("rate == 0.2 and noise == 0.1")
    assert (len(exact.lines), noisy.get_yscale()) == (2, "log")
    expected = rows["gap"].to_numpy().reshape(2, -1).mean(axis=0)
    np.testing.assert_allclose(noisy.lines[1].get_ydata(), expected)


def test_only_missing_damaged_or_foreign_tasks_run_again(table, folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    missing, damaged, foreign, _ = sorted((tmp_path / "tasks").iterdir())
    missing.unlink()
    damaged.write_text(damaged.read_text()[:50])
    foreign.write_text(foreign.read_text().replace('"format_version": 2', '"format_version": 3'))
    counts = []
    again = study(out=tmp_path, workers=1, progress=lambda *count: counts.append(count))
    assert (counts[0], counts[-1]) == ((1, 6), (6, 6))
    pd.testing.assert_frame_equal(again, table, check_exact=True)


def test_ctrl_c_keeps_the_finished_tasks(table, folder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(nf.Interrupted) as stop:
        study(out=folder, progress=interrupt)
    assert len(stop.value.result) == len(table) - 2


def key(game=None, learner="omod", rate=0.1, noise=0, seeds=2, steps=5, measure=jnp.sum):
    cases = cases_of(bowl() if game is None else game, None)
    measures = {"m": lambda game, x: measure(x)}
    (cell,) = cells_of(cases, learner, rate, noise, seeds, steps, measures)
    (task,) = tasks_of([cell])
    return task.identity and task.key


def scheduled(power):
    return nf.OMoD(lambda t: t**-power)


def test_equal_tasks_have_equal_keys():
    assert key() == key()
    assert key(learner=scheduled(0.5)) == key(learner=scheduled(0.5))
    assert key(nf.roads.read("braess")) == key(nf.roads.read("braess"))


def test_what_does_not_bear_on_play_is_not_in_a_networks_key():
    def streets(*names):
        links = {"from": [1, 1], "to": [2, 2], "a0": [1, 0], "a1": [0, 1], "name": names}
        return nf.roads.read(links, {(1, 2): 1})

    assert key(streets("High", "Low")) == key(streets("A", "B")) is not None


def test_every_change_gives_a_new_key():
    braess = nf.roads.read("braess")
    keys = [
        key(),
        key(bowl(0.25 + 1e-15)),
        key(nf.Game.from_map(lambda x: x - 0.25, nf.Box(-1.0, 2.0, 1))),
        key(learner="omomd"),
        key(learner="omod:decay=0.5"),
        key(learner=scheduled(0.5)),
        key(learner=scheduled(0.6)),
        key(rate=0.2),
        key(noise=0.1),
        key(seeds=[0, 2]),
        key(steps=6),
        key(measure=jnp.prod),
        key(braess),
        key(nf.roads.Scenario(tolls={"a-b": 1}).apply(nf.roads.read("braess", toll_factor=1))),
        key(dataclasses.replace(braess, cost=nf.roads.CustomCost(lambda f: 1 + f))),
        key(dataclasses.replace(braess, cost=nf.roads.CustomCost(lambda f: 1 + f + (f > 9000)))),
        key(nf.roads.read("braess", demand_scale=2)),
    ]
    assert len(set(keys) - {None}) == len(keys)


def test_a_value_that_a_function_reads_from_outside_is_part_of_the_key():
    centre = np.zeros(5000)
    game = nf.Game.from_map(lambda x: x - centre, nf.Box(-1.0, 1.0, 5000))
    before = key(game)
    centre[2500] = 1e-9
    assert key(game) == before
    assert key(nf.Game.from_map(lambda x: x - centre, nf.Box(-1.0, 1.0, 5000))) != before


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit])
def test_games_that_close_over_other_numbers_share_no_key_or_checkpoint(wrap, tmp_path):
    def game(far):
        """They differ only where no probe of the map would look."""
        centre = np.full(5000, far)
        pull = wrap(lambda x: x - 2 - (x > 0.99999) * centre)
        return nf.Game.from_map(pull, nf.Box(-1.0, 1.0, 5000))

    assert key(game(0.0)) != key(game(-9.0))
    ends = [nf.play(game(far), nf.OMoD(1.0), 2, checkpoint=tmp_path).x[0] for far in (0.0, -9.0)]
    assert ends == [1, -1]


def test_a_black_box_is_never_reused():
    game = nf.Game.from_map(np.sin, nf.Box(-1.0, 1.0, 1), black_box=True)
    assert key(game) is None


def test_a_learner_with_its_own_rate_or_none_is_played_once():
    learners = ["omod", "omod:rate=3", "regret-matching"]
    cells = cells_of(cases_of(bowl(), None), learners, [0.1, 0.2], 0, 1, 1, {})
    assert [cell.labels["learner"] for cell in cells] == ["omod", *learners]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"games": 3}, "Give a Game or a Network"),
        ({"games": {}}, "`scenarios` is empty"),
        ({"scenarios": {"base": None}}, "one road network"),
        ({"learners": ["hegde"]}, "Did you mean 'hedge'"),
        ({"learners": ["omod", "omod"]}, "more than once"),
        ({"learners": [3]}, "`learners` holds 3"),
        ({"learners": lambda rate: nf.OMoD(rate)}, "does not fit `rates`"),
        ({"rates": [-1]}, "`rates` is -1"),
        ({"noise": [float("nan")]}, "`noise` is nan"),
        ({"seeds": 10**12}, "over the limit"),
        ({"steps": 0}, "`steps` is 0"),
        ({"rates": range(1, 1001), "noise": range(1000)}, "1,000,000 tasks"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "leave it out"),
        ({"measures": {"seed": jnp.sum}}, "already has a column 'seed'"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(options, message, tmp_path):
    with pytest.raises(nf.InputError, match=message):
        nf.studies.sweep(**{"games": bowl(), "out": tmp_path} | options)
    assert not list(tmp_path.iterdir())


def hazards(folder):
    """A job that kills its worker as often as its text says, and three such jobs."""

    def work(shared, name, deaths):
        for death in range(int(deaths)):
            if not (mark := folder / f"{name.decode()}{death}").exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)
        return shared + name

    return work, {"a": (b"=", b"a", b"0"), "b": (b"=", b"b", b"1"), "c": (b"=", b"c", b"0")}


def test_a_killed_local_worker_loses_nothing(tmp_path):
    work, jobs = hazards(tmp_path)
    results = dict(on_cores(work, jobs | {"d": (b"=", b"d", b"9")}, 2))
    assert "worker died" in str(results.pop("d"))
    assert results == {"a": b"=a", "b": b"=b", "c": b"=c"}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs processor affinity")
def test_local_workers_divide_the_cores():
    cores = os.sched_getaffinity(0)
    shares = dict(on_cores(lambda: os.sched_getaffinity(0), {"a": (), "b": ()}, 2))
    assert shares["a"] | shares["b"] == cores
    assert len(cores) == 1 or not shares["a"] & shares["b"]


def test_a_worker_with_a_head_start_takes_jobs_and_its_share():
    def work():
        return "colorsys" in sys.modules, loky.cpu_count()

    with head_start("colorsys"):
        ready, cores = zip(*dict(on_cores(work, {"a": (), "b": ()}, 2)).values(), strict=True)
    assert sorted(ready) == [False, True]
    assert sys.platform != "linux" or max(cores) <= -(-len(os.sched_getaffinity(0)) // 2)


MODEL = """
import jax.numpy as jnp
import nashflow as nf
import far

PULL = 0.0

class Game(nf.Game):
    space: nf.AbstractSet

    def __call__(self, x):
        return jnp.full(1, -PULL)

def link(theta):
    return PULL * theta

def near(game, x):
    return PULL * x[0]

def distant(game, x):
    return far.NUMBER
"""


def test_workers_compute_with_what_a_module_holds_now_or_refuse(tmp_path, monkeypatch):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "far.py").write_text("NUMBER = 1.0")
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("model")

    def last(measure):
        game, learner = model.Game(nf.Reals(1)), nf.OMoMD(1.0, link=model.link)
        options = {"steps": 2, "measures": {"own": measure}, "workers": 1}
        return nf.studies.sweep(game, learner, **options).iloc[-1]

    model.PULL = 2.0
    assert last(model.near)["own"] == 8
    model.far.NUMBER = 2.0
    assert "'measure own' computes something else" in last(model.distant)["error"]


@pytest.mark.parametrize("chosen", [{}, {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.1"}])
def test_workers_take_gpu_memory_as_needed_unless_the_user_shares_it_out(chosen, monkeypatch):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.delenv(name, raising=False)
    for variable in chosen.items():
        monkeypatch.setenv(*variable)
    seen = dict(on_cores(lambda: os.environ.get(name, "unset"), {"a": ()}, 1))
    assert seen == {"a": "unset" if chosen else "false"}
    assert name not in os.environ


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
@pytest.mark.parametrize("end", ["killed", "ctrl-c"])
def test_busy_workers_end_with_their_parent(end):
    program = """
import os, signal, time
from nashflow.studies.sweeps._cores import on_cores

def work():
    os.getppid = lambda parent=os.getppid(): parent  # As on Windows
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
list(on_cores(work, {"a": (), "b": ()}, 2))
"""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", program], **options) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        if end == "killed":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        try:
            parent.communicate(timeout=60)  # The pipe closes when the last worker has gone.
        except subprocess.TimeoutExpired:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
            raise


@pytest.fixture(scope="module")
def cluster():
    """A scheduler and two worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def test_a_killed_cluster_worker_loses_nothing(cluster, tmp_path):
    results = dict(on_cluster(*hazards(tmp_path), cluster.scheduler_address))
    assert results == {"a": b"=a", "b": b"=b", "c": b"=c"}
    assert (tmp_path / "b0").exists()


def test_a_cluster_shares_out_jobs_on_one_copy_of_a_large_input(cluster):
    def work(shared, name):
        time.sleep(0.1)
        return os.getpid(), id(shared)

    cluster.wait_for_workers(2)
    large = bytes(20_000_000)
    jobs = {str(k): (large, bytes([k])) for k in range(12)}
    places = {place for _, place in on_cluster(work, jobs, cluster.scheduler_address)}
    assert len(places) == len({pid for pid, _ in places}) == 2


def test_cluster_workers_take_gpu_memory_as_needed(cluster):
    def work(shared):
        return os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"]

    assert dict(on_cluster(work, {"a": (b"",)}, cluster.scheduler_address)) == {"a": "false"}


def test_a_cluster_gives_the_same_table(cluster, table):
    remote = study(scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(remote, table, check_exact=True)
