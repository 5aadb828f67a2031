"""`nashflow learn` and `nashflow sweep` as whole processes, against a NumPy and SciPy script."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import nashflow as nf
from benchmarks.harness import Row, command, first_and_warm, fresh_seed, once, process

_SCRIPT, _PEER = Path(__file__).with_name("numpy_drivers.py"), "NumPy and SciPy script"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, seed = Path(scratch), fresh_seed()
        command("learn", "city", "--out", folder)  # Numba's kernels are not part of a first call.
        yield learn(folder / "braess", "braess")
        yield learn(folder / "town", f"city:links=2000,seed={seed}")
        for scale in 0.5, 1, 2:
            yield learn(folder / f"x{scale}", f"city:links=10000,seed={seed}", scale, target=2)
        yield sweep(folder / "sweep", f"city:links=5000,seed={seed}", (0.5, 1, 1.5, 2))


def learn(folder: Path, name: str, scale: float = 1, target: float | None = None) -> Row:
    first, ours, memory = first_and_warm(folder, "learn", name, "--demand-scale", scale)
    script = _Script(folder / "script", name, scale)
    peer = script.run()
    summary = json.loads((folder / "summary.json").read_text())
    script.check(summary["objective"], summary["relative_gap"] * summary["total_travel_time"])
    case = f"`nashflow learn {name}` at {scale:g}x demand, whole process"
    note = "The script reads ready arrays, and neither finds the optimum nor writes a report."
    return Row(case, ours, first, _PEER, peer, target, memory=memory, note=note)


def sweep(folder: Path, name: str, scales: tuple[float, ...]) -> Row:
    scripts = [_Script(folder / f"x{scale}", name, scale) for scale in scales]
    scenarios = "".join(f'scenarios."x{scale}".demand_scale = {scale}\n' for scale in scales)
    (study := folder / "study.toml").write_text(f'network = "{name}"\n{scenarios}')
    first, ours, _ = first_and_warm(folder, "sweep", study)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        peer = once(lambda: list(pool.map(_Script.run, scripts)))
    last = pd.read_csv(folder / "results.csv").query("step == 200")
    for script, potential, gap in zip(scripts, last["potential"], last["gap"], strict=True):
        script.check(potential, gap)
    case = f"`nashflow sweep` of {name} at {len(scales)} demands, whole process"
    return Row(case, ours, first, f"{_PEER}, one a core", peer, target=2)


class _Script:
    """The baseline on one network, whose arrays are saved for it beforehand."""

    def __init__(self, folder: Path, name: str, scale: float) -> None:
        network = nf.roads.read(name, demand_scale=scale)
        trips, self.cost = network.classes[0].trips, network.cost
        start = np.arange(network.n_nodes) + network.n_nodes * ~network.through
        power, capacity = getattr(self.cost, "power", 1), getattr(self.cost, "capacity", 1)
        a, full = (self.cost.time(np.zeros(network.n_links) + flow) for flow in (0, capacity))
        links = {"tail": start[network.tail], "head": network.head}
        links |= {"a": a, "b": (full - a) / capacity**power, "power": power}
        pairs = {"origin": start[trips.origin], "destination": trips.destination}
        folder.mkdir(parents=True)
        self.arrays, self.flows = folder / "network.npz", folder / "flows.csv"
        np.savez(self.arrays, **links, **pairs, mass=trips.volume)

    def run(self) -> float:
        return process(sys.executable, "-P", _SCRIPT, self.arrays, self.flows)[0]

    def check(self, potential: float, gap: float) -> None:
        """A run's potential is within its gap of the least, and the script's gap is near ours."""
        theirs = self.cost.integral(np.loadtxt(self.flows)).sum()
        np.testing.assert_allclose(potential, theirs, rtol=1e-5, atol=2 * gap)
