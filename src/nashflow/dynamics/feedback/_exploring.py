"""Random points of a set, with the weights that turn the cost there into a gradient.

With y the point and w its weights, the mean of w is 0 and the mean of `w <g, y>` is the part of g
along the set. So `w * cost(y)` estimates the gradient of a linear cost without bias.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Ball, Blocks, Box, Copies, Orthant, Reals, Simplex, Simplices
from nashflow.learners._blocks import divide

_HAVE_INNER_BOXES = Box, Orthant, Reals, Ball, Simplex, Simplices
_MOST_COORDINATES = 1000  # A pool takes memory in their square.
_FLAT = 1e-6  # A direction in which the points spread less than this share is across the set.


class Pool(NamedTuple):
    """Points and their weights, by copy of the set, number and coordinate."""

    points: Array
    weights: Array


Pools = tuple[Pool | None, ...] | None


def pools_of(space: AbstractSet) -> Pools:
    """A pool for each factor of `space` in which no box is known to lie."""
    return tuple(None if _has_inner_box(factor) else _pool(factor) for factor in _factors(space))


def draw_moves(space: AbstractSet, pools: Pools, key: Array) -> tuple[Array, list[Array | None]]:
    """A sign for each coordinate, and for each pool the number of a point for each copy."""

    def pick(number: int, pool: Pool) -> Array:
        copies, count, _ = pool.points.shape
        return jax.random.randint(jax.random.fold_in(key, number), (copies,), 0, count)

    picks = [pool and pick(number, pool) for number, pool in enumerate(pools or ())]
    return jax.random.rademacher(key, (space.size,), float), picks


def explore(space: AbstractSet, pools: Pools, x: Array, draws: Any) -> tuple[Array, Array]:
    """The point that `draws` stand for, and its weights."""
    signs, picks = draws
    split = space.split if isinstance(space, Blocks) else lambda values: [values]
    parts = zip(_factors(space), split(x), split(signs), pools or (), picks, strict=True)
    moves = [
        _corner(factor, own, flips) if pool is None else _picked(pool, pick)
        for factor, own, flips, pool, pick in parts
    ]
    points, weights = zip(*moves, strict=True)
    return jnp.concatenate(points), jnp.concatenate(weights)


def _factors(space: AbstractSet) -> tuple[AbstractSet, ...]:
    return space.factors if isinstance(space, Blocks) else (space,)


def _has_inner_box(space: AbstractSet) -> bool:
    return type(space.stacked if isinstance(space, Copies) else space) in _HAVE_INNER_BOXES


def _corner(space: AbstractSet, x: Array, signs: Array) -> tuple[Array, Array]:
    centre, radius = _inner_box(space, x)
    return centre + space.tangent(radius * signs), divide(signs, radius)


def _inner_box(space: AbstractSet, x: Array) -> tuple[Array, Array]:
    """The centre and half-widths of a box whose corners, along the set's directions, are in it."""
    centre = space.default_point()
    if isinstance(space, Simplices):
        return centre, centre / 2
    if isinstance(space, Box):
        width = space.upper - space.lower
        radius = jnp.where(jnp.isfinite(width), width / 2, 1.0)
        return jnp.clip(x, space.lower + radius, space.upper - radius), radius
    return centre, space.project(centre + space.diameter) - centre


def _picked(pool: Pool, pick: Array) -> tuple[Array, Array]:
    copies = jnp.arange(len(pick))
    return pool.points[copies, pick].ravel(), pool.weights[copies, pick].ravel()


def _pool(space: AbstractSet) -> Pool:
    """Samples and points of the boundary, with the weights that fit a plane to costs at them."""
    copies = space.count if isinstance(space, Copies) else 1
    size = space.size // copies
    if size > _MOST_COORDINATES:
        raise InputError(
            f"Bandit feedback explores a set of your own in up to {_MOST_COORDINATES:,} "
            f"coordinates, but this one has {size:,}. Build it from boxes, balls and simplices."
        )
    count = 2 * size + 8
    moves = np.random.default_rng(0).normal(size=(count, space.size)) / np.sqrt(size)
    reach = space.diameter / np.sqrt(copies) if space.bounded else 1.0
    outer = jax.vmap(space.project)(space.default_point()[None] + reach * moves)
    inner = jax.vmap(space.sample)(jax.random.split(jax.random.key(0), count))
    points = jnp.concatenate([outer, inner]).reshape(-1, copies, size).swapaxes(0, 1)
    offsets = points - points[:, :1]  # Exactly zero in a set of one point
    fit = jnp.linalg.pinv(offsets - offsets.mean(axis=1, keepdims=True), rtol=_FLAT)
    return Pool(points, 2 * count * fit.swapaxes(1, 2))
