"""The vector field of a game of two variables."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from matplotlib.figure import Figure

from nashflow._errors import InputError
from nashflow.analysis._extent import bounding_box
from nashflow.core import Game, Simplices
from nashflow.core._arrays import numbers
from nashflow.core._compile import compiled
from nashflow.report._lines import legend_below
from nashflow.report._phase import Paths, draw_field
from nashflow.report._style import figure

from ._inputs import labelled, strategies

_GRID = 41
_FAR = 1e100


def field(
    game: Game, runs: Any = (), path: str | Path | None = None, *, limits: Any = None
) -> Figure:
    """Plot the streamlines of -F, the way that players want to move, under any paths of play.

    The game has two variables, or two simplices of two actions, whose first actions are the axes.

    Args:
        runs: A run that recorded "x", a continuous trajectory, or a dict of them by label. Each
            goes from a ring to a dot.
        limits: ((left, right), (bottom, top)). By default the whole set, or where it is unbounded
            the neighbourhood of the paths.
    """
    if not isinstance(game, Game):
        raise InputError(f"`game` is a {type(game).__name__}. Give the game first, then its runs.")
    origin, plane, axes_at, labels = _plane(game)
    paths = {k: strategies(run, game)[..., axes_at] for k, run in labelled(runs).items()}
    box = _limits(game, axes_at, paths) if limits is None else _checked(limits)
    x, y = (np.linspace(low, high, _GRID) for low, high in box)
    points = origin + np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2) @ plane
    velocity = np.asarray(_velocities(game, points))[:, axes_at].reshape(_GRID, _GRID, 2)
    with figure(path, panel=(4.8, 4.4)) as (drawing, axes):
        draw_field(axes, x, y, velocity, paths, labels)
        legend_below(drawing, axes, 2)
    return drawing


def _plane(game: Game) -> tuple[np.ndarray, np.ndarray, list[int], list[str]]:
    """The strategy at (0, 0), the move along each axis, and the axes' coordinates and labels."""
    space = game.space
    if not isinstance(space, Simplices) and game.size == 2:
        labels = ["player 0", "player 1"] if game.n_players == 2 else ["x[0]", "x[1]"]
        return np.zeros((1, 2)), np.eye(2), [0, 1], labels
    if isinstance(space, Simplices) and np.asarray(space.group).tolist() == [0, 0, 1, 1]:
        labels = [f"player {k}, action 0" for k in np.asarray(game.owner)[::2]]
        return np.kron(np.asarray(space.mass), [0, 1]), np.kron(np.eye(2), [1, -1]), [0, 2], labels
    raise InputError(
        f"A field needs two variables, or two players with two actions each, but this game has "
        f"{game.size} coordinates. Try `simplex` or `convergence`."
    )


def _limits(game: Game, axes_at: list[int], paths: Paths) -> np.ndarray:
    ends = np.asarray(bounding_box(game.space)).T[axes_at]
    centre = np.asarray(game.space.default_point())[None, axes_at]
    seen = np.concatenate([centre, *(path.reshape(-1, 2) for path in paths.values())])
    seen = seen[(np.abs(seen) < _FAR).all(axis=1)]
    margin = 0.15 * np.ptp(seen, axis=0).max() or 2.0
    around = np.stack([seen.min(axis=0) - margin, seen.max(axis=0) + margin], axis=1)
    box = np.where(np.isfinite(ends), ends, around)
    return box + np.outer(box[:, 0] == box[:, 1], [-1, 1])


def _checked(limits: Any) -> np.ndarray:
    box = np.asarray(numbers(limits, "limits"))
    if box.shape != (2, 2) or (box[:, 0] >= box[:, 1]).any():
        raise InputError(f"`limits` is {limits!r}. Give ((left, right), (bottom, top)), ascending.")
    return box


@compiled
def _velocities(game: Game, points: Array) -> Array:
    def velocity(x: Array) -> Array:
        return jnp.where(game.space.contains(x), -game.space.tangent(game(x)), jnp.nan)

    return jax.vmap(velocity)(points)
