"""`nashflow assign` against TAP-B, AequilibraE and pytraf, and on generated cities."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.harness import Row, command, fresh_seed
from benchmarks.roads.road_cases import Outcome, RoadCase

HEADLINE = ("Barcelona", "Chicago-Sketch", "Berlin-Center", "Austin")
PEER_LIMIT = 30  # seconds, after which a Python peer is stopped


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        command("assign", "braess", "--out", Path(scratch) / "warm")
        cases = {name: RoadCase(name, Path(scratch)) for name in HEADLINE}
        yield from _against_tap_b(cases)
        for name in HEADLINE[:2]:
            for scale in (0.5, 2):
                case = RoadCase(name, Path(scratch), scale)
                label = f"{name} at {scale}x demand to 1e-8"
                yield from _both_ways(label, case.nashflow(1e-8), case.tap_b(1e-8))
        for name, case in cases.items():
            yield from _against_python_peers(name, case)
        yield from _cities(Path(scratch) / "city")


def _against_tap_b(cases: dict[str, RoadCase]) -> Iterator[Row]:
    both = []
    for name, case in cases.items():
        ours, theirs = case.nashflow(1e-8), case.tap_b(1e-8)
        whole = {"target": 25, "memory_limit": 600} if name == "Austin" else {}
        yield from _both_ways(f"{name} to 1e-8", ours, theirs, 12, **whole)
        if theirs is not None:
            both.append((ours.seconds, ours.solve, theirs.seconds))
    if both:
        whole, solve, theirs = map(geometric_mean, zip(*both, strict=True))
        yield Row("Geometric mean of the four, whole process", whole, None, "TAP-B", theirs)
        yield Row("Geometric mean of the four, solve", solve, None, "TAP-B", theirs, target=40)


def _both_ways(
    label: str, ours: Outcome, theirs: Outcome | None, solve_target: float | None = None, **whole
) -> Iterator[Row]:
    peer = {} if theirs is None else {"peer_name": "TAP-B", "peer": theirs.seconds}
    note = _gaps(ours, theirs)
    yield Row(
        f"{label}, whole process", ours.seconds, memory=ours.memory, note=note, **peer, **whole
    )
    yield Row(f"{label}, solve", ours.solve, target=solve_target, **peer)


def _against_python_peers(name: str, case: RoadCase) -> Iterator[Row]:
    ours, label = case.nashflow(1e-4), f"{name} to 1e-4, whole process"
    for peer in ("pytraf", "AequilibraE"):
        try:
            theirs = case.python_peer(peer, 1e-4, PEER_LIMIT)
        except RuntimeError as error:
            yield Row(label, ours.seconds, note=f"{peer}: {str(error).splitlines()[-1]}")
            continue
        stopped = np.isinf(theirs.seconds)
        note = f"solve {ours.solve:.3g} s against {theirs.solve:.3g} s; {_gaps(ours, theirs)}"
        note = "peer stopped unfinished, so the ratio is a lower bound" if stopped else note
        yield Row(label, ours.seconds, None, peer, min(theirs.seconds, PEER_LIMIT), note=note)


def _cities(out: Path) -> Iterator[Row]:
    """The job is one tree per origin, so its size is origins times links."""
    import nashflow as nf

    for links in (10_000, 30_000, 100_000):
        name = f"city:links={links},seed={fresh_seed()}"
        memory = command("assign", name, "--out", out)[1]
        solve = json.loads((out / "summary.json").read_text())["seconds"]["solve"]
        city = nf.roads.read(name)
        each = 1e9 * solve / (city.zones.size * city.n_links)
        note = f"{city.zones.size:,} origins; {each:.0f} ns per origin and link"
        yield Row(f"City of {links:,} links to 1e-8, solve", solve, memory=memory, note=note)


def _gaps(ours: Outcome, theirs: Outcome | None) -> str:
    return f"gap {ours.gap:.1e}" + ("" if theirs is None else f" against {theirs.gap:.1e}")
