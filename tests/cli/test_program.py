import dataclasses
import inspect
import os
import select
import subprocess
import sys

import pytest

import nashflow as nf
from nashflow.cli import _app
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._terminal import compile_notice, progress_bar


def imported_by(*arguments, folder=None):
    script = (
        "import sys; from nashflow.cli._app import run; code = run(sys.argv[1:]);"
        "print('\\n', *sys.modules); sys.exit(code)"
    )
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=folder)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_numerical_library():
    assert not imported_by("--help") & {"numpy", "numba", "jax", "rich", "jinja2"}


def test_assign_loads_only_what_it_needs(data, tmp_path):
    loaded = imported_by("assign", data / "tntp/SiouxFalls", folder=tmp_path)
    assert not loaded & {"jax", "pandas", "pyarrow", "matplotlib", "h5py", "rich", "scipy.sparse"}


@pytest.mark.parametrize("command", _app.COMMANDS)
def test_every_command_has_help(nashflow, command):
    code, out, _ = nashflow(command, "--help")
    assert code == 0
    assert out.startswith(f"Usage: nashflow {command}")


def test_version(nashflow):
    assert nashflow("--version").out.startswith("nashflow 0.")


def test_the_input_options_reach_every_option_of_read():
    keywords = set(inspect.signature(nf.roads.read).parameters) - {"source", "options"}
    keywords |= {field.name for field in dataclasses.fields(nf.roads.ReadOptions)}
    assert {field.name for field in dataclasses.fields(NetworkInput)} == {"network", *keywords}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("asign braess", "No such command"),
        ("assign", "Missing argument 'NETWORK'"),
        ("assign breass", "Did you mean 'braess'?"),
        ("assign braess --gpa 1", "--gap"),
        ("assign braess --gap small", "'small' is not a valid float"),
        ("assign braess --gap nan", "--gap is nan"),
        ("assign braess --threads 0", "--threads"),
        ("assign braess --objective best", "'user', 'system'"),
        ("assign braess --demand absent.csv", "absent.csv"),
        ("assign braess --column from", "NAME=VALUE"),
        ("assign braess --default speed=fast", "'fast' is not a finite number"),
        ("assign braess --default b=1 --default b=2", "twice"),
        ("assign braess --toll-factor -1", "--toll-factor is"),
        ("sweep absent.toml", "absent.toml: No such file"),
    ],
)
def test_bad_input_gets_one_error_and_writes_nothing(nashflow, tmp_path, line, message):
    code, out, err = nashflow(*line.split())
    assert (code, out, err.count("Error:")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


def test_a_fault_of_our_own_shows_no_traceback(monkeypatch, capsys):
    monkeypatch.setattr(_app, "run", lambda arguments: 1 / 0)
    monkeypatch.setattr(_app, "gc", type("Idle", (), {"set_threshold": id, "freeze": int}))
    monkeypatch.delenv("NASHFLOW_TRACEBACK", raising=False)
    with pytest.raises(SystemExit, match="1"):
        _app.main()
    assert "ZeroDivisionError: division by zero\nThis is a fault" in capsys.readouterr().err


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    import numba

    double = numba.njit(lambda x: 2 * x)
    with compile_notice():
        double(1), double(1.0)
    assert capsys.readouterr().err.count("Compiling") == 1
    with compile_notice():
        double(2)
    assert capsys.readouterr().err == ""


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_bar_is_drawn_on_a_terminal_and_nowhere_else(monkeypatch, capsys):
    def draw():
        with progress_bar("Working", 2) as show:
            show(1, "[bold]half")

    draw()
    assert capsys.readouterr() == ("", "")
    screen, line = os.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(line, "w") as terminal, os.fdopen(screen, "rb", 0) as seen:
        monkeypatch.setattr(sys, "stderr", terminal)
        draw()
        shown = b""
        while b"[bold]half" not in shown and select.select([seen], [], [], 5)[0]:
            shown += seen.read(10_000)
    assert b"Working" in shown
    assert b"[bold]half" in shown
