"""The page and the headline figures of an assignment."""

from pathlib import Path
from typing import TYPE_CHECKING

from nashflow.report._numbers import counted, number
from nashflow.report.page._chart import Chart, Series
from nashflow.report.page._links import LinkView
from nashflow.report.page._page import write_page
from nashflow.roads._network import Network

if TYPE_CHECKING:
    from nashflow.roads import Assignment

_SHORTFALLS = {
    "stalled": "the gap stopped falling",
    "max_iterations": "the iterations ran out",
    "interrupted": "the run was interrupted",
}


def assignment_page(path: str | Path, result: Assignment) -> None:
    """Write the report of an assignment: its figures, convergence, busiest links and map."""
    network = result.network
    write_page(
        path,
        network.name,
        subtitle=describe(result),
        warning=shortfall(result),
        figures=headline(result),
        charts=[Chart("Relative gap", "Iteration", [gap_series(result)])],
        links=LinkView.loads(network, result.flow, result.time),
        notes=all_notes(result),
    )


def describe(result: Assignment) -> str:
    """What was solved."""
    kind = "System optimum" if result.kind == "system" else "User equilibrium"
    return f"{kind}: {size(result.network)}"


def size(network: Network) -> str:
    """The counts of a network's links, pairs and trips."""
    pairs = sum(len(vehicles.trips) for vehicles in network.classes)
    trips = sum(vehicles.trips.volume.sum() for vehicles in network.classes)
    return ", ".join(
        map(counted, (network.n_links, pairs, trips), ("link", "pair", "trip"), strict=True)
    )


def shortfall(result: Assignment) -> str:
    """Why the result is not converged, or "" if it is."""
    return "" if result.converged else f"Not converged: {_SHORTFALLS[result.status]}."


def headline(result: Assignment) -> dict[str, str]:
    """The main figures, by label."""
    return {
        "Relative gap": f"{result.relative_gap:.2g}",
        "Total travel time": number(result.total_travel_time, 7),
        "Objective": number(result.objective, 7),
        "Iterations": f"{result.iterations:,}",
    }


def all_notes(*results: Assignment) -> list[str]:
    """The notes of the results, each once."""
    return list(dict.fromkeys(note for r in results for note in r.notes))


def gap_series(result: Assignment, label: str = "") -> Series:
    """The gap as the run went."""
    return Series(label, result.history["iteration"], result.history["relative_gap"])
