"""How far a set reaches along each coordinate."""

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Box, Simplices
from nashflow.learners import _blocks

_AXES_AT_ONCE = 64


def bounding_box(space: AbstractSet) -> Array:
    """The least value of each coordinate, and in a second row the greatest."""
    if isinstance(space, Box):
        return jnp.stack([space.lower, space.upper])
    if isinstance(space, Simplices):
        return jnp.stack([jnp.zeros(space.size), _blocks.masked(space, space.spread(space.mass))])

    def extremes(i: Array) -> Array:
        axis = jax.nn.one_hot(i, space.size, dtype=float)
        return jnp.stack([space.minimize_linear(g)[i] for g in (axis, -axis)])

    return jax.lax.map(extremes, jnp.arange(space.size), batch_size=_AXES_AT_ONCE).T
