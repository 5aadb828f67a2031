import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="the cap on memory needs POSIX")
def test_damaged_files_are_refused_or_give_a_sound_network(tmp_path):
    command = [sys.executable, Path(__file__).with_name("fuzz_readers.py"), tmp_path, "0", "600"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    read, refused = map(int, run.stdout.split())
    assert read > 50 and refused > 50
