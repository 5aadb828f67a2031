"""An entropy whose divergences are bounded."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import rel_entr

from nashflow.core import AbstractSet, Simplices
from nashflow.core._checks import number
from nashflow.learners import _blocks
from nashflow.learners.geometry._base import AbstractGeometry
from nashflow.learners.geometry._entropy import half_range


class SmoothedEntropy(AbstractGeometry):
    """psi(x) = sum (x + epsilon) log(x + epsilon), on simplices.

    Unlike with `Entropy`, a share can reach zero and leave it, and divergences are at most
    mass * log(1 + mass / epsilon), so bounds for decaying steps are finite. `epsilon` has the
    units of x.
    """

    epsilon: Array

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = number("epsilon", epsilon)

    def check(self, space: AbstractSet) -> None:
        _blocks.simplices(space, "The smoothed entropy geometry")

    def dual(self, space: Simplices, x: Array) -> Array:
        return jnp.log(x + self.epsilon)

    def link(self, space: Simplices, theta: Array) -> Array:
        weights = _blocks.masked(space, jnp.exp(theta - space.spread(space.max(theta))))
        support = _support(*jax.lax.stop_gradient((space, weights, self.epsilon)))
        return jnp.where(support, _scaled(space, weights, self.epsilon, support), 0.0)

    def divergence(self, space: Simplices, u: Array, x: Array) -> Array:
        return space.sum(rel_entr(u + self.epsilon, x + self.epsilon))

    def max_divergence(self, space: Simplices) -> Array:
        return space.mass * jnp.log1p(space.mass / self.epsilon)

    def modulus(self, space: Simplices) -> Array:
        return _blocks.divide(1.0, space.mass + space.counts * self.epsilon)

    def dual_norm(self, space: Simplices, loss: Array) -> Array:
        return half_range(space, loss)


def _scaled(space: Simplices, weights: Array, epsilon: Array, support: Array) -> Array:
    """weights / Z - epsilon, with the Z that puts each simplex's mass on `support`."""
    needed = space.mass + epsilon * space.sum(jnp.where(support, 1.0, 0.0))
    scale = _blocks.divide(needed, space.sum(jnp.where(support, weights, 0.0)))
    return weights * space.spread(scale) - epsilon


def _support(space: Simplices, weights: Array, epsilon: Array) -> Array:
    """Drop actions that come out negative until none does. A dropped one never returns."""

    def drop(pair: tuple[Array, Array]) -> tuple[Array, Array]:
        support = pair[0]
        kept = support & ~(_scaled(space, weights, epsilon, support) < 0)
        return kept, jnp.any(kept != support)

    start = jnp.asarray(space.active), jnp.asarray(True)
    return jax.lax.while_loop(lambda pair: pair[1], drop, start)[0]
