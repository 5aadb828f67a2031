"""The page and the headline figures of a scenario against its base."""

from pathlib import Path
from typing import TYPE_CHECKING

from nashflow.report._numbers import number
from nashflow.report.page._assignment import all_notes, gap_series, shortfall, size
from nashflow.report.page._chart import Chart
from nashflow.report.page._links import LinkView
from nashflow.report.page._page import write_page

if TYPE_CHECKING:
    from nashflow.roads import Comparison


def comparison_page(path: str | Path, comparison: Comparison) -> None:
    """Write the report of a comparison: its figures, the largest changes, and a map of them."""
    before, after = comparison.before, comparison.after
    flows = comparison.flow_before, comparison.flow_after
    series = [gap_series(before, "before"), gap_series(after, "after")]
    write_page(
        path,
        before.network.name,
        subtitle=f"Before and after {comparison.name}. Base: {size(before.network)}",
        warning=shortfall(before) or shortfall(after),
        figures=headline(comparison),
        charts=[Chart("Relative gap", "Iteration", series)],
        links=LinkView.changes(comparison.network, *flows, comparison.closed),
        notes=all_notes(before, after),
    )


def headline(comparison: Comparison) -> dict[str, str]:
    """The main figures, by label."""
    before, after = comparison.before.total_travel_time, comparison.after.total_travel_time
    share = f" ({after / before - 1:+.2%})" if before else ""
    gap = max(comparison.before.relative_gap, comparison.after.relative_gap)
    return {
        "Total travel time before": number(before, 7),
        "Total travel time after": number(after, 7),
        "Change": f"{'+' * (after > before)}{number(after - before)}{share}",
        "Larger relative gap": f"{gap:.2g}",
    }
