"""The two simulations of Krichene's slides on the routing game.

The slides' network is not reproduced in their text. This is the seven-node network of the author's
own simulation code, and the noise level is a choice, since the slides give none.
"""

from pathlib import Path
from typing import Any

import numpy as np

from nashflow import roads
from nashflow.analysis.runs._bound import bound
from nashflow.analysis.runs._fit import fit_rate
from nashflow.analysis.runs._measure import measure
from nashflow.dynamics import play
from nashflow.games import routing
from nashflow.games._routing._game import RoutingGame
from nashflow.learners import DSMD
from nashflow.report._lines import legend_below
from nashflow.report._style import figure
from nashflow.solvers import solve
from nashflow.studies import plot
from nashflow.studies.plot._inputs import choices
from nashflow.studies.plot._routes import draw_routes

from ._findings import Findings

_GEOMETRIES = {"Hedge": "entropy", "smoothed entropy": "smoothed", "Euclidean": "euclidean"}
_NOISE, _RUNS, _ROUNDS = 0.5, 200, 100_000


def seven_node() -> RoutingGame:
    """Two populations of unit mass, with three routes each."""
    return routing(roads.read("seven-node"), "all")


def populations(geometry: str) -> list[DSMD]:
    """The slides' steps, t^-0.1 and 0.5 t^-0.5."""
    return [DSMD(geometry, 1.0, 0.1), DSMD(geometry, 0.5, 0.5)]


def mirror_descent(picture: Path) -> Findings:
    """Mirror descent without noise: the potential and the regret, under their bounds."""
    game = seven_node()
    best = solve(game, tol=1e-12)
    runs = {
        label: play(game, populations(geometry), 10_000, record=("potential", "regret"), at="log")
        for label, geometry in _GEOMETRIES.items()
    }
    with figure(picture, 1, 2) as (drawing, axes):
        plot.convergence(runs, "excess_potential", axes=axes[0], against=best)
        plot.convergence(runs, "average_regret", axes=axes[1])
        legend_below(drawing, axes[0], 4)
    figures = {"least potential": float(game.potential(best.x)), "equilibrium": np.asarray(best.x)}
    table = {"round": runs["Hedge"].history["step"]}
    for label, run in runs.items():
        regret, limit = measure(run, "average_regret"), bound(run, "average_regret")
        figures[f"{label}: average regret"] = repr(fit_rate(regret))
        figures[f"{label}: bound"] = limit.statement
        table[f"{label} excess potential"] = measure(run, "excess_potential", against=best).values
        table[f"{label} average regret"] = regret.values
        if limit.finite:
            table[f"{label} regret bound"] = limit.values
            table[f"{label} potential bound"] = bound(run, "excess_potential").values
    return Findings(figures, table)


def stochastic(picture: Path) -> Findings:
    """Distributed stochastic mirror descent: Hedge at two rates, with noise on the links."""
    game = seven_node()
    best = solve(game, tol=1e-12)
    run = play(
        game, populations("entropy"), _ROUNDS, noise=_NOISE, runs=_RUNS, record="x", at="log"
    )
    names = "excess_potential", "squared_distance"
    with figure(picture, 2, 3, panel=(4.0, 3.0), sharex=True) as (drawing, axes):
        draw_routes(axes[:, :2], run, choices(game, None, 2))
        for panel, name in zip(axes[:, 2], names, strict=True):
            plot.convergence(run, name, axes=panel, against=best, bound=False)
        axes[0, 2].set(title="from equilibrium", xlabel="")
        drawing.suptitle(f"Noise {_NOISE} on each link: mean and middle 80% of {_RUNS} runs")
    curves = {name.replace("_", " "): measure(run, name, against=best) for name in names}
    figures: dict[str, Any] = {"noise": _NOISE, "runs": _RUNS}
    figures |= {f"mean {k} in round {_ROUNDS:,}": curve.mean[-1] for k, curve in curves.items()}
    figures |= {f"rate of {k}": repr(fit_rate(curve, 1000)) for k, curve in curves.items()}
    table = {"round": run.history["step"]} | {k: curve.mean for k, curve in curves.items()}
    routes = ["-".join(map(str, nodes)) for nodes in game.route_nodes()]
    for name, label in ("x", "share"), ("loss", "cost"):
        columns = zip(routes, measure(run, name).mean.T, strict=True)
        table |= {f"{label} of {route}": column for route, column in columns}
    return Findings(figures | {"bound": bound(run, "excess_potential").statement}, table)
