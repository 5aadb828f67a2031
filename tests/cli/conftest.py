from typing import NamedTuple

import pytest

from nashflow.cli._app import run


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def nashflow(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call
