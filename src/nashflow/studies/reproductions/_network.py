"""Figure 4 of Gemp and Mahadevan."""

from pathlib import Path

import numpy as np

from nashflow._errors import InputError
from nashflow.analysis import best_fixed, curl_bounds, regret
from nashflow.core import Game
from nashflow.dynamics import play
from nashflow.games import farthest_equilibrium, random_mln
from nashflow.learners import OMoD
from nashflow.report.papers._regrets import draw_regrets
from nashflow.solvers import solve

from ._findings import Findings

_NETWORKS, _ROUNDS = 10, 10_000
_COMPARATORS = {
    "best": "the best fixed strategy",
    "average": "the equilibrium of the ten networks' average",
    "frequency": "the equilibrium of the networks averaged as played",
}


def adversarial_network(picture: Path, *, comparator: str = "best") -> Findings:
    """Average regret in the machine learning network, against the farthest-equilibrium adversary.

    The paper's comparator is "average". The adversary plays few of the ten networks, so their
    plain average is a poor strategy, and regret against it settles far below zero.
    """
    if comparator not in _COMPARATORS:
        raise InputError(f"`comparator` is {comparator!r}. Choose from {', '.join(_COMPARATORS)}.")
    networks = [random_mln(seed) for seed in range(_NETWORKS)]
    start, learner = np.zeros(networks[0].size), OMoD(0.03, decay=0.5)
    run = play(farthest_equilibrium(networks), learner, _ROUNDS, start=start, record=("x", "game"))
    counts = np.bincount(run.history["game"], minlength=_NETWORKS)
    if comparator == "best":
        u = best_fixed(run).x
    else:
        shares = counts if comparator == "frequency" else None
        forms = zip(*(network.affine_form for network in networks), strict=True)
        matrix, offset = (np.average(part, 0, shares) for part in forms)
        u = solve(Game.affine(matrix, offset, networks[0].space)).x
    found, bounds = regret(run, u), curl_bounds(run, u)
    sums = {"one_step": found.one_step, "two_step": found.two_step}
    sums |= {"tight_bound": bounds.tight, "stokes_bound": bounds.stokes}
    table = {"round": found.step} | {name: total / found.step for name, total in sums.items()}
    draw_regrets(picture, f"Against {_COMPARATORS[comparator]}", table)
    rounds = np.array([100, 1000, _ROUNDS])
    difference = np.abs(table["two_step"] - table["one_step"])
    figures = {
        "comparator": comparator,
        "rounds": rounds,
        "average one-step regret": table["one_step"][rounds - 1],
        "average two-step regret": table["two_step"][rounds - 1],
        "difference": difference[rounds - 1],
        "tight bound": table["tight_bound"][rounds - 1],
        "Stokes bound": table["stokes_bound"][rounds - 1],
        "networks played": np.count_nonzero(counts),
    }
    return Findings(figures, table)
