"""Finitely many members of each population."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game, Simplices
from nashflow.core._checks import whole
from nashflow.dynamics.feedback._base import AbstractFeedback, Turn
from nashflow.learners._blocks import simplices


class Drivers(AbstractFeedback):
    """Each simplex's mass is `count` equal drivers, who each draw one action from the strategy.

    The losses are those of the flows drawn. They are unbiased if F is affine, or multilinear as in
    a normal-form game. Otherwise the bias falls as 1 / count.
    """

    count: int = eqx.field(static=True)

    def __init__(self, count: int) -> None:
        self.count = whole("count", count)

    def check(self, game: Game) -> None:
        if not isinstance(game.space, Simplices):
            raise InputError("Drivers draw actions from simplices. On other sets use `noise`.")

    def draw(self, game: Game, key: Array) -> Array:
        return jax.random.uniform(key, (game.space.n_factors, self.count))

    def observe(self, turn: Turn) -> tuple[Array, None]:
        space = simplices(turn.game.space, "Drivers")
        return turn.look(space.normalize(frequencies(space, turn.x, turn.draws))), None


def frequencies(space: Simplices, x: Array, uniforms: Array) -> Array:
    """How often each action is drawn from `x`, given a row of `uniforms` for each simplex."""
    shares = x / space.spread(jnp.where(space.mass > 0, space.mass, 1.0))
    ends = jnp.cumsum(shares)
    index = jnp.arange(space.size, dtype=float)
    first = space.min(jnp.where(shares > 0, index, space.size))
    last = space.max(jnp.where(shares > 0, index, -1))
    drawn = jnp.searchsorted(ends, space.min(ends - shares)[:, None] + uniforms, side="right")
    # Rounding in the running sum must not carry a draw into the next simplex.
    drawn = jnp.clip(drawn, first[:, None], last[:, None])
    drawn = jnp.where(space.mass[:, None] > 0, drawn, space.size).astype(int)
    return jnp.zeros(space.size).at[drawn].add(1 / uniforms.shape[1], mode="drop")
