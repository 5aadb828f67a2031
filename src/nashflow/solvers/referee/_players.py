"""Arithmetic on all players' strategies at once."""

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import Game


class Seats:
    """Which player holds each coordinate, and its `rank` among that player's own."""

    def __init__(self, game: Game) -> None:
        self.count = game.n_players
        self.owner = game.owner
        self.widest = self.widest_of(game)
        self.sizes = self.sum(jnp.ones(game.size, int))
        self.rank = jnp.arange(game.size) - (self.sizes.cumsum() - self.sizes)[self.owner]

    @staticmethod
    def widest_of(game: Game) -> int:
        """A bound on the size of any player's strategy."""
        if game.players is None:
            return max(game.size - game.n_players + 1, 1)
        return max(form.size for form, _ in game.players.runs)

    def sum(self, values: Array) -> Array:
        """Each player's sum over its coordinates."""
        if self.count == len(values):
            return values
        return jax.ops.segment_sum(values, self.owner, self.count, indices_are_sorted=True)

    def mean(self, values: Array) -> Array:
        return self.sum(values) / self.sizes

    def dot(self, a: Array, b: Array) -> Array:
        return self.sum(a * b)

    def norm(self, v: Array) -> Array:
        return jnp.sqrt(self.dot(v, v))

    def resized(self, v: Array, lengths: Array) -> Array:
        """`v` with each player's part scaled to its length; a zero part stays zero."""
        size = self.norm(v)
        return v * (lengths / jnp.where(size > 0, size, 1.0))[self.owner]

    def table(self, v: Array) -> Array:
        """`v` with a row for each player, padded with zeros."""
        return jnp.zeros((self.count, self.widest), v.dtype).at[self.owner, self.rank].set(v)

    def flat(self, table: Array) -> Array:
        """The inverse of `table`."""
        return table[self.owner, self.rank]
