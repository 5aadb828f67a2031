"""Chicago Regional with a synthetic table of three million pairs. TAP-B takes minutes on it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, command
from benchmarks.roads.road_cases import RoadCase

NAME = "Chicago Regional, synthetic trips"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        case = RoadCase("chicago-regional", Path(scratch))
        loose, tight, theirs = case.nashflow(1e-6, 2), case.nashflow(1e-10, 1), case.tap_b(1e-6)
        peer = {} if theirs is None else {"peer_name": "TAP-B", "peer": theirs.seconds}
        note = f"gap {loose.gap:.1e}" + ("" if theirs is None else f" against {theirs.gap:.1e}")
        yield Row(
            f"{NAME}: `assign` to 1e-6, whole process", loose.seconds, target=10,
            memory=loose.memory, memory_limit=1500, note=note, **peer,
        )  # fmt: skip
        yield Row(
            f"{NAME}: `assign` to 1e-10, whole process", tight.seconds, limit=2 * loose.seconds,
            memory=tight.memory, memory_limit=1500, note=f"gap {tight.gap:.1e}",
        )  # fmt: skip
        seconds, memory = command(
            "learn", case.folder, "--steps", 200, "--out", case.folder / "run"
        )
        label = f"{NAME}: `learn`, 200 steps, whole process"
        yield Row(label, seconds, limit=120, memory=memory, memory_limit=6000)
