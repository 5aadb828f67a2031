"""Random numbers that depend on a run's two-word stream and the round alone."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import threefry_2x32

_NOISE, _FEEDBACK = 0, 1


def feedback_key(stream: Array, t: Array) -> Array:
    """The key for the feedback's draws in round `t`."""
    return jax.random.wrap_key_data(_words(stream, _FEEDBACK, t), impl="threefry2x32")


def gaussian(stream: Array, t: Array, size: int) -> Array:
    """Round `t`'s standard normal numbers: symmetric, with seven digits and tails to 5.4.

    Drawing them in double precision took three quarters of the time of a small noisy game.
    """
    bits = threefry_2x32(_words(stream, _NOISE, t), jnp.arange(size, dtype=jnp.uint32))
    odd = 2 * (bits >> 8).astype(jnp.int32) + (1 - 2**24)
    return math.sqrt(2) * jax.lax.erf_inv(odd.astype(jnp.float32) / 2**24).astype(float)


def _words(stream: Array, use: int, t: Array) -> Array:
    # Threefry is a cipher, so keys need only differ. Hashing them first would double its cost.
    return stream + jnp.stack([use, t]).astype(jnp.uint32)
