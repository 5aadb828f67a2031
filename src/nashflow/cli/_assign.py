"""`nashflow assign`."""

from typing import TYPE_CHECKING, Any

import nashflow as nf
from nashflow._results import Results
from nashflow.cli._extras import Extras, Findings
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._outputs import DEFAULT_OUT, Formats, Out, whereabouts
from nashflow.cli._scenario import ScenarioInput
from nashflow.cli._solving import Solving, loading
from nashflow.cli._terminal import Stopwatch, print_summary

if TYPE_CHECKING:
    from nashflow.roads import Assignment
    from nashflow.roads.routes._outcome import Outcome


def assign(
    inputs: NetworkInput,
    solving: Solving,
    changes: ScenarioInput,
    extras: Extras,
    formats: Formats,
    out: Out = DEFAULT_OUT,
) -> None:
    """Find the equilibrium flows on a road network."""
    watch = Stopwatch()
    with loading(inputs, watch) as base:
        with watch("solve"):
            network = changes.apply(base)
            extras.check(network)
        with formats.folder(out, network, changes.files(), *extras.files()) as results:
            with watch("solve"):
                result = solving.solve("Assigning", network)
            found = Findings()
            try:
                if result.status != "interrupted":
                    with watch("solve"):
                        extras.work_out(result, solving, found, results)
            finally:  # Whatever stops the extras, the flows are kept.
                _publish(result, found, formats, results, watch.seconds)
            _print(result, found, results, watch.seconds["solve"])
    solving.require(result, *found.solved)


def _publish(
    result: Assignment,
    found: Findings,
    formats: Formats,
    results: Results,
    seconds: dict[str, float],
) -> None:
    more = {"notes": [*result.notes, *found.notes], "seconds": seconds}
    formats.publish(
        results,
        result.network,
        lambda path: nf.report.assignment_page(path, result),
        found.writers,
        links=result.table(),
        history=result.history,
        summary=summary_of(result) | found.summary | more,
    )


def _print(result: Assignment, found: Findings, results: Results, seconds: float) -> None:
    from nashflow.report._numbers import number
    from nashflow.report.page import _assignment as words

    more = {key.replace("_", " ").capitalize(): number(x, 7) for key, x in found.summary.items()}
    figures = (
        words.headline(result) | more | {"Solved in": f"{seconds:.3g} s"} | whereabouts(results)
    )
    title = f"{result.network.name}. {words.describe(result)}. {words.shortfall(result)}"
    print_summary(title.strip(), figures, [*result.notes, *found.notes], result.network)


def summary_of(result: Assignment | Outcome) -> dict[str, Any]:
    """The entries of summary.json that describe one set of flows."""
    names = ("kind", "status", "converged", "relative_gap", "objective", "total_travel_time")
    classes = [
        {"name": c.name, "pairs": len(c.trips), "trips": c.trips.volume.sum(), "pce": c.pce}
        | {"toll_factor": c.toll_factor, "distance_factor": c.distance_factor}
        for c in result.network.classes
    ]
    figures = {name: getattr(result, name) for name in (*names, "iterations", "notes")}
    return {"network": result.network.name, **figures, "classes": classes}
