"""The folder that a command writes to."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nashflow._results import FORMAT_FILES, Results
from nashflow.cli._options import Option

if TYPE_CHECKING:
    from nashflow.roads import Network

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
DEFAULT_OUT = Path("nashflow-results")


@dataclass(frozen=True)
class Formats:
    """Which files describe the links of a result."""

    title = "Files"

    tntp: Annotated[bool, Option("--tntp", help="Also write flows.tntp.")] = False
    geojson: Annotated[bool, Option("--geojson", help="Also write links.geojson.")] = False
    geopackage: Annotated[bool, Option("--geopackage", help="Also write links.gpkg.")] = False
    report: Annotated[bool, Option(help="Write report.html.")] = True

    def others(self) -> list[str]:
        """The `formats` argument of `write_results`."""
        return [name for name in FORMAT_FILES if getattr(self, name)]

    def files(self) -> list[str]:
        """The name of every file."""
        usual = ["links.csv", "summary.json", "history.csv", *["report.html"] * self.report]
        return usual + [FORMAT_FILES[name] for name in self.others()]

    def folder(self, out: Path, network: Network, inputs: list[Path], *more: str) -> Results:
        """The folder for these files and `more`. What cannot be drawn is refused before solving."""
        from nashflow.roads._shapes import coordinate_system

        if self.geojson:
            network.lines().in_degrees(network.crs)
        if self.geopackage and network.crs:
            coordinate_system(network.crs)
        return Results(out, [*self.files(), *more], [*network.sources, *inputs])

    def publish(
        self,
        results: Results,
        network: Network,
        page: Callable[[Path], None],
        extras: Mapping[str, Callable[[Path], None]] | None = None,
        *,
        links: Mapping[str, Any],
        history: Mapping[str, Any],
        summary: Mapping[str, Any],
    ) -> None:
        """Publish the `links`, `history` and `summary`, and what can be written of the rest."""
        from nashflow.roads.io._write import format_writers, publish

        writers = {"report.html": page} if self.report else {}
        writers |= {**format_writers(network, links, self.others()), **(extras or {})}
        publish(results, links, history, {**summary, **inputs_of(network)}, writers)


def inputs_of(network: Network) -> dict[str, Any]:
    """The entry of a summary that accounts for each file and column."""
    inputs = [
        vars(one) | {"columns": [u._asdict() for u in one.columns]} for one in network.account
    ]
    return {"inputs": inputs}


def whereabouts(results: Results) -> dict[str, str]:
    """Where this run's files are, and the last run's, for a summary."""
    where = {"Results": listed(results.folder, results.written)}
    return where | ({"Last run moved to": str(results.earlier)} if results.earlier else {})


def listed(folder: Path, names: Iterable[str]) -> str:
    """Where the results went, for a summary."""
    return f"{folder}{os.sep} ({', '.join(names)})"
