"""Appendix A.10 of Gemp and Mahadevan."""

from pathlib import Path

import jax
import numpy as np

from nashflow import games
from nashflow.analysis import auto_welfare, welfare
from nashflow.report.papers._welfare import draw_welfare
from nashflow.solvers import solve

from ._findings import Findings

_CROWDS = (2, 3, 5, 10)


def resource_allocation(picture: Path) -> Findings:
    """Welfare is highest at the least bids; auto-welfare is highest at the equilibrium."""
    game = games.resource_allocation([0.8, 1.2])
    equilibrium = solve(game).x
    ticks = np.arange(1, 61) / 100
    bids = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
    measure = jax.jit(jax.vmap(lambda x: (welfare(game, x), auto_welfare(game, x, equilibrium))))
    total, own = jax.device_get(measure(bids))
    each = np.array([solve(games.resource_allocation(np.ones(n))).x.mean() for n in _CROWDS])
    draw_welfare(picture, ticks, {"Welfare": total, "Auto-welfare": own}, _CROWDS, each)
    figures = {
        "equilibrium": np.asarray(equilibrium),
        "bids of most welfare": bids[total.argmax()],
        "bids of most auto-welfare": bids[own.argmax()],
        "users": _CROWDS,
        "each user's bid": each,
        "all bids": each * _CROWDS,
    }
    table = {"bid_0": bids[:, 0], "bid_1": bids[:, 1], "welfare": total, "auto_welfare": own}
    return Findings(figures, table)
