"""The adversary of the machine learning network experiment."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from nashflow.core import Game
from nashflow.core._arrays import on_device, workable
from nashflow.core._function import Function
from nashflow.dynamics import Online
from nashflow.solvers import solve


def farthest_equilibrium(games: Sequence[Game]) -> Online:
    """An adversary that sees each play, and picks the game whose equilibrium is farthest away."""
    listed = Online(games)  # Refuses games that do not share one set, before any is solved.
    xp, *points = workable(*(solve(game).x for game in games))
    choose = Function(Partial(_farthest, on_device(xp.stack(points))), "`choose`")
    return eqx.tree_at(lambda online: online.order, listed, choose)


def _farthest(equilibria: Array, t: Array, x: Array) -> Array:
    return jnp.argmax(jnp.sum((equilibria - x[None]) ** 2, axis=1))
