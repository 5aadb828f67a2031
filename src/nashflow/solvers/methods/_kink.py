"""Methods that need no derivative of F, for equilibria at which it jumps."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem, norm, ripple

ELLIPSOID_SIZE = 64

_BALLS = 40
_ROUNDS = 87
_STEPS = 256
_SHRINK = 0.7


@compiled
def ellipsoid(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The ellipsoid method (Lüthi 1985), in balls that follow the answer and shrink around it.

    A monotone F cuts away a half-space at every point, kink or not.
    """
    space, unit = problem.space, problem.units.length.max()
    steps = 30 * (x.size + 1) ** 2

    def next_ball(state: tuple[Array, ...]) -> tuple[Array, ...]:
        centre, radius, count = state

        def cut(z: Array) -> Array:
            y = space.project(z)
            field = problem(y)
            # Outside the set or the ball, or where F is undefined, the way back matters most.
            field += 2 * norm(field) * _unit(z - y)
            astray = (norm(z - centre) > radius) | ~jnp.isfinite(field).all()
            return jnp.where(astray, z - centre, field)

        # F is often undefined exactly on a kink, as a norm's gradient is at 0.
        aside = centre + 1e-3 * radius * ripple(x.size)
        found = space.project(_cut_down(cut, aside, radius, steps))
        moved = norm(found - centre)
        shrunk = jnp.maximum(3 * moved, 1e-4 * radius)
        return found, jnp.where(moved > 0.7 * radius, 30 * radius, shrunk), count + 1

    def going(state: tuple[Array, ...]) -> Array:
        centre, radius, count = state
        return (radius > 1e-13 * (1e-3 * unit + norm(centre))) & (count < _BALLS)

    first: tuple[Array, ...] = x, unit + norm(x), jnp.array(0)
    found, _, count = lax.while_loop(going, next_ball, first)
    return found, count * steps


def _cut_down(cut: Callable[[Array], Array], centre: Array, radius: Array, steps: int) -> Array:
    """The centre after cutting `steps` times. The ellipsoid is centre + axes @ (the unit ball)."""
    n = centre.size
    along, across = n / (n + 1), n / max(n * n - 1, 1) ** 0.5

    def halve(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        centre, axes = state
        normal = _unit(_unit(cut(centre)) @ axes / radius)
        reach = axes @ normal
        return centre - reach / (n + 1), across * axes + (along - across) * jnp.outer(reach, normal)

    return lax.fori_loop(0, steps, halve, (centre, 1.01 * radius * jnp.eye(n)))[0]


def _unit(v: Array) -> Array:
    size = norm(v)
    return v / jnp.where(size > 0, size, 1.0)


@compiled
def averaged_descent(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Projected descent in rounds of ever smaller steps, each starting at the last one's average.

    The iterates chatter across a kink, and their average closes in on it. This suits a game of any
    size in which kinks pin the answer down, even if it is not monotone.
    """
    space = problem.space

    def play_round(x: Array, step_size: Array) -> tuple[Array, None]:
        def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
            here, travel = state
            field = problem(here)
            # Half way back to `x` is the way out of a place where F is undefined.
            moved = jnp.where(jnp.isfinite(field).all(), here - step_size * field, (here + x) / 2)
            return space.project(moved), travel + (here - x)

        travel = lax.fori_loop(0, _STEPS, step, (x, 0 * x))[1]
        return space.project(x + travel / _STEPS), None

    longest = (problem.units.length.max() + norm(x)) / problem.units.strength
    x, _ = lax.scan(play_round, x, longest * _SHRINK ** jnp.arange(_ROUNDS))
    return x, jnp.array(_ROUNDS * _STEPS)
