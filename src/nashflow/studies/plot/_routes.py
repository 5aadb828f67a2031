"""Shares and costs of each action over time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nashflow.analysis.runs._curve import Curve
from nashflow.analysis.runs._measure import measure
from nashflow.dynamics import Run
from nashflow.dynamics._run import check_run
from nashflow.report._lines import Line, draw_lines
from nashflow.report._style import figure, literal

from ._inputs import Choice, choices, recorded

_MOST_ACTIONS = 8
_VISIBLE = 1e-3


def routes(
    run: Run, path: str | Path | None = None, *, players: Sequence[int] | None = None
) -> Figure:
    """Plot the share and the true cost of each route, or of any action on a simplex.

    The run must have recorded "x", and also "loss" if it discovered routes. A batch shows its mean
    and the middle 80% of its runs. The eight actions with the greatest mean share are drawn; the
    rest, and routes that were later dropped, are one dotted line.

    Args:
        players: One column for each; by default the four heaviest that have a choice.
    """
    check_run(run)
    shown = choices(run.game, players, 2)
    with figure(path, 2, len(shown), panel=(4.2, 2.8), squeeze=False, sharex=True) as made:
        draw_routes(made[1], run, shown)
    return made[0]


def draw_routes(axes: Any, run: Run, shown: Sequence[Choice]) -> None:
    """Shares in the first row of `axes`, and costs in the second."""
    x, loss = recorded(run, "x"), measure(run, "loss")
    for (upper, lower), choice in zip(axes.T, shown, strict=True):
        shares = x[..., choice.coordinates] / choice.mass
        costs = loss.by_run[..., choice.coordinates]
        if run.game.refine_every is not None:
            costs = np.where((shares == 0) & (costs == 0), np.nan, costs)
        kept = np.sort(np.argsort(-shares.mean(axis=(0, 1)))[:_MOST_ACTIONS])
        for panel, values, label in (upper, shares, "share"), (lower, costs, "cost"):
            lines = [_line(choice.names[k], loss.step, values[..., k]) for k in kept]
            draw_lines(panel, lines, label)
        if (rest := 1 - shares[..., kept].sum(axis=-1).mean(axis=0)).max() > _VISIBLE:
            upper.plot(loss.step, rest, color="black", linestyle=":", label="others, or dropped")
        upper.set(title=literal(choice.title), xlabel="", ylim=(-0.03, 1.03))
        upper.legend(ncols=1 + (kept.size > 4), fontsize="small")


def _line(label: str, step: np.ndarray, values: np.ndarray) -> Line:
    """The mean is over the runs that know the route."""
    band = Curve(label, step, values, len(values)).spread() if len(values) > 1 else None
    return Line(label, step, np.ma.masked_invalid(values).mean(axis=0).filled(np.nan), band)
