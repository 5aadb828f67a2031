"""A results folder holds one whole run, and the user's own files are left alone."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nashflow as nf
from nashflow._results import Results
from nashflow.roads.io import _write

OUT = Path("nashflow-results")
USUAL = {"links.csv", "summary.json", "history.csv", "report.html"}


def files(folder=OUT):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def network_of(folder=OUT):
    return json.loads((folder / "summary.json").read_text())["network"]


def fail(code):
    def failing(*arguments, **_):
        raise OSError(code, os.strerror(code), str(arguments[0]))

    return failing


@pytest.fixture
def first(nashflow):
    assert nashflow("assign", "pigou", "--routes").code == 0
    return files()


def test_a_run_with_files_left_over_moves_to_a_subfolder(nashflow, first):
    (OUT / "notes.txt").write_text("mine")
    assert "Last run moved to" in nashflow("compare", "braess", "--growth", 2).out
    (earlier,) = OUT.glob("earlier-*")
    assert files(earlier) == first
    assert files().keys() == USUAL | {"notes.txt"}
    assert nashflow("assign", "braess").code == 0
    assert list(OUT.glob("earlier-*")) == [earlier] and network_of() == "braess"


@pytest.mark.parametrize("name", sorted(USUAL))
@pytest.mark.parametrize("ran_before", [False, True])
def test_a_file_that_we_did_not_write_is_never_replaced(nashflow, name, ran_before):
    if ran_before:
        nashflow("assign", "pigou")
    OUT.mkdir(exist_ok=True)
    (OUT / name).write_text("from,to\n1,2\n")
    before = files()
    code, _, err = nashflow("assign", "braess")
    assert (code, files()) == (2, before)
    assert f"{name}, which nashflow did not write" in err


def test_a_folder_from_before_the_record_is_known_by_its_files(nashflow, first):
    shutil.rmtree(OUT / ".nashflow")
    (OUT / "tolls.csv").write_text("id,lower,upper\n1,0,9\n")
    assert nashflow("assign", "braess").code == 0
    assert files(*OUT.glob("earlier-*")) == first
    assert files().keys() == USUAL | {"tolls.csv"}


def test_a_full_disk_leaves_the_last_run_whole(nashflow, first, monkeypatch):
    monkeypatch.setattr(_write, "write_summary", fail(errno.ENOSPC))
    code, _, err = nashflow("assign", "braess")
    assert (code, files()) == (2, first)
    assert "No space left on device. The folder is as it was." in err


@pytest.mark.parametrize("name", sorted(USUAL))
def test_a_file_that_is_open_elsewhere_costs_neither_run(nashflow, first, monkeypatch, name):
    rename, refuse = Path.rename, fail(errno.EACCES)
    monkeypatch.setattr(Path, "rename", lambda a, b: (refuse if a == OUT / name else rename)(a, b))
    code, _, err = nashflow("assign", "braess")
    (kept,) = OUT.glob("*/summary.json")
    assert (code, files(), network_of(kept.parent)) == (2, first, "braess")
    assert f"Cannot replace {OUT / name}" in err and str(kept.parent) in err


@pytest.mark.parametrize("moves", range(9))
def test_a_crash_leaves_no_summary_beside_another_run_s_files(nashflow, first, moves, monkeypatch):
    rename, done = Path.rename, []

    def crash(source, target):
        if len(done) == moves:
            shutil.copytree(OUT, "crashed")
        done.append(source)
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", crash)
        nashflow("assign", "braess")
    left = files(Path("crashed"))
    assert left == first or "summary.json" not in left
    assert nashflow("assign", "seven-node", "--out", "crashed").code == 0
    assert files(Path("crashed")).keys() == USUAL


def test_ctrl_c_while_writing_still_publishes_the_flows(nashflow, first, monkeypatch):
    write = _write.write_csv
    monkeypatch.setattr(
        _write,
        "write_csv",
        lambda path, columns: [
            write(path, columns),
            path.name == "links.csv" and signal.raise_signal(signal.SIGINT),
        ],
    )
    assert nashflow("assign", "braess").code == 130
    assert (network_of(), files().keys()) == ("braess", USUAL - {"report.html"})


@pytest.mark.parametrize(("owner", "name"), [(nf.roads, "skims"), (nf.roads.formats, "write_omx")])
def test_an_extra_that_fails_costs_only_itself(nashflow, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, fail(errno.ENOMEM))
    code, _, err = nashflow("assign", "braess", "--skims", "omx", "--routes")
    assert (code, files().keys()) == (2, USUAL | {"routes.csv"})
    assert "but without skims.omx" in err
    assert list(json.loads(files()["summary.json"])["missing"]) == ["skims.omx"]


def test_a_second_run_is_refused_at_once(nashflow):
    command = [sys.executable, "-m", "nashflow", "assign", "braess"]
    with Results(OUT, []):
        second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 2 and "Another run is writing" in second.stderr
    assert nashflow("assign", "braess").code == 0


def test_a_check_joins_the_run_whose_flows_it_read(nashflow, first):
    assert nashflow("check", "pigou", OUT / "links.csv", "--out", OUT).code == 0
    assert files().keys() == {*first, "check.json"}
    nashflow("assign", "braess")
    assert files().keys() == USUAL


def test_python_publishes_as_the_commands_do(nashflow):
    result = nf.roads.assign(nf.roads.read("braess"))
    tables = {"links": result.table(), "history": result.history, "summary": {}}
    nf.roads.formats.write_results(OUT, result.network, **tables, formats=["tntp"])
    nf.roads.formats.write_results(OUT, result.network, **tables)
    assert files().keys() == USUAL - {"report.html"}
    (OUT / "links.csv").write_text("mine")
    with pytest.raises(nf.InputError, match="did not write"):
        nf.roads.formats.write_results(OUT, result.network, **tables)


def test_redirected_output_survives_any_name(nashflow):
    Path("Łódź").mkdir()
    Path("Łódź/links.csv").write_text("from,to,time,capacity,właściciel\n1,2,3,4,a\n", "utf-8")
    Path("Łódź/od.csv").write_text("o,d,trips\n1,2,1\n")
    command = [sys.executable, "-m", "nashflow", "assign", "Łódź"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and done.stdout.startswith(b"\\u0141\xf3d\\u017a. User")
    (links, _) = json.loads(files()["summary.json"])["inputs"]
    assert links["columns"][-1] == {"column": "właściciel", "used_as": "", "unit": ""}
