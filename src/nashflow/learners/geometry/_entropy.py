"""The geometry of multiplicative weights."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import rel_entr

from nashflow.core import AbstractSet, Simplices
from nashflow.learners import _blocks
from nashflow.learners.geometry._base import AbstractGeometry, Point


class Entropy(AbstractGeometry):
    """psi(x) = sum x log x, on simplices: a step multiplies x by exp(-step_size * loss).

    Weights are kept as logarithms, so a share too small for a float can still recover. A share
    that starts at zero stays there.
    """

    def check(self, space: AbstractSet) -> None:
        _blocks.simplices(space, "The entropy geometry (Hedge)")

    def dual(self, space: Simplices, x: Array) -> Array:
        return jnp.where(x > 0, jnp.log(jnp.where(x > 0, x, 1.0)), -jnp.inf)

    def link(self, space: Simplices, theta: Array) -> Array:
        return _softmax(space, theta).x

    def divergence(self, space: Simplices, u: Array, x: Array) -> Array:
        return space.sum(rel_entr(u, x))

    def max_divergence(self, space: Simplices) -> Array:
        return jnp.where(space.counts > 1, jnp.inf, 0.0)

    def reach(self, space: Simplices) -> Array:
        return space.mass * jnp.log(jnp.maximum(space.counts, 1))

    def modulus(self, space: Simplices) -> Array:
        return _blocks.divide(1.0, space.mass)

    def dual_norm(self, space: Simplices, loss: Array) -> Array:
        return half_range(space, loss)

    def point(self, space: Simplices, x: Array) -> Point:
        return Point(x, self.dual(space, x))

    def move(self, space: Simplices, point: Point, push: Array) -> Point:
        return _softmax(space, jnp.asarray(point.dual) - push)

    def stabilise(self, space: AbstractSet, point: Point, shrink: Array) -> Point:
        logits = jnp.asarray(point.dual)
        alive = logits > -jnp.inf
        shrunk = jnp.where(alive, logits, 0.0) * _blocks.spread(space, shrink)
        return Point(point.x, jnp.where(alive, shrunk, -jnp.inf))


def half_range(space: Simplices, loss: Array) -> Array:
    """The maximum norm of `loss` on each simplex, after the best shift."""
    return jnp.maximum(space.max(loss) - space.min(loss), 0.0) / 2


def _softmax(space: Simplices, logits: Array) -> Point:
    top = jax.lax.stop_gradient(space.max(logits))
    logits = logits - space.spread(jnp.where(top == -jnp.inf, 0.0, top))
    return Point(space.normalize(jnp.exp(logits)), logits)
