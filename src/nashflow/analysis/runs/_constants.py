"""The constants of mirror descent's bounds, worked out from the game."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.analysis._extent import bounding_box
from nashflow.core import AbstractSet, Game, Simplices
from nashflow.core._affine import is_affine
from nashflow.core._compile import compiled
from nashflow.learners import _blocks
from nashflow.learners.geometry import AbstractGeometry, Entropy, SmoothedEntropy

from ._intervals import enclosure

_ROWS_AT_ONCE = 64
_MOST_ROWS = 10_000  # the exact range of an affine map takes quadratic time


class Constants(NamedTuple):
    """One entry for each simplex, or a single one on any other set.

    Attributes:
        divergence: D, the largest divergence between two points.
        first_divergence: The largest divergence from the start. Only entropy improves on D.
        modulus: The regulariser's modulus of strong convexity.
        loss: L, a bound on the dual norm of the true loss.
        second_moment: G, a bound on the expected squared dual norm of the observed loss.
        luck: The set's radius times the deviation of one observation. The comparator that is best
            in hindsight gains at most this times sqrt(t) from the noise, in expectation.
    """

    divergence: Any
    first_divergence: Any
    modulus: Any
    loss: Any
    second_moment: Any
    luck: Any


class Losses(NamedTuple):
    """For each coordinate: the range of F, and the variance that noise and sampling add."""

    low: Any
    high: Any
    noise: Any
    sampling: Any


def losses_of(game: Game, noise: Array | None, sampled: bool, bound: float | None) -> Losses:
    """What is known of the observations before play, given any `bound` on F. May raise `Opaque`."""
    low, high = np.array(_range(game)) if bound is None else np.outer([-1, 1], [bound] * game.size)
    variance = np.zeros(game.size) if noise is None else noise**2 * _noise_gain(game)
    # A variable within an interval varies by at most half its length (Popoviciu).
    return Losses(low, high, variance, ((high - low) / 2) ** 2 if sampled else np.zeros(game.size))


@compiled
def constants_of(
    geometry: AbstractGeometry, space: AbstractSet, start: Array, losses: Losses
) -> Constants:
    """The constants of `geometry` on `space`."""
    low, high, noise, sampling = losses
    if isinstance(space, Simplices) and isinstance(geometry, Entropy | SmoothedEntropy):
        loss = (space.max(high) - space.min(low)) / 2
        # Half a range is within the 2-norm over sqrt(2), and within the largest of n Gaussians.
        largest = 4 * space.max(noise) * jnp.log(jnp.sqrt(2) * space.counts)
        moment = (loss + jnp.sqrt(jnp.minimum(space.sum(noise) / 2, largest))) ** 2
    else:
        radius = jnp.sqrt(_blocks.total(space, (high - low) ** 2)) / 2
        corner = jnp.sqrt(_blocks.total(space, jnp.maximum(low**2, high**2)))
        loss = jnp.minimum(geometry.dual_norm(space, (low + high) / 2) + radius, corner)
        moment = loss**2 + _blocks.total(space, noise)
    first = divergence = geometry.max_divergence(space)
    if isinstance(space, Simplices) and isinstance(geometry, Entropy):
        first = space.mass * jnp.log(space.mass / space.min(start))
    reach = space.mass if isinstance(space, Simplices) else space.diameter / jnp.sqrt(2)
    luck = reach * jnp.sqrt(_blocks.total(space, noise + sampling))
    return Constants(divergence, first, geometry.modulus(space), loss, moment, luck)


def _range(game: Game) -> tuple[Array, Array]:
    if (known := game.loss_range()) is not None:
        return known
    exact = game.size <= _MOST_ROWS and is_affine(game)
    return _affine_range(game) if exact else _enclosed_range(game)


@compiled
def _affine_range(game: Game) -> tuple[Array, Array]:
    """Exact: each coordinate of F is least and greatest where a linear function is."""
    space, centre = game.space, game.space.default_point()
    value, pull_back = jax.vjp(game, centre)

    def extremes(i: Array) -> Array:
        (row,) = pull_back(jax.nn.one_hot(i, game.size, dtype=float))
        return jnp.stack([row @ (space.minimize_linear(g) - centre) for g in (row, -row)])

    low, high = jax.lax.map(extremes, jnp.arange(game.size), batch_size=_ROWS_AT_ONCE).T
    return value + low, value + high


@compiled
def _enclosed_range(game: Game) -> tuple[Array, Array]:
    return enclosure(game, *bounding_box(game.space))


@compiled
def _noise_gain(game: Game) -> Array:
    """Each coordinate's variance under unit noise, which enters an observation linearly."""
    if type(game).observe is Game.observe:
        return jnp.ones(game.size)
    x = game.space.default_point()
    _, response = jax.linearize(lambda noise: game.observe(x, noise), jnp.zeros(game.noise_size))

    def add(source: Array, variance: Array) -> Array:
        return variance + response(jax.nn.one_hot(source, game.noise_size, dtype=float)) ** 2

    return jax.lax.fori_loop(0, game.noise_size, add, jnp.zeros(game.size))
