"""Semismooth Newton steps on the natural map, with a line search."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem, choose, norm

from ._linear import dense_solver

_MAX_STEPS = 50
_MAX_BACKTRACKS = 12


class _State(NamedTuple):
    x: Array
    residual: Array
    going: Array
    steps: Array


@compiled
def newton(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Newton's method with dense Jacobians. It goes past the tolerance, down to rounding."""

    def direction(equation: Callable[[Array], Array], x: Array) -> Array:
        return dense_solver(jax.jacfwd(equation)(x))(-equation(x))

    return _iterate(problem, x, direction, goal=1e-6 * problem.tol)


@compiled
def newton_krylov(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Newton's method with GMRES, which needs only derivatives along single directions."""

    def direction(equation: Callable[[Array], Array], x: Array) -> Array:
        value, linear = jax.linearize(equation, x)
        step, _ = jax.scipy.sparse.linalg.gmres(
            linear, -value, tol=1e-4, restart=30, maxiter=8, solve_method="incremental"
        )
        return step

    return _iterate(problem, x, direction, goal=problem.tol)


def _iterate(
    problem: Problem, x: Array, direction: Callable[..., Array], goal: Array
) -> tuple[Array, Array]:
    def equation(x: Array) -> Array:
        return problem.step(x, problem(x))

    def step(state: _State) -> _State:
        x, residual = _backtrack(problem, state, direction(equation, state.x))
        improved = residual < state.residual
        # Within the tolerance, anything slower than halving is rounding noise.
        brisk = (residual > problem.tol) | (residual < 0.5 * state.residual)
        going = improved & brisk & (residual > goal) & (state.steps < _MAX_STEPS)
        x, residual = choose(improved, (x, residual), (state.x, state.residual))
        return _State(x, residual, going, state.steps + 1)

    residual = problem.residual(x)
    last = lax.while_loop(lambda s: s.going, step, _State(x, residual, residual > 0, jnp.array(0)))
    return last.x, last.steps


def _backtrack(problem: Problem, state: _State, direction: Array) -> tuple[Array, Array]:
    """The first of ever shorter projected steps that lowers the residual enough."""

    def attempt(trial: tuple[Array, ...]) -> tuple[Array, ...]:
        length = 0.4 ** trial[2]
        x = problem.space.project(state.x + length * direction)
        residual = norm(problem.step(x, problem(x)))
        enough = (residual <= (1 - 1e-2 * length) * state.residual) | (state.residual < problem.tol)
        return x, residual, trial[2] + 1, enough | (trial[2] >= _MAX_BACKTRACKS)

    first: tuple[Array, ...] = state.x, state.residual, jnp.array(0), jnp.array(False)
    x, residual, *_ = lax.while_loop(lambda trial: ~trial[3], attempt, first)
    return x, residual
