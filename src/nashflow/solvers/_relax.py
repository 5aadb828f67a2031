"""Each set of the library as a box cut by a few constraints."""

from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from nashflow.core import AbstractSet, Ball, Blocks, Box, Copies, Game, Simplices
from nashflow.core._arrays import namespace
from nashflow.core._sparse import SparseMatrix

from ._constraints import Curved, Rows, constrain


def factors(space: AbstractSet) -> list[tuple[Any, int]]:
    """The unlike sets of which `space` is the product, each with its first coordinate."""
    sets = space.factors if isinstance(space, Blocks) else (space,)
    return list(zip(sets, np.cumsum([0, *(s.size for s in sets[:-1])]).tolist(), strict=True))


def is_polyhedron(space: AbstractSet) -> bool:
    """Whether the set is made of the library's boxes and simplices."""
    return all(isinstance(s, Box | Simplices) for s, _ in factors(space))


def is_two_simplices(space: AbstractSet) -> TypeGuard[Simplices]:
    """Whether a game on the set may be a finite one of two players, however it is written."""
    return isinstance(space, Simplices) and space.n_groups == 2


def can_relax(space: AbstractSet) -> bool:
    """Whether `relax` knows the set; a user's own sets offer only their projection."""
    kinds = [s.stacked if isinstance(s, Copies) else s for s, _ in factors(space)]
    return all(isinstance(s, Box | Simplices | Ball) for s in kinds)


def relax(game: Game) -> Game:
    """An equivalent game on a box, with multipliers after the strategy's coordinates."""
    if isinstance(game.space, Box):
        return game
    return constrain(game, membership(game.space), Box(*bounds(game.space)))


def bounds(space: AbstractSet) -> tuple[Any, Any]:
    """The lower and upper bounds that `membership` leaves out."""
    xp = namespace(space)
    lower, upper = [], []
    for s, _ in factors(space):
        if isinstance(s, Simplices):
            lower.append(xp.zeros(s.size))
            upper.append(xp.where(s.active & s.spread(s.mass > 0), np.inf, 0.0))
        else:
            lower.append(s.lower if isinstance(s, Box) else xp.full(s.size, -np.inf))
            upper.append(s.upper if isinstance(s, Box) else xp.full(s.size, np.inf))
    return xp.concatenate(lower), xp.concatenate(upper)


def membership(space: AbstractSet) -> Rows:
    """What the set demands beyond its bounds: each simplex's sum, then each ball's radius."""
    xp = namespace(space)
    groups: list[Any] = [np.zeros(0, int)]
    masses: list[Any] = [np.zeros(0)]
    columns = [np.zeros(0, int)]
    curved, n_balls = [], 0
    for s, first in factors(space):
        if isinstance(s, Simplices):
            groups.append(s.group + sum(map(len, masses)))
            columns.append(first + np.arange(s.size))
            masses.append(s.mass)
        elif not isinstance(s, Box):
            curved.append(Curved(Partial(_overshoots, s), first, first + s.size, None))
            n_balls += s.n_factors
    mass, column = xp.concatenate(masses), np.concatenate(columns)
    shape = len(mass), space.size
    sums = SparseMatrix.of_entries(xp.concatenate(groups), column, np.ones(len(column)), shape)
    return Rows(sums, mass, tuple(curved), np.arange(len(mass) + n_balls) < len(mass))


def _overshoots(balls: Any, x: Array) -> Array:
    if isinstance(balls, Copies):
        return jax.vmap(_overshoot)(balls.stacked, x.reshape(balls.count, -1))
    return _overshoot(balls, x)[None]


def _overshoot(ball: Any, x: Array) -> Array:
    """Near the sphere this is the signed distance to it."""
    square = jnp.sum((x - ball.center) ** 2)
    return (square - ball.radius**2) / jnp.where(ball.radius > 0, 2 * ball.radius, 1.0)
