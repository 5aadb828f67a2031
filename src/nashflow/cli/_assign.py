"""`nashflow assign`."""

from typing import TYPE_CHECKING, Any

import nashflow as nf
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._outputs import DEFAULT_OUT, Formats, Out, listed, prepare_folder
from nashflow.cli._solving import Solving, loading
from nashflow.cli._terminal import Stopwatch, print_summary

if TYPE_CHECKING:
    from nashflow.roads import Assignment


def assign(
    inputs: NetworkInput, solving: Solving, formats: Formats, out: Out = DEFAULT_OUT
) -> None:
    """Find the equilibrium flows on a road network."""
    watch = Stopwatch()
    with loading(inputs, watch) as network:
        prepare_folder(out, formats.files(), network.sources)
        with watch("solve"):
            result = solving.solve("Assigning", network)
    if formats.report:
        nf.report.assignment_page(out / "report.html", result)
    nf.roads.formats.write_results(
        out,
        result.network,
        links=links_of(result),
        history=result.history,
        summary=summary_of(result) | {"target_gap": solving.gap, "seconds": watch.seconds},
        formats=formats.others(),
    )
    from nashflow.report.page import _assignment as words

    figures = words.headline(result) | {"Solved in": f"{watch.seconds['solve']:.2g} s"}
    title = f"{network.name}. {words.describe(result)}. {words.shortfall(result)}".strip()
    print_summary(title, figures | {"Results": listed(out, formats.files())}, result.notes)
    solving.require(result)


def links_of(result: "Assignment") -> dict[str, Any]:
    """The columns of links.csv."""
    classes = result.network.classes
    several = len(classes) > 1 or classes[0].pce != 1
    vehicles = {f"vehicles_{c.name}": f for c, f in zip(classes, result.class_flows, strict=True)}
    return nf.roads.formats.link_table(
        result.network, result.flow, result.time, result.cost, **(vehicles if several else {})
    )


def summary_of(result: "Assignment") -> dict[str, Any]:
    """The entries of summary.json that describe one assignment."""
    names = ("kind", "status", "converged", "relative_gap", "objective", "total_travel_time")
    classes = [
        {"name": c.name, "pairs": len(c.trips), "trips": c.trips.volume.sum(), "pce": c.pce}
        | {"toll_factor": c.toll_factor, "distance_factor": c.distance_factor}
        for c in result.network.classes
    ]
    figures = {name: getattr(result, name) for name in (*names, "iterations", "notes")}
    return {"network": result.network.name, **figures, "classes": classes}
