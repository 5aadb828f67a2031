"""Equilibria at a kink, where F jumps and no residual vanishes."""

import jax.numpy as jnp
from jax import Array, lax

from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem, norm

_ROUNDS = 80
_STEPS = 256
_SHRINK = 0.7


@compiled
def settle_on_kink(problem: Problem, x: Array) -> tuple[Array, Array, Array]:
    """Projected descent in rounds of ever smaller steps, each starting at the last one's average.

    The iterates chatter across a kink, so F averaged over a round is F smoothed over the width of
    a step. Returns the point, the steps taken, and whether that smoothed map is nearly at rest.
    """
    space = problem.space

    def play_round(x: Array, step_size: Array) -> tuple[Array, Array]:
        first = problem(x)

        def step(_: int, state: tuple[Array, ...]) -> tuple[Array, ...]:
            here, travel, total, jump = state
            field = problem(here)
            # Half way back to `x` is the way out of a place where F is undefined.
            moved = jnp.where(jnp.isfinite(field).all(), here - step_size * field, (here + x) / 2)
            jump = jnp.maximum(jump, norm(field - first))
            return space.project(moved), travel + (here - x), total + field, jump

        _, travel, total, jump = lax.fori_loop(0, _STEPS, step, (x, 0 * x, 0 * x, jnp.zeros(())))
        # In units where the jump is a short move, the mean of F must move far less.
        short = 1e-8 * (1 + norm(x))
        at_rest = norm(space.natural_map(x, short / jump * total / _STEPS)) < 0.02 * short
        return space.project(x + travel / _STEPS), at_rest & (jump > 0)

    longest = 0.1 * (1 + norm(x)) / problem.strength
    x, at_rest = lax.scan(play_round, x, longest * _SHRINK ** jnp.arange(_ROUNDS))
    # The last steps may be too short to cross the kink in floating point.
    return x, jnp.array(_ROUNDS * _STEPS), at_rest[-_ROUNDS // 4 :].any()
