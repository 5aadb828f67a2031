"""The first-order test: is the natural residual small?"""

from typing import NamedTuple

import numpy as np
from jax import Array

from nashflow.core._arrays import namespace
from nashflow.core._compile import compiled
from nashflow.solvers._constraints import Rows, rows_of
from nashflow.solvers._problem import Problem, by_factor, each, finite, norm, ripple

_FARTHEST = 1e8  # Beyond this, a small residual may be an accident of rounding
_ULPS = 64  # By how many rounding errors a point may miss
_NUDGE = 1e-7


class Rest(NamedTuple):
    """How near a point is to rest.

    Attributes:
        passed: Whether it is within the tolerance, or within rounding errors where they may excuse.
        distance: The residual in the problem's units; infinite where it means nothing.
        residual: The game's own natural residual.
    """

    passed: Array
    distance: Array
    residual: Array


def check_rest(problem: Problem, x: Array) -> Rest:
    """Put `x` to the first-order test, in NumPy if the problem is, and else compiled."""
    if not problem.is_numpy:
        return _compiled_check(problem, x)
    with np.errstate(all="ignore"):
        return _check(problem, x)


def _check(problem: Problem, x: Array) -> Rest:
    xp, space, units = namespace(problem, x), problem.space, problem.units
    own = problem.game(x)
    field = units.gain * own
    step = problem.step(x, field)
    passed = (norm(step) <= problem.tol) & (norm(x) <= _FARTHEST)
    lost = xp.array(False)
    if xp is not np or not passed:
        noise = rounding(problem, x, field)
        lost = (norm(noise) > 1e-3 * units.strength) & (norm(x) > _FARTHEST)
        beyond = xp.where(_is_drowned(problem, x, field, noise), 0.0, step)
        excusable = norm(space.natural_map(x, field)) <= units.ceiling
        passed = (norm(beyond) <= problem.tol) & excusable
    if (rows := rows_of(problem.game)) is not None:
        passed &= _is_priced_in(problem, rows, x, own)
    defined = xp.isfinite(norm(step)) & xp.isfinite(x).all() & ~lost
    distance = xp.where(defined, norm(step), np.inf)
    return Rest(passed & defined, distance, norm(space.natural_map(x, own)))


_compiled_check = compiled(_check)


def _is_priced_in(problem: Problem, rows: Rows, z: Array, field: Array) -> Array:
    """Whether the constraints' errors, at their multipliers' prices, cost next to nothing.

    Along a chain of constraints the prices can be so high that a tiny error changes the answer.
    """
    n, xp = rows.matrix.shape[1], namespace(problem, z)
    x, multipliers = z[:n], z[n:]
    worth = abs(rows.prices(x, multipliers)) @ (problem.units.length[:n] + abs(x))
    blur = _ULPS * xp.finfo(z.dtype).eps * abs(multipliers).sum() * abs(x).max()
    return abs(multipliers @ field[n:]) <= problem.tol * (1 + 10 * worth) + blur


def rounding(problem: Problem, x: Array, field: Array, nudge: float = _NUDGE) -> Array:
    """How far rounding errors in `x` can move the map, on each coordinate's factor of the set.

    It is scaled down from the effect of larger nudges, so that a jump of F is not taken for noise.
    """
    xp, space = namespace(problem, x), problem.space
    unit = _ULPS * xp.finfo(x.dtype).eps
    nudge = max(nudge, unit)

    def change(index: Array) -> Array:
        moved = space.project(x * (1 + nudge * ripple(x.size, index, xp)))
        return finite(by_factor(space, problem(moved) - field))

    largest = each(change, xp.arange(1.0, 4.0)).max(axis=0)
    return unit * (largest / nudge + finite(by_factor(space, field)))


def _is_drowned(problem: Problem, x: Array, field: Array, noise: Array) -> Array:
    """Whether each factor's residual is at the level of `noise`.

    The set caps the residual, so against a huge map's noise it is judged on a weakened map.
    """
    xp, space = namespace(problem, x), problem.space
    size = by_factor(space, x)
    weak = 1e-10 * (problem.units.length + size) / xp.where(noise > 0, noise, np.inf)
    weak = xp.minimum(weak, problem.units.length * problem.units.weight)
    # Projecting onto anything but a box rounds x itself.
    blur = xp.where(by_factor(space, xp.ones(x.size)) > 1, 4 * xp.finfo(x.dtype).eps * size, 0.0)
    step = by_factor(space, space.natural_map(x, weak * field))
    return (noise > 0) & (step <= weak * noise + blur)
