"""Regret against the best fixed strategy, from sums the size of one strategy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game, Remap, Simplices
from nashflow.learners import _blocks


class Regret(NamedTuple):
    """Weighted sums over the rounds, for each coordinate, of z, of x * z and of the weights.

    On simplices z is taken less its mean, so that nothing cancels and `paid` stays zero. An action
    that is added later then starts level with the strategy played: its regret runs from that day.
    """

    losses: Array
    paid: Array
    weight: Array

    @staticmethod
    def zero(x: Array) -> Regret:
        return Regret(*[jnp.zeros_like(x)] * 3)

    def add(self, space: AbstractSet, x: Array, loss: Array, weight: Array | float) -> Regret:
        weights = self.weight + weight
        if isinstance(space, Simplices):
            return Regret(self.losses + weight * _blocks.excess(space, x, loss), self.paid, weights)
        return Regret(self.losses + weight * loss, self.paid + weight * x * loss, weights)

    def remap(self, space: Simplices, remap: Remap) -> Regret:
        weight = space.spread(jnp.maximum(space.max(remap.coordinates(self.weight)), 0.0))
        return Regret(remap.coordinates(self.losses), remap.coordinates(self.paid), weight)

    def by_player(self, game: Game, *, mean: bool = False) -> Array:
        """Each player's max over u of sum w <z, x - u>, divided by sum w if `mean`."""
        parts = self.paid - self.losses * game.space.minimize_linear(self.losses)
        parts = _blocks.divide(parts, self.weight) if mean else parts
        return jax.ops.segment_sum(parts, game.owner, game.n_players)
