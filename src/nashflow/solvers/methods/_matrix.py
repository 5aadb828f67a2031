"""Zero-sum matrix games, as linear programs with Cholesky steps."""

import math
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import AbstractSet, Game, Orthant, Simplex
from nashflow.core._compile import compiled
from nashflow.learners import RegretMatching
from nashflow.solvers._problem import Problem

from ._interior import follow_path

_SCOUTING_ROUNDS = 150


class _Program(Game):
    """The optimality conditions of max sum(u), B' u <= 1, u >= 0 and its dual, for B > 0."""

    matrix: Array
    space: AbstractSet

    def __call__(self, z: Array) -> Array:
        u, w = jnp.split(z, self.matrix.shape[:1])
        return jnp.concatenate([self.matrix @ w - 1, 1 - u @ self.matrix])

    def solver(self, _: Array, barrier: Array) -> Callable[[Array], Array]:
        """Eliminating u leaves a positive definite system in w."""
        matrix, cut = self.matrix, self.matrix.shape[:1]
        of_u, of_w = jnp.split(barrier, cut)
        normal = (matrix.T / of_u[None]) @ matrix + jnp.diag(of_w)
        factor = lax.linalg.cholesky(normal, symmetrize_input=False)

        def solve(right: Array) -> Array:
            for_u, for_w = jnp.split(right, cut)
            dw = jax.scipy.linalg.cho_solve((factor, True), for_w + (for_u / of_u) @ matrix)
            return jnp.concatenate([(for_u - matrix @ dw) / of_u, dw])

        return solve


@compiled
def matrix_game(problem: Problem, _: Array) -> tuple[Array, Array]:
    """Solve the whole matrix."""
    x, y, steps = _solve(_matrix(problem), problem.tol)
    return jnp.concatenate([x, y]), steps


@compiled
def pruned_matrix_game(problem: Problem, _: Array) -> tuple[Array, Array]:
    """Solve only the rows and columns that a short run of regret matching finds promising.

    An equilibrium needs no more actions than the shorter side has, and in a square matrix without
    structure it uses about half of them. Where the guess is wrong, the driver's check fails.
    """
    matrix = _matrix(problem)
    short, long = sorted(matrix.shape)
    keep = math.ceil(short * long / (short + long) + 3 * math.sqrt(short))
    x, y = _scout(matrix)
    rows, columns = jnp.argsort(matrix @ y)[:keep], jnp.argsort(-x @ matrix)[:keep]
    u, w, steps = _solve(matrix[rows][:, columns], problem.tol)
    answer = jnp.concatenate([(0 * x).at[rows].set(u), (0 * y).at[columns].set(w)])
    return answer, steps + _SCOUTING_ROUNDS


def _matrix(problem: Problem) -> Array:
    return problem.units.gain * cast(Array, problem.game.zero_sum_matrix)


def _scout(matrix: Array) -> tuple[Array, Array]:
    """Average strategies under alternating play, with later rounds weighted quadratically."""
    learner, (rows, columns) = RegretMatching(), map(Simplex, matrix.shape)

    def play(t: Array, state: tuple[Any, ...]) -> tuple[Any, ...]:
        first, second, x, y = state
        first = learner.update(rows, first, matrix @ second.x, t)
        second = learner.update(columns, second, -first.x @ matrix, t)
        return first, second, x + t**2 * first.x, y + t**2 * second.x

    states = [learner.init(space, space.default_point()) for space in (rows, columns)]
    start = (*states, *(state.x for state in states))
    *_, x, y = lax.fori_loop(1, _SCOUTING_ROUNDS + 1, play, start)
    return x, y


def _solve(matrix: Array, tol: Array) -> tuple[Array, Array, Array]:
    m, n = matrix.shape
    if m < n:  # The system to factor has one row for each column
        y, x, steps = _solve(-matrix.T, tol)
        return x, y, steps
    spread = jnp.ptp(matrix)
    positive = (1 + (matrix - matrix.min()) / jnp.where(spread > 0, spread, 1.0)) / m
    program = _Program(positive, Orthant(m + n))

    def read(z: Array) -> tuple[Array, Array]:
        """Mixed strategies, and a bound on their residual that is cheaper than a projection."""
        x, y = (part / part.sum() for part in jnp.split(jnp.maximum(z, 0), [m]))
        losses, gains = matrix @ y, x @ matrix
        regrets = jnp.concatenate([losses - x @ losses, x @ losses - gains])
        both = jnp.concatenate([x, y])
        return both, 2 * jnp.linalg.norm(jnp.minimum(both, regrets))

    z, steps = follow_path(program, program.solver, jnp.ones(m + n), read, 50 * tol)
    return z[:m], z[m:], steps
