"""The geometry of projected gradient steps."""

import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Simplices
from nashflow.learners import _blocks
from nashflow.learners.geometry._base import AbstractGeometry


class Euclidean(AbstractGeometry):
    """psi(x) = |x|^2 / 2, on any set: a step is x <- project(x - step_size * loss)."""

    def dual(self, space: AbstractSet, x: Array) -> Array:
        return x

    def link(self, space: AbstractSet, theta: Array) -> Array:
        return space.project(theta)

    def divergence(self, space: AbstractSet, u: Array, x: Array) -> Array:
        return _blocks.total(space, (u - x) ** 2) / 2

    def max_divergence(self, space: AbstractSet) -> Array:
        if isinstance(space, Simplices):
            return jnp.asarray(space.mass) ** 2
        return jnp.asarray(space.diameter) ** 2 / 2

    def modulus(self, space: AbstractSet) -> Array:
        return _blocks.zeros(space) + 1

    def dual_norm(self, space: AbstractSet, loss: Array) -> Array:
        return _blocks.root(_blocks.total(space, space.tangent(loss) ** 2))
