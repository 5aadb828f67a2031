"""`nashflow reproduce` as a whole process. No peer recomputes the papers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, first_and_warm


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for names in ["figure-1"], []:
            first, warm, memory = first_and_warm(Path(scratch, *names), "reproduce", *names)
            case = f"`{' '.join(['nashflow reproduce', *names])}`, whole process"
            yield Row(case, warm, first, memory=memory)
