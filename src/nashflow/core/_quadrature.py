"""Adaptive quadrature along a segment, as one loop that JAX can compile.

A step fits a Chebyshev series through closed Clenshaw-Curtis nodes, and is halved until the series'
tail is small. Closed nodes leave no gap in which a jump could hide. The first step tries the whole
segment. Failing that, each half is walked from its end to the middle, so that both ends are
resolved equally finely.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

# From a point and its t to a vector, and the size of the terms that were summed to make it.
Integrand = Callable[[Array, Array], tuple[Array, Array]]
Sampler = Callable[[Array], tuple[Array, Array]]

_ORDER = 32
_MAX_STEPS = 200_000
_SHORTEST_STEP = 1e-30
_SHARE_PER_STEP = 1 / 64


def _rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes on [0, 1], their weights, and the rows that give the last four coefficients."""
    chebyshev = np.polynomial.chebyshev
    nodes = -np.cos(np.linspace(0, np.pi, _ORDER + 1))
    coefficients = np.linalg.inv(chebyshev.chebvander(nodes, _ORDER))
    weights = chebyshev.chebval(1, chebyshev.chebint(coefficients, lbnd=-1)) / 2
    return (nodes + 1) / 2, weights, coefficients[-4:]


_NODES, _WEIGHTS, _TAIL = _rule()


class Integral(NamedTuple):
    """A `value`, its estimated absolute `error`, and the integral of the sizes, `magnitude`."""

    value: Array
    error: Array
    magnitude: Array


class Tolerance(NamedTuple):
    """The error to aim for: a share of the magnitude, and an amount that is beneath notice."""

    relative: float | Array = 1e-11
    absolute: float | Array = 0.0


class _Walk(NamedTuple):
    position: Array
    step: Array
    attempts: Array
    total: Integral


def noise(a: Array, b: Array) -> Array:
    """The relative rounding error on a segment, large if it is short beside its distance from 0."""
    length = jnp.max(jnp.abs(b - a))
    distance = jnp.max(jnp.where(a == b, 0, jnp.abs(a)))
    return 8 * jnp.finfo(a.dtype).eps * distance / jnp.where(length > 0, length, 1)


def along(integrand: Integrand, a: Array, b: Array, tol: Tolerance) -> Integral:
    """The integral over t in [0, 1] of the vector that `integrand(a + t (b - a), t)` gives.

    The integrand may be infinite or undefined at either end.
    """
    allowed = tol._replace(relative=tol.relative * _SHARE_PER_STEP + noise(a, b))

    def half(left: Array, side: Array) -> tuple[Array, Integral]:
        end, sign = jnp.where(side == 0, a, b), 1 - 2 * side
        return _walk(lambda s: integrand(end + sign * s * (b - a), side + sign * s), left, allowed)

    _, halves = jax.lax.scan(half, jnp.ones(()), jnp.arange(2.0))
    return Integral(*(part.sum(0) for part in halves))


def _walk(function: Sampler, left: Array, allowed: Tolerance) -> tuple[Array, Integral]:
    """Cover the length `left` in one step, or else reach the middle. Returns what remains."""
    zero, goal = jnp.zeros(()), jnp.minimum(left, 0.5)

    def attempt(state: tuple[_Walk, Array]) -> tuple[_Walk, Array]:
        walk, typical = state
        step = jnp.where(walk.attempts == 0, left, jnp.minimum(walk.step, goal - walk.position))
        piece, middle = _piece(function, walk.position, step)
        typical = jnp.where(walk.attempts == 0, middle, typical)
        magnitude = typical + walk.total.magnitude + piece.magnitude
        limit = allowed.relative * magnitude + allowed.absolute
        finest = step < jnp.maximum(4 * jnp.finfo(step.dtype).eps * walk.position, _SHORTEST_STEP)
        accept = (~(piece.error > limit) | finest) & ((step < 1) | jnp.isfinite(piece.magnitude))
        total = jax.tree.map(lambda t, p: t + jnp.where(accept, p, 0), walk.total, piece)
        step_after = step * jnp.where(accept, jnp.where(piece.error < 1e-3 * limit, 2, 1), 0.5)
        return _Walk(walk.position + accept * step, step_after, walk.attempts + 1, total), typical

    def unfinished(state: tuple[_Walk, Array]) -> Array:
        walk = state[0]
        return (
            (walk.position < goal) & (walk.attempts < _MAX_STEPS) & jnp.isfinite(walk.total.error)
        )

    nothing = Integral(jnp.zeros(jax.eval_shape(function, zero)[0].shape), zero, zero)
    start = _Walk(zero, left, jnp.zeros((), int), nothing)
    walk, _ = jax.lax.while_loop(unfinished, attempt, (start, zero))
    error = jnp.where(walk.position < goal, jnp.inf, walk.total.error)
    return jnp.where(walk.position < 1, 0.5, zero), walk.total._replace(error=error)


def _piece(function: Sampler, start: Array, step: Array) -> tuple[Integral, Array]:
    """One step's integral, and the integrand's size at the step's middle."""
    positions = start + step * _NODES
    values, sizes = jax.vmap(function)(positions)
    singular = (positions < jnp.finfo(positions.dtype).eps) & ~jnp.isfinite(sizes)
    values, sizes = jnp.where(singular[:, None], 0, values), jnp.where(singular, 0, sizes)
    error = jnp.abs(_TAIL @ values).sum()
    piece = Integral(step * (_WEIGHTS @ values), step * error, step * (_WEIGHTS @ sizes))
    return piece, sizes[_ORDER // 2]
