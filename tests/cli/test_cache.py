import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses XDG_CACHE_HOME")


def learn(folder, **variables):
    """The flows that a process of its own learns, and what it said on standard error."""
    usual = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    variables = usual | {"XDG_CACHE_HOME": str(folder / "cache")} | variables
    command = [sys.executable, "-m", "nashflow", "learn", "pigou", "--steps", "5", "--no-optimum"]
    done = subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    return (folder / "nashflow-results/links.csv").read_text(), done.stderr


def test_programs_are_kept_and_a_damaged_one_is_dropped_in_silence(tmp_path):
    flows, _ = learn(tmp_path)
    first, *others = sorted((tmp_path / "cache/nashflow/jax").glob("*-cache"))
    first.write_bytes(stump := first.read_bytes()[:100])
    again, said = learn(tmp_path)
    assert again == flows and others and b"Warning" not in said
    assert not first.exists() or first.read_bytes() != stump


def test_a_write_that_was_cut_short_does_not_block_later_ones(tmp_path):
    (cache := tmp_path / "cache/nashflow/jax").mkdir(parents=True)
    (stump := cache / "killed-cache").write_bytes(b"half")  # JAX's eviction wants a second file.
    assert b"Warning" not in learn(tmp_path)[1]
    assert set(cache.glob("*-cache")) - {stump}


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "cache").touch()
    assert b"Warning" not in learn(tmp_path)[1]


def test_the_cache_can_be_switched_off(tmp_path):
    learn(tmp_path, JAX_COMPILATION_CACHE_DIR="")
    assert [path.name for path in tmp_path.iterdir()] == ["nashflow-results"]


KERNEL = """
from nashflow.roads.routes._discovery import _review
import numpy as np

one, keep, entry = np.ones(1), np.zeros(1, bool), np.zeros(1)
_review(np.zeros(1, np.int32), one, one > 0, one, one, one, 0.0, 0.0, keep, entry)
print(keep[0], sum(_review.stats.cache_hits.values()))
"""


def kernel_in(folder, before=""):
    """A kernel's result in a process of its own, and whether it came from the cache in `folder`."""
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-c", before + KERNEL]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


def test_a_damaged_kernel_is_compiled_and_kept_again(tmp_path):
    def zero_the_middle(content):
        third = len(content) // 3
        return content[:third] + bytes(third) + content[2 * third :]

    assert kernel_in(tmp_path) == "True 0\n"
    for pattern, damage in (("*.nbi", lambda content: b""), ("*.nbc", zero_the_middle)):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert kernel_in(tmp_path) == "True 0\n"
    assert kernel_in(tmp_path) == "True 1\n"


def test_a_kernel_that_cannot_be_kept_still_runs(tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    assert kernel_in(tmp_path, full_disk) == "True 0\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_the_end_of_a_file_is_not_taken_for_ctrl_c(nashflow, monkeypatch):
    def cut_short(*_, **__):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("nashflow.cli._learn.Learning.changes", cut_short)
    with pytest.raises(EOFError):
        nashflow("learn", "braess")
