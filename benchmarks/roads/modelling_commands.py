"""`check`, `compare` and the further results of `assign`, as whole processes on CSV files."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import nashflow as nf
from benchmarks.harness import Row, command, process
from benchmarks.roads.modelling_cases import (
    PEER,
    Arrays,
    ask_peer,
    cities,
    reached,
    require_agreement,
    solve,
    target,
)
from nashflow.roads import Network


def rows() -> Iterator[Row]:
    for city in cities(10_000):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _Commands(city, Path(scratch)).rows()


class _Commands:
    def __init__(self, city: Network, scratch: Path) -> None:
        self.city, self.folder, self.out = city, scratch / "city", scratch / "results"
        self.base, self.flows = nf.roads.assign(city), scratch / "flows.csv"
        nodes, trips = city.node_ids, city.classes[0].trips
        links = {"from": nodes[city.tail], "to": nodes[city.head], "length": city.length}
        pairs = {"origin": nodes[trips.origin], "destination": nodes[trips.destination]}
        nf.roads.formats.write_csv(self.folder / "links.csv", links | vars(city.cost))
        nf.roads.formats.write_csv(self.folder / "demand.csv", pairs | {"trips": trips.volume})
        nf.roads.formats.write_csv(self.flows, self.base.table())

    def rows(self) -> Iterator[Row]:
        city, busiest = self.city, int(self.base.flow.argmax())
        link, plain = city.link_ids[busiest], solve(city, files=True)
        closed = solve(nf.roads.Scenario(close=link).apply(city), files=True)
        optimum = solve(city, files=True, alpha=city.cost.marginal().b)
        yield self._race("compare", ["--close", link], plain, closed)
        yield self._race("assign", ["--skims", "omx"], plain | {"skims": True})
        yield self._race("assign", ["--select-link", link], plain | {"select": busiest})
        yield self._race("assign", ["--price-of-anarchy", "--marginal-tolls"], optimum, plain)
        for options in (["--routes"], ["--skims", "csv"]):
            yield Row(
                f"{self._name('assign', options)} to 1.0e-04",
                *self._run("assign", *options, "--gap", 1e-4),
            )
        yield from self._checks()

    def _race(self, name: str, options: list, *cases: Arrays) -> Row:
        """Both sides go to the gap that the peer reaches. The last case is that of links.csv."""
        answers = ask_peer(*cases)
        gap = reached(answers)
        times = self._run(name, *options, "--gap", gap)
        flow = pd.read_csv(self.out / "links.csv")["flow"].to_numpy()
        require_agreement(self.city.cost, flow, gap, answers[-1])
        case, seconds = f"{self._name(name, options)} to {gap:.1e}", answers[0].get("process")
        return Row(case, *times, PEER, seconds, target(self.city))

    def _checks(self) -> Iterator[Row]:
        """Each side exits with an error unless it finds a gap within that of the flows."""
        most = self.base.relative_gap + 1e-11
        script = sys.executable, Path(__file__).with_name("modelling_baselines.py")
        theirs = min(process(*script, self.folder, self.flows, most)[0] for _ in range(2))
        times = self._run("check", self.flows, "--gap", most, "--no-solve")
        peer = "pandas and SciPy, gap only", theirs, target(self.city)
        yield Row(self._name("check", ["--no-solve"]), *times, *peer)
        times = self._run("check", self.flows, "--gap", most)
        yield Row(self._name("check", []), *times, note="Includes a solve to 1e-10.")

    def _run(self, name: str, *options: object) -> tuple[float, float]:
        """The seconds of the faster of two runs, and of the first."""
        shared = "--first-thru-node", self.city.zones.size + 1, "--out", self.out
        times = [command(name, self.folder, *options, *shared)[0] for _ in range(2)]
        return min(times), times[0]

    def _name(self, name: str, options: list) -> str:
        words = [option for option in options if not isinstance(option, np.integer)]
        return f"{self.city.name}: `{' '.join([name, *words])}`"
