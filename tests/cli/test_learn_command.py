import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nashflow.cli import _learn

TOWN = "city:links=300,seed=1"


def _results(folder="nashflow-results"):
    tables = (pd.read_csv(Path(folder, name)) for name in ("links.csv", "history.csv"))
    return *tables, json.loads(Path(folder, "summary.json").read_text())


def _same_files(a, b):
    names = ("links.csv", "history.csv", "report.html")
    return all(Path(a, name).read_bytes() == Path(b, name).read_bytes() for name in names)


@pytest.mark.parametrize("options", [(), ("--noise", 1, "--runs", 2, "--steps", 30)])
def test_the_referee_confirms_what_is_written(nashflow, data, referee, options):
    folder = data / "tntp" / "SiouxFalls"
    assert nashflow("learn", folder, *options).code == 0
    links, history, summary = _results()
    network = referee.read_network(folder / "SiouxFalls_net.tntp")
    trips = referee.read_trips(folder / "SiouxFalls_trips.tntp", network.zones)
    verdict = referee.check(network, trips, links["flow"].to_numpy())
    assert verdict["relative_gap"] == pytest.approx(summary["relative_gap"], abs=1e-12)
    assert verdict["objective"] == pytest.approx(summary["objective"], 1e-12)
    assert verdict["worst_imbalance"] < 1e-8
    above = history["objective"] - 4231335.287107  # the published optimum
    np.testing.assert_allclose(history["above_optimum"], above, rtol=1e-3)


def test_runs_give_a_spread_and_threads_change_nothing(nashflow):
    common = "learn", "city", "--learner", "hedge", "--learner", "omod", "--noise", 1, "--runs", 3
    for out, options in {"a": ("--threads", 1), "b": ("--threads", 3)}.items():
        result = nashflow(*common, "--steps", 12, "--out", out, *options)
        assert result.code == 0 and "±" in result.out and "hedge and omod" in result.out
    assert _same_files("a", "b")
    links, history, summary = _results("a")
    assert history["iteration"].tolist() == [0, 10, 12] and links["flow_sd"].max() > 0
    last = history.iloc[-1]
    assert last["relative_gap_min"] < last["relative_gap"] < last["relative_gap_max"]
    assert summary["iterations"] == 12 and {"load", "read", "solve"} <= summary["seconds"].keys()
    page = Path("a", "report.html").read_text()
    assert "Relative gap" in page and "Potential above optimum" in page


def test_the_seed_decides_finite_drivers_with_bandit_feedback(nashflow):
    common = "learn", "seven-node", "--routes", "all", "--bandit", "--drivers", 5, "--steps", 20
    for out, seed in {"a": 1, "b": 1, "c": 2}.items():
        assert nashflow(*common, "--seed", seed, "--out", out).code == 0
    assert _same_files("a", "b") and not _same_files("a", "c")
    _, history, _ = _results("a")
    assert history["iteration"].tolist() == list(range(21))
    assert history["above_optimum"][0] == pytest.approx(1.48317901235 - 1.12323704937, 1e-6)


def test_the_system_objective_halves_pigous_traffic(nashflow):
    assert nashflow("learn", "pigou", "--objective", "system").code == 0
    links, _, summary = _results()
    np.testing.assert_allclose(links["flow"], 0.5, atol=1e-4)
    assert summary["optimum"] == pytest.approx(0.75)


def test_a_scenario_is_followed_day_by_day(nashflow):
    result = nashflow("learn", "braess", "--close", "a-b", "--at", 95, "--steps", 300)
    links, history, _ = _results()
    assert result.code == 0 and "after step 95" in result.out
    assert history["iteration"].tolist() == list(range(301))
    np.testing.assert_allclose(history["total_travel_time"][[94, 300]], [552, 498], atol=0.01)
    assert history["above_optimum"][[94, 300]].max() < 1e-3
    assert links.set_index("id")["flow"]["a-b"] == 0


def test_a_closure_one_day_later_has_the_same_history(nashflow):
    links = "id,from,to,free_time,capacity\nbridge,W,E,5,3000\nnorth,W,E,8,500\nsouth,W,E,10,3000"
    Path("links.csv").write_text(links)
    Path("trips.csv").write_text("origin,destination,volume\nW,E,2000")
    curves = []
    for day in (20, 21):
        options = "--close", "bridge", "--at", day, "--steps", day + 30, "--no-optimum"
        assert nashflow("learn", "links.csv", "--demand", "trips.csv", *options).code == 0
        curves.append(_results()[1]["total_travel_time"][day:].to_numpy())
    np.testing.assert_allclose(*curves)


