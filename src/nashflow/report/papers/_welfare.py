"""Welfare over two users' bids, and how bids change with the number of users."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from nashflow.report._palette import COLOURS
from nashflow.report._style import figure


def draw_welfare(
    path: Path,
    ticks: np.ndarray,
    surfaces: Mapping[str, np.ndarray],
    users: Sequence[int],
    bids: np.ndarray,
) -> None:
    """Each surface holds a value for every pair of `ticks`, the first bid running fastest."""
    with figure(path, 1, len(surfaces) + 1, panel=(4.3, 3.6)) as (drawing, (*maps, crowd)):
        for axes, (title, values) in zip(maps, surfaces.items(), strict=True):
            grid = values.reshape(len(ticks), -1)
            drawing.colorbar(axes.contourf(ticks, ticks, grid, 20, cmap="Blues"))
            row, column = np.unravel_index(grid.argmax(), grid.shape)
            axes.plot(ticks[column], ticks[row], "*", color=COLOURS[4], ms=15, clip_on=False)
            axes.set(
                title=f"{title} (star: highest)", xlabel="bid of user 0", ylabel="bid of user 1"
            )
            axes.grid(False)
        crowd.plot(users, bids * users, "o-", label="all users")
        crowd.plot(users, bids, "o-", label="each user")
        crowd.set(title="Equilibrium bids", xlabel="users", xticks=users, ylim=(0, 1))
        crowd.legend()
