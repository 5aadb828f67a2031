"""The adversary of the machine learning network experiment."""

from collections.abc import Sequence
from functools import partial

import jax.numpy as jnp
from jax import Array

from nashflow.core import Game
from nashflow.core._arrays import workable
from nashflow.dynamics import Online
from nashflow.solvers import solve


def farthest_equilibrium(games: Sequence[Game]) -> Online:
    """An adversary that sees each play, and picks the game whose equilibrium is farthest away."""
    Online(games)  # Refuses games that do not share one set, before any is solved.
    xp, *points = workable(*(solve(game).x for game in games))
    return Online(games, partial(_farthest, xp.stack(points)))


def _farthest(equilibria: Array, t: Array, x: Array) -> Array:
    return jnp.argmax(jnp.sum((equilibria - x[None]) ** 2, axis=1))
