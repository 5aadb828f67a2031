"""Every learner with its default settings, on one game."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from nashflow import roads
from nashflow.analysis.runs._measure import measure
from nashflow.dynamics import Run, play
from nashflow.games import routing, zero_sum
from nashflow.learners import LEARNERS, parse_learner
from nashflow.report._lines import legend_below
from nashflow.report._style import figure, literal
from nashflow.studies import plot

from ._findings import Findings

# With default settings DSMD is Hedge.
_ENTRANTS = [name for name in LEARNERS if name != "dsmd"]
_CITY = "city:links=400"


def on_roads(picture: Path, *, network: Any = None) -> Findings:
    """A race of all learners on a road network, discovering routes as they go."""
    roadmap = roads.read(_CITY if network is None else network)
    game = routing(roadmap)
    runs, figures = _race(game, 500)
    hint = " (built in; give Sioux Falls or your own as --network FOLDER)" * (network is None)
    with figure(picture, panel=(7, 4.5)) as (drawing, axes):
        plot.convergence(runs, "relative_gap", axes=axes)
        axes.set_title("the built-in city" if network is None else literal(roadmap.name))
        legend_below(drawing, axes, 4)
    curves = {name: measure(run, "relative_gap") for name, run in runs.items()}
    figures |= {f"{name}: last relative gap": curve.values[-1] for name, curve in curves.items()}
    if "optax" in runs:
        figures["optax"] = "Adam at 0.01, which moves about that many vehicles a round"
    table = {"round": curves["hedge"].step} | {name: c.values for name, c in curves.items()}
    return Findings({"network": roadmap.name + hint} | figures, table)


def bilinear(picture: Path) -> Findings:
    """A race of all learners on a bilinear game: a random 10 by 10 zero-sum matrix."""
    game = zero_sum(np.random.default_rng(0).uniform(-1, 1, (10, 10)))
    runs, figures = _race(game, 10_000, record=("x", "average"), at="log")
    with figure(picture, 1, 2, sharey=True) as (drawing, axes):
        for panel, average in zip(axes, (False, True), strict=True):
            plot.convergence(runs, "gap", axes=panel, average=average)
            panel.set(title="average strategy" if average else "last strategy", ylabel="gap")
        drawing.suptitle("Default steps. With them, hedge follows dual-averaging and lies under it")
        legend_below(drawing, axes[0], 5)
    table = {"round": runs["hedge"].history["step"]}
    for name, run in runs.items():
        last, mean = (measure(run, "gap", average=average).values for average in (False, True))
        table |= {f"{name} last": last, f"{name} average": mean}
        figures[f"{name}: gap of last, average"] = [last[-1], mean[-1]]
    return Findings(figures, table)


def _race(game: Any, rounds: int, **options: Any) -> tuple[dict[str, Run], dict[str, Any]]:
    """The runs by learner, and why any learner did not take part."""
    absent = {}
    if not game.has_potential:
        absent["accelerated-hedge"] = "not entered: it needs a potential"
    if importlib.util.find_spec("optax") is None:
        absent["optax"] = "not entered: Optax is not installed"
    names = [name for name in _ENTRANTS if name not in absent]
    return {name: play(game, parse_learner(name), rounds, **options) for name in names}, absent
