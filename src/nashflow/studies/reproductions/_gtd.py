"""Section 5.3 of Gemp and Mahadevan."""

from pathlib import Path

import jax
import numpy as np

from nashflow import games
from nashflow.dynamics import play
from nashflow.learners import OMoD
from nashflow.report.papers._curves import Panel, draw_curves

from ._findings import Findings

_ROUNDS = 5000


def baird(picture: Path) -> Findings:
    """On Baird's example TD diverges, while GTD and GTD2, which are OMoD, stay bounded."""
    transitions, first = games.baird(), np.array([1, 1, 1, 1, 1, 1, 10, 1.0])
    objective = jax.jit(jax.vmap(games.gtd2(transitions).objective))
    sizes, errors = {}, {}
    for name, method in {"TD": games.td, "GTD": games.gtd, "GTD2": games.gtd2}.items():
        game = method(transitions)
        start = np.append(np.zeros(game.size - first.size), first)
        history = play(game, OMoD(0.01), _ROUNDS, start=start, record="x", at=10).history
        weights, rounds = np.asarray(history["x"])[:, -first.size :], history["step"]
        sizes[name], errors[name] = np.linalg.norm(weights, axis=1), np.asarray(objective(weights))
    measures = {"Norm of the weights": sizes, "Projected Bellman error": errors}
    panels = [
        Panel(title, "round", "", {name: (rounds, values) for name, values in curves.items()})
        for title, curves in measures.items()
    ]
    draw_curves(picture, panels)
    table = {f"{title}, {k}": v for title, curves in measures.items() for k, v in curves.items()}
    figures = {"rounds": _ROUNDS} | {name: column[-1] for name, column in table.items()}
    return Findings(figures, {"round": rounds} | table)
