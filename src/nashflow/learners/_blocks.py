"""Arithmetic on blocks, the parts of a set that have a step size each.

Each simplex of a `Simplices` is a block, and any other set is one block.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Remap, Simplices


def simplices(space: AbstractSet, user: str) -> Simplices:
    """`space`, which `user` needs to be made of simplices."""
    if isinstance(space, Simplices):
        return space
    raise InputError(
        f"{user} needs a simplex or a product of simplices, but the set is of type "
        f"{type(space).__name__}. On any set use OMoD, OMoMD, DSMD, DualAveraging, Optimistic or "
        "Extragradient with the Euclidean geometry, or Optax; or give each player its own learner."
    )


def zeros(space: AbstractSet) -> Array:
    """A zero for each block."""
    return jnp.zeros(space.mass.shape if isinstance(space, Simplices) else ())


def total(space: AbstractSet, v: Array) -> Array:
    """The sum of `v` over each block."""
    return space.sum(v) if isinstance(space, Simplices) else jnp.sum(v)


def spread(space: AbstractSet, per_block: ArrayLike) -> Array:
    """A value for each block, in a shape that broadcasts against a strategy."""
    values = jnp.asarray(per_block)
    return space.spread(values) if isinstance(space, Simplices) and values.ndim else values


def masked(space: AbstractSet, v: Array) -> Array:
    """`v` with zeros on the coordinates that are out of play."""
    return jnp.where(space.active, v, 0.0) if isinstance(space, Simplices) else v


def mean(space: Simplices, x: Array, v: Array) -> Array:
    """The mean of `v` over each simplex, weighted by `x`."""
    return divide(space.sum(x * v), space.mass)


def excess(space: Simplices, x: Array, loss: Array) -> Array:
    """How much more each action loses than its simplex does on average."""
    return masked(space, loss - space.spread(mean(space, x, loss)))


def divide(a: ArrayLike, b: ArrayLike) -> Array:
    """a / b, and 0 where b is 0, with finite derivatives."""
    empty = jnp.asarray(b) == 0
    return jnp.where(empty, 0.0, jnp.asarray(a) / jnp.where(empty, 1.0, b))


def root(a: Array) -> Array:
    """The square root, with a finite derivative at 0."""
    return jnp.where(a == 0, 0.0, jnp.sqrt(jnp.where(a == 0, 1.0, a)))


def follow(remap: Remap, per_block: Array) -> Array:
    """Values for each block after a refinement. New blocks get 0."""
    return remap.groups(per_block, 0.0) if jnp.ndim(per_block) else per_block
