"""The page and the headline figures of learning on a road network."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nashflow.report._numbers import number
from nashflow.report.page._assignment import size
from nashflow.report.page._chart import Chart, Series
from nashflow.report.page._links import LinkView
from nashflow.report.page._page import write_page
from nashflow.roads.routes._outcome import Outcome

_LOG_STEPS_FROM = 2000


def learning_page(path: str | Path, result: Outcome, learners: Iterable[str]) -> None:
    """Write the report of a learning run: its figures, curves, busiest links and map."""
    write_page(
        path,
        result.network.name,
        subtitle=describe(result, learners),
        warning=shortfall(result),
        figures=headline(result),
        charts=_charts(result),
        links=LinkView.loads(result.network, result.flow, result.time),
        notes=notes(result),
    )


def describe(result: Outcome, learners: Iterable[str]) -> str:
    """Who learnt, and where."""
    aim = " on marginal costs" * (result.kind == "system")
    return f"Learning{aim} by {' and '.join(learners)}: {size(result.network)}"


def shortfall(result: Outcome) -> str:
    """Why the run is incomplete, or "" if it is not."""
    return "Not converged: the run was interrupted." * (result.status == "interrupted")


def headline(result: Outcome) -> dict[str, str]:
    """The main figures, by label."""

    def last(name: str) -> str:
        mean, deviation = (values[-1] for values in result.curves[name][:2])
        return number(mean, 2) + f" ± {number(deviation, 2)}" * (result.runs > 1)

    figures = {"Relative gap": last("relative_gap")}
    if result.runs > 1:
        figures["Gap of the mean flows"] = number(result.relative_gap, 2)
    if "above_optimum" in result.curves:
        figures[_above(result)] = last("above_optimum")
    return figures | {
        "Total travel time": number(result.total_travel_time, 7),
        "Steps": f"{result.iterations:,}",
        "Routes known": f"{result.routes:,}",
    }


def notes(result: Outcome) -> list[str]:
    """What a reader needs in order to interpret the figures."""
    said = [*result.notes, *(f"The scenario began after step {step}." for step in result.changes)]
    if result.runs > 1:
        said.append(
            f"Flows and lines are means of {result.runs} runs; ± is their standard deviation, and "
            "a band spans them all."
        )
    if "objective" not in result.curves:
        said.append("Link costs interact, so there is no potential.")
    return said


def _above(result: Outcome) -> str:
    return f"{'Total cost' if result.kind == 'system' else 'Potential'} above optimum"


def _charts(result: Outcome) -> Iterator[Chart]:
    titles = {"relative_gap": "Relative gap", "above_optimum": _above(result)}
    if result.changes:
        titles["total_travel_time"] = "Total travel time"
    log_x = result.iterations >= _LOG_STEPS_FROM and not result.changes
    for name in (name for name in titles if name in result.curves):
        curve, linear = result.curves[name], name == "total_travel_time"
        # The first days' jams would flatten the adaptation that this chart is there to show.
        shown = result.steps >= (result.changes[0] // 2 if linear else 0)
        band = (curve.least[shown], curve.most[shown]) if result.runs > 1 else (None, None)
        line = Series("", result.steps[shown], curve.mean[shown], *band)
        yield Chart(titles[name], "Step", [line], log_x=log_x, log_y=not linear)
