"""Korpelevich's extragradient method, with a line search and restarts from the average.

It converges for every continuous monotone map that has an equilibrium, on any set.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem, choose, norm

_CHECK_EVERY = 25


class _State(NamedTuple):
    x: Array
    step_size: Array
    total: Array  # The midpoints since the last restart, weighted by step size
    weight: Array


class _Epoch(NamedTuple):
    state: _State
    at_restart: Array
    best: Array
    residual: Array
    steps: Array


@compiled
def extragradient(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Iterate until the tolerance is met or the steps run out."""
    max_steps = max(1000, min(10_000, 2_000_000 // x.size))  # So that a large game fails soon

    def advance(epoch: _Epoch) -> _Epoch:
        state = lax.fori_loop(0, _CHECK_EVERY, lambda _, state: _step(problem, state), epoch.state)
        points = jnp.stack([state.x, problem.space.project(state.total / state.weight)])
        residuals = jnp.nan_to_num(lax.map(problem.residual, points), nan=jnp.inf)
        x, residual = points[residuals.argmin()], residuals.min()
        fresh = _State(x, state.step_size, 0 * x, 0 * state.weight), residual
        state, at_restart = choose(
            residual < epoch.at_restart / 3, fresh, (state, epoch.at_restart)
        )
        best, least = choose(residual < epoch.residual, (x, residual), (epoch.best, epoch.residual))
        return _Epoch(state, at_restart, best, least, epoch.steps + _CHECK_EVERY)

    def going(epoch: _Epoch) -> Array:
        alive = (epoch.state.step_size > 1e-100) & (norm(epoch.state.x) < 1e30)
        return alive & (epoch.residual > problem.tol) & (epoch.steps < max_steps)

    residual, state = problem.residual(x), _State(x, jnp.ones(()), 0 * x, jnp.zeros(()))
    last = lax.while_loop(going, advance, _Epoch(state, residual, x, residual, jnp.array(0)))
    return last.best, last.steps


def _step(problem: Problem, state: _State) -> _State:
    """One step if it is short against F's slope along it; either way, a better step size."""
    x, step_size, total, weight = state
    field = problem(x)
    midpoint = problem.space.project(x - step_size * field)
    ahead = problem(midpoint)
    change = norm(problem.space.tangent(ahead - field))
    limit = jnp.where(change == 0, jnp.inf, norm(midpoint - x) / change)
    resized = jnp.where(jnp.isnan(limit), step_size / 4, jnp.minimum(1.2 * step_size, 0.7 * limit))
    moved = problem.space.project(x - step_size * ahead)
    taken = _State(moved, resized, total + step_size * midpoint, weight + step_size)
    return choose(step_size <= 0.95 * limit, taken, state._replace(step_size=resized))
