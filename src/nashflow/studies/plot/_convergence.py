"""A measure on logarithmic axes, with its spread and its bound."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nashflow._errors import InputError
from nashflow.analysis.runs._bound import bound as bound_of
from nashflow.analysis.runs._measure import measure as measure_of
from nashflow.analysis.runs._theorems import THEOREMS
from nashflow.dynamics._run import check_run
from nashflow.report._lines import Line, draw_lines, legend_below
from nashflow.report._style import figure

from ._inputs import labelled


def convergence(
    runs: Any,
    measure: str | None = None,
    path: str | Path | None = None,
    *,
    bound: bool = True,
    axes: Any = None,
    **options: Any,
) -> Figure:
    """Plot a measure against the round, on logarithmic axes.

    A batch shows its mean, in a band that holds the middle 80% of its runs. A line lies flat once
    it is down to rounding error.

    Args:
        runs: A run, or a dict of runs by label.
        measure: Any that `nf.measure` knows with one number a round. By default the gap, or the
            residual on an unbounded set.
        bound: Whether to add `nf.bound`, dashed, for the regrets and the excess potential. The
            legend names the runs that have none.
        axes: Matplotlib axes to draw on, in place of a new figure. The legend is left to you.
        options: `average`, `against` and `player`, as for `nf.measure`.
    """
    if axes is not None and path is not None:
        raise InputError("Give `axes` or `path`. With `axes`, save their figure yourself.")
    if not (runs := labelled(runs)):
        raise InputError("`runs` is empty. Give a run, or a dict of runs by label.")
    for run in runs.values():
        check_run(run)
    measure = measure or ("gap" if all(r.game.space.bounded for r in runs.values()) else "residual")
    drawn = [_line(label, run, measure, bound, options) for label, run in runs.items()]
    lines, floors = zip(*drawn, strict=True)
    label = measure.replace("_", " ") + " of the average" * bool(options.get("average"))
    if axes is not None:
        draw_lines(axes, lines, label, max(floors))
        return axes.figure
    with figure(path, panel=(6, 4)) as (drawing, axes):
        draw_lines(axes, lines, label, max(floors))
        legend_below(drawing, axes, 2)
    return drawing


def _line(label: str, run: Any, name: str, bound: bool, options: Any) -> tuple[Line, float]:
    curve, limit = measure_of(run, name, **options), None
    if curve.mean.ndim != 1:
        raise InputError(f"{name!r} is not one number a round. Try `routes` or `simplex`.")
    if not np.isfinite(curve.mean).any():
        raise InputError(f"{name!r} is never finite in this run. Plot its 'residual'.")
    label = label or ("measured" if run.runs is None else f"mean of {run.runs} runs")
    if bound and name in THEOREMS:
        shared = {key: value for key, value in options.items() if key != "against"}
        found = bound_of(run, name, rounds=curve.step, **shared)
        limit, label = (found.values, label) if found.finite else (None, f"{label} (no bound)")
    band = None if run.runs is None else curve.spread()
    return Line(label, curve.step, curve.mean, band, limit), curve.floor