def test_the_map_marks_a_link_that_was_closed(nashflow):
    legend = "</i>closed</li>"
    nashflow("learn", TOWN, "--steps", 2)
    assert legend not in Path("nashflow-results/report.html").read_text()
    nashflow("learn", TOWN, "--steps", 2, "--close", 7)
    assert legend in Path("nashflow-results/report.html").read_text()


@pytest.mark.parametrize("command", [("learn",), ("assign",), ("compare", "--growth", 2)])
def test_an_earlier_run_with_other_files_is_moved_aside_whole(nashflow, command):
    assert "Last run moved to" not in nashflow("assign", "braess", "--routes", "--tntp").out
    before = {path.name for path in Path("nashflow-results").glob("[!.]*")}
    assert "Last run moved to" in nashflow(*command, "braess", "--tntp", "--no-report").out
    (earlier,) = Path("nashflow-results").glob("earlier-*")
    assert {path.name for path in earlier.iterdir()} == before >= {"report.html", "routes.csv"}
    assert not Path("nashflow-results/routes.csv").exists()


@pytest.fixture
def keyboard():
    """Ctrl-C as on a terminal. A process started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("keyboard")
@pytest.mark.parametrize("stop", [1, 25])
def test_ctrl_c_keeps_the_results_and_the_checkpoint_resumes_exactly(nashflow, monkeypatch, stop):
    common = "learn", TOWN, "--noise", 0.5, "--runs", 2, "--steps", 50, "--growth", 1.2, "--at", 15
    assert nashflow(*common, "--out", "whole").code == 0
    seen = []

    class Bar:
        def __enter__(self):
            return self.show

        def __exit__(self, *_):
            pass

        def show(self, done, remark):
            if done >= stop and not any(earlier >= stop for earlier in seen):
                os.kill(os.getpid(), signal.SIGINT)
            seen.append(done)

    monkeypatch.setattr(_learn, "progress_bar", lambda *_: Bar())
    result = nashflow(*common, "--checkpoint", "saved", "--out", "broken")
    _, history, summary = _results("broken")
    assert result.code == 130 and "Not converged" in result.out
    assert (summary["status"], summary["converged"]) == ("interrupted", False)
    assert summary["iterations"] == history["iteration"].iloc[-1] == seen[-1] < 50
    assert "Started afresh" in result.out
    again = nashflow(*common, "--checkpoint", "saved", "--out", "broken")
    assert again.code == 0 and f"checkpoint at step {summary['iterations']}." in again.out
    assert seen == sorted(set(seen)) and _same_files("whole", "broken")


def test_more_steps_go_on_from_the_checkpoint(nashflow):
    common = "learn", "braess", "--close", "a-b", "--at", 5, "--discover-every", 500, "--no-optimum"
    nashflow(*common, "--steps", 2001, "--checkpoint", "saved")
    longer = nashflow(*common, "--steps", 4100, "--checkpoint", "saved", "--threads", 1)
    nashflow(*common, "--steps", 4100, "--out", "whole")
    assert "checkpoint at step 2,001." in longer.out and _same_files("whole", "nashflow-results")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_keeps_the_results_and_the_checkpoint(nashflow):
    common = "learn", "braess", "--checkpoint", "saved", "--no-report", "--no-optimum"
    program = """
import os, signal, sys
from contextlib import nullcontext
from nashflow.cli import _learn, main

def show(done, remark):
    for _ in range(2 * (done == 20)):
        os.kill(os.getpid(), signal.SIGTERM)

_learn.progress_bar = lambda *_: nullcontext(show)
main()
"""
    done = subprocess.run([sys.executable, "-c", program, *common], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (143, "Terminated.")
    assert (_results()[2]["iterations"], _results()[2]["converged"]) == (20, False)
    assert "checkpoint at step 20." in nashflow(*common).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--learner", "hegde"), "Did you mean 'hedge'?"),
        (("--learner", "accelerated-hedge", "--noise", 1), "exact feedback"),
        (("--noise", "nan"), "noise"),
        (("--steps", -1), "--steps"),
        (("--runs", 10**12), "fewer --runs"),
        (("--drivers", 10**15), "or --drivers"),
        (("--at", 5), "needs a scenario"),
        (("--close", "a-b", "--at", 200), "below --steps"),
        (("--close", "a-b", "--routes", "all"), "Leave --routes out"),
        (("--close", "s-a", "--close", "s-b"), "s -> t"),
    ],
)
def test_bad_input(nashflow, options, message):
    result = nashflow("learn", "braess", *options)
    assert result.code == 2 and message in result.err
