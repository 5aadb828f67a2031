"""Residuals that are small only because F fades towards infinity, as -1/x and -exp(-x) do.

Such a map is nearly zero along a whole ray, without changing sign. An equilibrium is told from it
by F pushing back, or by F reaching zero at a finite point.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core._compile import compiled
from nashflow.core._loops import negate, unless
from nashflow.solvers._constraints import own_game
from nashflow.solvers._problem import SMALL, Problem, each, finite

from ._rest import rounding

# Where the ray is probed, as multiples of the point's distance from the default point.
_ALONG = np.append(2 * 1.12 ** -np.arange(170.0), 0)
_ACROSS = 1 + np.outer([1e-7, 1e-5, 1e-3, 3e-2, 0.15], [-1, 1]).ravel()


def runs_away(problem: Problem, x: Array) -> Array:
    """Whether `x`, which is nearly at rest, lies where F has merely faded."""
    ray, suspect = _flat_ray(problem, x)
    return unless(negate(suspect), lambda _: _fades(problem, x, ray), suspect)


@compiled
def _flat_ray(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The part of the way out to `x` along which F hardly changes, and whether it stays small."""
    space, field = problem.space, problem(x)
    offset = _outwards(problem, x - space.default_point())
    if x.size <= SMALL:
        jacobian = finite(jax.jacfwd(lambda y: problem.step(y, problem(y)))(x))
        _, slopes, directions = jnp.linalg.svd(jacobian)
        flat = slopes <= jnp.maximum(1e-5, 1e3 * problem.tol)
        offset = (directions @ offset * flat) @ directions
        offset = _outwards(problem, jnp.where(abs(offset) > 1e-12 * abs(offset).max(), offset, 0))
    here, farther = _pushes(field, offset), _pushes(problem(space.project(x + offset)), offset)
    noise = _pushes(rounding(problem, x, field), abs(offset))
    return offset, jnp.any(_watched(problem, offset) & (abs(farther) <= abs(here) + 4 * noise))


@compiled
def _fades(problem: Problem, x: Array, ray: Array) -> Array:
    def push(share: Array) -> Array:
        return finite(_pushes(problem(problem.space.project(x + (share - 1) * ray)), ray))

    pushes = each(push, jnp.concatenate([_ALONG, _ACROSS]))
    along, across = abs(pushes[: len(_ALONG)]), pushes[len(_ALONG) :]
    noise = _pushes(rounding(problem, x, problem(x)), abs(ray))
    turns = (across.max(axis=0) > noise) & (across.min(axis=0) < -noise)
    stays_small = along[0] <= abs(across[0]) + 4 * noise
    # Two neighbouring probes at which F is negligible, yet plainly still dwindling.
    outer, inner = along[:-1], along[1:]
    negligible = inner <= jnp.maximum(1e-6, 100 * problem.tol) * along.max(axis=0, keepdims=True)
    dwindles = negligible & (outer > noise[None]) & (outer < 0.99 * inner - noise[None])
    return jnp.any(_watched(problem, ray) & ~turns & stays_small & dwindles.any(axis=0))


def _outwards(problem: Problem, offset: Array) -> Array:
    """`offset` in the coordinates in which the set goes on for ever that way."""
    return jnp.where(jnp.isfinite(problem.space.minimize_linear(-offset)), 0.0, offset)


def _pushes(field: Array, ray: Array) -> Array:
    """F in each coordinate, and then along the ray."""
    return jnp.append(field, finite(field) @ ray / (jnp.linalg.norm(ray) + 1e-300))


def _watched(problem: Problem, ray: Array) -> Array:
    """Which `_pushes` count: those of strategies that move along the ray, not of multipliers."""
    moving = (ray != 0) & (jnp.arange(ray.size) < own_game(problem.game).size)
    return jnp.append(moving, moving.any())
