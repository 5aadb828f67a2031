"""Equilibria at a kink, where F jumps and no residual vanishes."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.solvers._problem import Problem, norm

_ROUNDS = 80
_STEPS = 256
_SHRINK = 0.7


@jax.jit
def settle_on_kink(problem: Problem, x: Array) -> tuple[Array, Array, Array]:
    """Projected descent in rounds of ever smaller steps, each starting at the last one's average.

    The iterates chatter across a kink, so F averaged over a round is F smoothed over the width of
    a step. Returns the point, the steps taken, and whether that smoothed map nearly vanishes.
    """
    space = problem.space

    def play_round(x: Array, step_size: Array) -> tuple[Array, Array]:
        def step(_: int, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            here, travel, effort = state
            field = problem(here)
            # Half way back to `x` is the way out of a place where F is undefined.
            moved = jnp.where(jnp.isfinite(field).all(), here - step_size * field, (here + x) / 2)
            effort += jnp.nan_to_num(norm(space.tangent(field)))
            return space.project(moved), travel + (here - x), effort

        end, travel, effort = lax.fori_loop(0, _STEPS, step, (x, 0 * x, jnp.zeros(())))
        return space.project(x + travel / _STEPS), norm(end - x) <= 0.02 * step_size * effort

    first = 0.1 * (1 + norm(x)) / problem.strength
    x, settled = lax.scan(play_round, x, first * _SHRINK ** jnp.arange(_ROUNDS))
    return x, jnp.array(_ROUNDS * _STEPS), settled[-1]
