"""Gaussian noise that is a function of the seed and the round alone."""

import jax
from jax import Array


def gaussian(key: Array, t: Array, size: int) -> Array:
    """`size` independent standard normal numbers for round `t`."""
    return jax.random.normal(jax.random.fold_in(jax.random.fold_in(key, 0), t), (size,))
