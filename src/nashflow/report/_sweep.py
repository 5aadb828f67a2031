"""The plot that compares the learners of a sweep."""

import math
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nashflow.report import _lines
from nashflow.report._style import figure, literal

if TYPE_CHECKING:
    from pandas import DataFrame

_GAPS = ("relative_gap", "gap")
_MOST_LINES = 24
_MOST_PANELS = 6


def plot_sweep(table: DataFrame, path: str | Path | None = None, measure: str = "") -> Figure:
    """Draw a sweep's table: a row of panels for each scenario, a column for each noise level.

    Each learner and rate is a line, the mean over seeds, in a band from the least to the greatest.
    The first six scenarios and noise levels and the first 24 lines are drawn; pass a part of the
    table to see others.

    Args:
        measure: The column to draw: by default the first there is of `relative_gap`, `gap` and
            `residual`.
    """
    table = table.assign(line=table.groupby(["learner", "rate"], sort=False, dropna=False).ngroup())
    scenarios, levels = table["scenario"].unique(), table["noise"].unique()
    lines = table.drop_duplicates("line")
    looks = dict(zip(lines["line"].iloc[:_MOST_LINES], _lines.looks(), strict=False))
    shape = min(len(scenarios), _MOST_PANELS), min(len(levels), _MOST_PANELS)
    with figure(path, *shape, squeeze=False) as (drawing, axes):
        for row, column in product(*map(range, shape)):
            scenario, level = scenarios[row], levels[column]
            axes[row, column].set_title(literal(f"{scenario}, noise {level:g}"))
            part = table[(table["scenario"] == scenario) & (table["noise"] == level)]
            _panel(axes[row, column], part.dropna(axis="columns", how="all"), measure, looks)
        handles = [Line2D([], [], **look) for look in looks.values()]
        labels = list(map(_label, lines["learner"], lines["rate"], strict=True))[:_MOST_LINES]
        _lines.legend_of(drawing, handles, labels, columns=2 * shape[1])
        if shape != (len(scenarios), len(levels)) or len(looks) < len(lines):
            drawing.suptitle("Part of the sweep: the table holds the rest")
    return drawing


def _label(learner: str, rate: float) -> str:
    return literal(learner if math.isnan(rate) else f"{learner}, rate {rate:g}")


def _panel(axes: Any, table: DataFrame, measure: str, looks: dict[int, Any]) -> None:
    measure = measure or next((name for name in _GAPS if name in table), "residual")
    if measure not in table:
        axes.text(0.5, 0.5, "No results", ha="center", transform=axes.transAxes)
        return
    table = table[(table["step"] > 0) & (table[measure].abs() < 1e100)]
    spread = table.groupby(["line", "step"])[measure].agg(["mean", "min", "max"])
    for line, seeds in spread[spread.index.isin(looks, "line")].groupby("line"):
        steps = seeds.index.get_level_values("step").to_numpy(float)
        axes.plot(steps, seeds["mean"], **looks[line])
        axes.fill_between(
            steps, seeds["min"], seeds["max"], color=looks[line]["color"], alpha=0.15, lw=0
        )
    axes.set(xlabel="step", ylabel=literal(measure.replace("_", " ")))
    axes.set_xscale("log" if len(table) else "linear")
    # A log axis clips gaps that rounding left just under zero. Real negatives need a linear one.
    if table[measure].max() > 0 and table[measure].min() > -1e-9:
        axes.set_yscale("log")
