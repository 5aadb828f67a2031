"""A road network in TNTP files, the solvers that can be run on it, and one referee for them all."""

import json
import os
import re
import runpy
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.harness import SHARED, TNTP, command, process

FACTORS = {"Chicago-Sketch": (0.02, 0.04), "chicago-regional": (0.1, 0.25)}


@dataclass(frozen=True)
class Outcome:
    """A whole process's seconds and megabytes, its solver's seconds, and the referee's gap."""

    seconds: float
    memory: float = np.nan
    solve: float = np.nan
    gap: float = np.nan


@cache
def referee() -> SimpleNamespace:
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools" / "reference.py")))


class RoadCase:
    """One of the real networks, with its demand scaled, copied to a working folder."""

    def __init__(self, name: str, scratch: Path, scale: float = 1.0) -> None:
        self.factors = toll, distance = FACTORS.get(name, (0, 0))
        self.folder = scratch / f"{name}-{scale}"
        self.folder.mkdir()
        self.net_file, self.trips_file = self.folder / "a_net.tntp", self.folder / "a_trips.tntp"
        header = f"<TOLL FACTOR> {toll}\n<DISTANCE FACTOR> {distance}\n"
        self.net_file.write_text(header + next((TNTP / name).glob("*_net.*")).read_text())
        self.network = referee().read_network(self.net_file)
        if name == "chicago-regional":
            flows = referee().read_rows(next((TNTP / name).glob("*_flow.*")).read_text())
            trips = referee().gravity(self.network, flows[:, 2], flows[:, 3])
            referee().write_trips(self.trips_file, trips)
            return
        self.trips_file.write_text(next((TNTP / name).glob("*_trips.*")).read_text())
        if scale != 1:
            trips = referee().read_trips(self.trips_file, self.network.zones)
            referee().write_trips(self.trips_file, scale * trips)

    @cached_property
    def trips(self) -> np.ndarray:
        return referee().read_trips(self.trips_file, self.network.zones)

    def gap(self, flow: np.ndarray) -> float:
        return referee().check(self.network, self.trips, flow, *self.factors)["relative_gap"]

    def nashflow(self, gap: float, repeats: int = 3) -> Outcome:
        out, runs = self.folder / "results", []
        for _ in range(repeats):
            seconds, memory = command("assign", self.folder, "--gap", gap, "--out", out)
            solve = json.loads((out / "summary.json").read_text())["seconds"]["solve"]
            runs.append((seconds, memory, solve))
        return Outcome(*np.min(runs, axis=0), self.gap(referee().read_flow(out / "links.csv")))

    def tap_b(self, gap: float) -> Outcome | None:
        """The fastest of the builds listed in TAP_B. Quick runs get three tries, as ours do."""
        settings = {
            "NETWORK FILE": self.net_file.name,
            "TRIPS FILE": self.trips_file.name,
            "FILE PATH": "./",
            "CONVERGENCE GAP": gap,
            "MAX ITERATIONS": 10_000,
            "NUMBER OF THREADS": os.cpu_count(),
        }
        (self.folder / "tap-b").write_text("".join(f"<{k}> {v}\n" for k, v in settings.items()))
        least, memory, flow = np.inf, np.nan, None
        for binary in filter(None, os.environ.get("TAP_B", "").split(os.pathsep)):
            for _ in range(3):
                limit = least if least < np.inf else None
                seconds, peak = process(binary, "tap-b", limit=limit, cwd=self.folder)
                if seconds < least:
                    least, memory, flow = seconds, peak, self._tap_b_flow()
                if least > 5:
                    break
        return None if flow is None else Outcome(least, memory, gap=self.gap(flow))

    def python_peer(self, peer: str, gap: float, limit: float) -> Outcome:
        """Run in the interpreter named by PEER_PYTHON, or else this one."""
        rows, case, flows = self.network.rows, self.folder / "case.npz", self.folder / "flows.npz"
        np.savez(
            case, a_node=rows[:, 0].astype(int), b_node=rows[:, 1].astype(int),
            capacity=rows[:, 2], time=rows[:, 4], b=rows[:, 5], power=rows[:, 6],
            fixed=rows[:, [8, 3]] @ self.factors, trips=self.trips,
            blocked=self.network.first_thru > 1,
            net_file=str(self.net_file), trips_file=str(self.trips_file),
        )  # fmt: skip
        python = os.environ.get("PEER_PYTHON", sys.executable)
        script = Path(__file__).with_name("road_peers.py")
        quiet = {"AEQ_SHOW_PROGRESS": "FALSE"}
        seconds, memory = process(python, script, peer, case, gap, flows, limit=limit, env=quiet)
        if seconds > limit:
            return Outcome(seconds)
        with np.load(flows) as found:
            return Outcome(seconds, memory, float(found["seconds"]), self.gap(found["flow"]))

    def _tap_b_flow(self) -> np.ndarray:
        text = (self.folder / "flows.txt").read_text()
        tail, head, flow = np.array(re.findall(r"\((\d+),(\d+)\) (\S+)", text), float).T
        ours = np.empty(flow.size)
        ours[np.lexsort(self.network.rows[:, 1::-1].T)] = flow[np.lexsort((head, tail))]
        return ours
