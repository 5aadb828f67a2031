"""Each set of the library as a box cut by a few constraints."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Ball, Blocks, Box, Copies, Game, Product, Reals, Simplices

from ._constraints import AbstractConstraint, constrain


class Membership(AbstractConstraint):
    """What a set that starts at coordinate `first` demands beyond its bounds."""

    space: Any
    first: int = eqx.field(static=True)
    player: None = eqx.field(static=True, default=None)

    @property
    def equality(self) -> bool:
        return isinstance(self.space, Simplices)

    def rows(self, game: Game, x: Array) -> Array:
        space: Any = self.space
        own = x[self.first : self.first + space.size]
        if isinstance(space, Simplices):
            return space.sum(own) - space.mass
        if isinstance(space, Copies):
            return jax.vmap(_overshoot)(space.stacked, own.reshape(space.count, -1))
        return _overshoot(space, own)[None]


def factors(space: AbstractSet) -> tuple[AbstractSet, ...]:
    """The unlike sets of which `space` is the product."""
    return space.factors if isinstance(space, Blocks) else (space,)


def can_relax(space: AbstractSet) -> bool:
    """Whether `relax` knows the set; a user's own sets offer only their projection."""
    kinds = [s.stacked if isinstance(s, Copies) else s for s in factors(space)]
    return all(isinstance(s, Box | Simplices | Ball) for s in kinds)


def relax(game: Game) -> Game:
    """An equivalent game on a box, with multipliers after the strategy's coordinates."""
    if isinstance(game.space, Box):
        return game
    boxes, constraints, first = [], [], 0
    for space in factors(game.space):
        boxes.append(_bounds(space))
        if not isinstance(space, Box):
            constraints.append(Membership(space, first))
        first += space.size
    return constrain(game, constraints, Product(boxes))


def _bounds(space: AbstractSet) -> Box:
    if isinstance(space, Simplices):
        return Box(0.0, jnp.where(space.active & space.spread(space.mass > 0), jnp.inf, 0.0))
    return space if isinstance(space, Box) else Reals(space.size)


def _overshoot(ball: Any, x: Array) -> Array:
    """Near the sphere this is the signed distance to it."""
    square = jnp.sum((x - ball.center) ** 2)
    return (square - ball.radius**2) / jnp.where(ball.radius > 0, 2 * ball.radius, 1.0)
