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

_FEW = 16


class Drivers(AbstractFeedback):
    """Each simplex's mass is `count` equal drivers, who each draw one action from the strategy.

    The losses are those of the flows drawn. They are unbiased if F is affine, or multilinear as in
    a normal-form game. Otherwise the bias falls as 1 / count.
    """

    count: int = eqx.field(static=True)

    def __init__(self, count: int) -> None:
        self.count = whole("count", count)

    def prepare(self, game: Game) -> Drivers:
        if not isinstance(game.space, Simplices):
            raise InputError("Drivers draw actions from simplices. On other sets use `noise`.")
        return self

    def draw(self, game: Game, key: Array) -> Array:
        return jax.random.uniform(key, (game.space.n_factors, self.count))

    def observe(self, turn: Turn) -> tuple[Array, None]:
        space = simplices(turn.game.space, "Drivers")
        return turn.look(space.normalize(frequencies(space, turn.x, turn.draws))), None


def frequencies(space: Simplices, x: Array, draws: Array) -> Array:
    """How often each action is drawn from `x`, given a row of uniform `draws` for each simplex."""
    if space.width is not None and space.width <= _FEW and draws.shape[1] <= 2 * _FEW:
        return _tally(x.reshape(-1, space.width), draws).ravel()
    shares = x / space.spread(jnp.where(space.mass > 0, space.mass, 1.0))
    ends = jnp.cumsum(shares)
    index = jnp.arange(space.size, dtype=float)
    first = space.min(jnp.where(shares > 0, index, space.size))
    last = space.max(jnp.where(shares > 0, index, -1))
    drawn = _search_each(ends, space.min(ends - shares)[:, None] + draws, first, last)
    drawn = jnp.where(space.mass[:, None] > 0, drawn, space.size).astype(int)
    return jnp.zeros(space.size).at[drawn].add(1 / draws.shape[1], mode="drop")


def _tally(rows: Array, draws: Array) -> Array:
    """The same for a few actions and draws in a row, by comparing each draw with each sum."""
    ends = jnp.cumsum(rows, axis=1)
    below = (draws * ends[:, -1:])[:, None, :] < ends[:, :, None]
    return jnp.diff(below.sum(axis=2, dtype=jnp.int32), axis=1, prepend=0) / float(draws.shape[1])


def _search_each(ends: Array, marks: Array, first: Array, last: Array) -> Array:
    """The action whose stretch of the running sum holds each mark, sought within its simplex."""
    ends, marks, first, last = jax.lax.stop_gradient((ends, marks, first, last))
    low, high = (jnp.where(first <= last, a, 0).astype(jnp.int32)[:, None] for a in (first, last))
    halvings = 32 - jax.lax.clz(jnp.max(high - low))

    def halve(done: Array, reached: Array) -> Array:
        trial = reached + (1 << (halvings - 1 - done))
        passed = ends.at[trial - 1].get(mode="clip", wrap_negative_indices=False) <= marks
        return jnp.where(passed & (trial <= high), trial, reached)

    return jax.lax.fori_loop(0, halvings, halve, jnp.broadcast_to(low, marks.shape))
