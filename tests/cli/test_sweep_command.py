import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nashflow as nf

STUDY = """
network = "braess"
learners = ["hedge"]
rates = [0.01, 0.02]
steps = 300

[scenarios.base]

[scenarios.closed]
close = ["a-b"]
"""


def test_a_killed_sweep_resumes_and_ends_with_the_same_table(nashflow):
    Path("study.toml").write_text(STUDY)
    arguments = ["sweep", "study.toml", "--workers", "1", "--out"]
    with subprocess.Popen([sys.executable, "-m", "nashflow", *arguments, "broken"]) as process:
        while process.poll() is None and not list(Path("broken").glob("tasks/[!.]*.json")):
            time.sleep(0.005)
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in Path("broken").glob("tasks/[!.]*.json")}
    assert kept
    assert not Path("broken/results.csv").exists()

    assert f"4 tasks, {len(kept)} done earlier" in nashflow(*arguments, "broken").out
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert nashflow(*arguments, "whole").code == 0
    assert Path("broken/results.csv").read_bytes() == Path("whole/results.csv").read_bytes()
    last = pd.read_parquet("whole/results.parquet").query("step == 300 and rate == 0.02")
    assert last["total_travel_time"].tolist() == pytest.approx([6 * 92, 6 * 83], rel=1e-4)


def test_failed_tasks_exit_3(nashflow, monkeypatch):
    def failing(work, jobs, *_):
        return ((key, MemoryError("no room")) for key in jobs)

    monkeypatch.setattr("nashflow.studies.sweeps._sweep.on_cores", failing)
    Path("study.toml").write_text(STUDY)
    code, _, err = nashflow("sweep", "study.toml")
    assert code == 3
    assert "4 of the tasks failed" in err
    assert set(pd.read_csv("nashflow-results/results.csv")["error"]) == {"MemoryError: no room"}


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("learners", "lerners", "Unknown key 'lerners'. Did you mean 'learners'?"),
        ("close =", "clos =", "Did you mean 'close'?"),
        ("[scenarios.base]", "[input]\ntol_factor = 1", "Did you mean 'toll_factor'?"),
        ("[scenarios.base]", "[input]\ndemand = 3", "`demand` in [input] is 3"),
        ("hedge", "hegde", "Did you mean 'hedge'?"),
        ("a-b", "a-c", "Scenario 'closed'"),
        ("300", '"many"', "`steps` is 'many'"),
        ("300", "", "line 5"),
        ('network = "braess"', "", "Name the network"),
    ],
)
def test_a_mistake_is_refused_before_any_work(nashflow, right, wrong, message):
    Path("study.toml").write_text(STUDY.replace(right, wrong))
    code, _, err = nashflow("sweep", "study.toml")
    assert code == 2
    assert err.startswith("Error: study.toml")
    assert message in err
    assert not Path("nashflow-results").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_paths_are_relative_to_a_study_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "trips.csv").write_text("origin,destination,volume\ns,t,11\n")
    text = STUDY + '[input]\ndemand = "trips.csv"\n'
    (tmp_path / "study.toml").write_text(text, encoding, newline="\r\n")
    network = nf.studies.read_study(tmp_path / "study.toml")["games"]
    assert network.classes[0].trips.volume.tolist() == [11]
    assert network.sources == (tmp_path / "trips.csv",)


WORDS = st.sampled_from(["hedge", "omod:rate=1", "default", "a-b", "s->a", "braess", "", "\0"])
KEYS = st.sampled_from(["close", "tolls", "add", "change", "link", "a-b", "from", "capacity"])
TOML_VALUES = st.recursive(
    st.one_of(
        WORDS.map(json.dumps),
        st.integers(-2, 2**70).map(str),
        st.floats().map(repr),
        st.sampled_from(["true", "false", "2020-01-01"]),
    ),
    lambda values: st.one_of(
        st.lists(values, max_size=3).map(lambda items: f"[{','.join(items)}]"),
        st.dictionaries(KEYS, values, max_size=3).map(
            lambda table: "{" + ",".join(f"{key}={value}" for key, value in table.items()) + "}"
        ),
    ),
    max_leaves=6,
)
PLACES = st.sampled_from(
    [
        *("network", "learners", "rates", "noise", "seeds", "steps", "input", "scenarios"),
        *(
            f"input.{name}"
            for name in ("demand", "toll_factor", *nf.roads.ReadOptions.__match_args__)
        ),
        *(
            f"scenarios.x{name}"
            for name in ("", ".close", ".tolls", ".add", ".change", ".demand_scale")
        ),
    ]
)


def read_or_refuse(folder, content):
    """Any outcome but a checked study or an error that the command line explains is a failure."""
    (folder / "study.toml").write_bytes(content)
    with contextlib.suppress(nf.InputError, OSError):
        assert isinstance(nf.studies.read_study(folder / "study.toml")["games"], nf.roads.Network)


@settings(max_examples=300)
@given(PLACES, TOML_VALUES)
def test_any_value_in_any_place_is_read_or_refused(tmp_path_factory, place, value):
    lines = {"network": '"braess"', place: value}
    text = "\n".join(f"{key} = {value}" for key, value in lines.items())
    read_or_refuse(tmp_path_factory.getbasetemp(), text.encode())


@settings(max_examples=100)
@given(st.integers(0, len(STUDY)), st.integers(0, 5), st.binary(max_size=5))
def test_damaged_text_is_read_or_refused(tmp_path_factory, at, lost, noise):
    text = STUDY.encode()
    read_or_refuse(tmp_path_factory.getbasetemp(), text[:at] + noise + text[at + lost :])


def test_endless_nesting_is_refused(tmp_path):
    (tmp_path / "study.toml").write_text("rates = " + "[" * 100_000)
    with pytest.raises(nf.InputError, match="not valid TOML"):
        nf.studies.read_study(tmp_path / "study.toml")
