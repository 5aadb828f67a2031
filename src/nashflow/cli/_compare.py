"""`nashflow compare`."""

from typing import TYPE_CHECKING, Any

import nashflow as nf
from nashflow._errors import InputError
from nashflow._results import Results
from nashflow.cli._assign import summary_of
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._outputs import DEFAULT_OUT, Formats, Out, whereabouts
from nashflow.cli._scenario import ScenarioInput
from nashflow.cli._solving import Solving, loading
from nashflow.cli._terminal import Stopwatch, print_summary

if TYPE_CHECKING:
    from nashflow.roads import Comparison


def compare(
    inputs: NetworkInput,
    changes: ScenarioInput,
    solving: Solving,
    formats: Formats,
    out: Out = DEFAULT_OUT,
) -> None:
    """Solve a network before and after a change, and compare the flows."""
    watch = Stopwatch()
    with watch("load"):
        scenario = changes.read()
    if scenario is None:
        raise InputError("Say what changes, with --close, --toll, --growth or --scenario.")
    with loading(inputs, watch) as network:
        with watch("solve"):
            changed = scenario.apply(network)
        with formats.folder(out, changed, changes.files()) as results:
            with watch("solve"):
                before = solving.solve("Assigning the base", network)
                # After Ctrl-C the scenario is only loaded, so that there is something to keep.
                hurry = {"max_iterations": 1} if before.status == "interrupted" else {}
                after = solving.solve("Assigning the scenario", changed, start=before, **hurry)
            comparison = nf.roads.Comparison(before, after, scenario.name)
            _publish(comparison, formats, results, watch.seconds)
    solving.require(before, after)


def _publish(
    comparison: Comparison, formats: Formats, results: Results, seconds: dict[str, float]
) -> None:
    from nashflow.report.page import _assignment, _comparison

    before, after = comparison.before, comparison.after
    summary = comparison.summary() | {"seconds": seconds}
    summary["before"] |= summary_of(before)
    summary["after"] |= summary_of(after)
    formats.publish(
        results,
        comparison.network,
        lambda path: nf.report.comparison_page(path, comparison),
        links=comparison.table() | {"flow": after.flow, "cost": after.cost},
        history=_history(comparison),
        summary=summary,
    )
    warning = _assignment.shortfall(before) or _assignment.shortfall(after)
    title = f"{before.network.name}, before and after {comparison.name}. {warning}"
    figures = _comparison.headline(comparison) | whereabouts(results)
    print_summary(title.strip(), figures, _assignment.all_notes(before, after), before.network)


def _history(comparison: Comparison) -> dict[str, Any]:
    before, after = comparison.before.history, comparison.after.history
    case = ["before"] * len(before["iteration"]) + ["after"] * len(after["iteration"])
    return {"case": case} | {name: [*before[name], *after[name]] for name in before}
