"""A primal-dual interior-point method, with Mehrotra's predictor and corrector.

Its number of steps hardly depends on scaling, conditioning or degeneracy. It solves, on a box,

    F(z) = dual[0] - dual[1],    slack = (z - lower, upper - z),    slack * dual -> 0.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Box, Game
from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem, choose, norm
from nashflow.solvers._relax import relax

from ._linear import dense_solver, sparse_solver

_MAX_STEPS = 200
_MAX_BACKTRACKS = 20
_FIXED = 1e36  # The barrier that holds a coordinate whose bounds coincide


class _Point(NamedTuple):
    """Slacks are kept apart from z, in which they would be lost to rounding near a bound."""

    z: Array
    slack: Array
    dual: Array

    def moved(self, direction: _Point, length: Array) -> _Point:
        return jax.tree.map(lambda here, change: here + length * change, self, direction)


class _State(NamedTuple):
    point: _Point
    best: Array
    residual: Array
    idle: Array
    steps: Array


class _Path:
    """The central path of a game on a box. Absent bounds have slack 1 and dual 0 throughout."""

    def __init__(self, game: Game, solver: Callable[..., Any]) -> None:
        self.game, self.solver = game, solver
        self.box = cast(Box, game.space)
        self.free = self.box.lower < self.box.upper
        self.bound = jnp.isfinite(jnp.stack([self.box.lower, self.box.upper])) & self.free[None]

    def start(self, z: Array) -> _Point:
        z = 0.9 * z + 0.1 * self.box.default_point()
        slack = jnp.where(self.bound, jnp.stack([z - self.box.lower, self.box.upper - z]), 1.0)
        level = jnp.max(jnp.abs(self.game(z)) * slack.max(axis=0), where=self.free, initial=1e-30)
        return _Point(z, slack, jnp.where(self.bound, level / slack, 0.0))

    def level(self, point: _Point) -> Array:
        """The mean of slack * dual."""
        return jnp.sum(point.slack * point.dual) / jnp.maximum(self.bound.sum(), 1)

    def imbalance(self, point: _Point) -> Array:
        field = self.game(self.box.project(point.z))
        return jnp.where(self.free, field - point.dual[0] + point.dual[1], 0.0)

    def step(self, point: _Point, allowance: Array) -> _Point:
        """The next point. The imbalance may grow up to `allowance` times the level."""
        z, slack, dual = point
        barrier = jnp.where(self.free, jnp.sum(dual / slack, axis=0), _FIXED)
        solve, imbalance = self.solver(self.box.project(z), barrier), self.imbalance(point)

        def towards(products: Array) -> _Point:
            pull = jnp.where(self.bound, products / slack - dual, 0.0)
            dz = jnp.where(self.free, solve(pull[0] - pull[1] - imbalance), 0.0)
            dslack = jnp.where(self.bound, jnp.stack([dz, -dz]), 0.0)
            return _Point(dz, dslack, pull - dual * dslack / slack)

        level, guess = self.level(point), towards(jnp.zeros_like(slack))
        reach = jnp.minimum(_room(point, guess), 1.0)
        ratio = self.level(point.moved(guess, reach)) / jnp.where(level > 0, level, 1.0)
        target = jnp.clip(ratio**3, 1e-4, 0.9) * level
        # The correction assumes a full predicted step, and misleads when that is far from allowed.
        direction = towards(target - jnp.where(reach > 0.1, 1, reach) * guess.slack * guess.dual)
        return self._backtrack(point, direction, norm(imbalance), allowance)

    def _backtrack(
        self, point: _Point, direction: _Point, imbalance: Array, allowance: Array
    ) -> _Point:
        """Shorten the step until the imbalance falls, or stays in proportion to the level."""

        def refused(trial: tuple[Array, Array]) -> Array:
            length, count = trial
            new = point.moved(direction, length)
            limit = jnp.maximum((1 - 0.01 * length) * imbalance, allowance * self.level(new))
            return ~(norm(self.imbalance(new)) <= limit) & (count < _MAX_BACKTRACKS)

        longest = jnp.minimum(0.99 * _room(point, direction), 1.0)
        length, count = lax.while_loop(
            refused, lambda t: (t[0] / 2, t[1] + 1), (longest, jnp.array(0))
        )
        # An imbalance that no step lowers is rounding noise, or a hill to be climbed over.
        length = jnp.where(count < _MAX_BACKTRACKS, length, 0.9 * longest)
        return point.moved(direction, length)


@compiled
def interior_point(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The method with dense Jacobians, on any set of the library."""
    game = relax(problem)

    def solver(z: Array, barrier: Array) -> Callable[[Array], Array]:
        free = barrier != _FIXED
        jacobian = jnp.where(free[:, None] & free[None], jax.jacfwd(game)(z), 0.0)
        return dense_solver(jacobian + jnp.diag(barrier))

    z = game.space.default_point().at[: x.size].set(x)
    return follow_path(game, solver, z, partial(_read, problem), _weight(problem) * problem.tol)


@compiled
def sparse_interior_point(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The method with sparse factorisations, for an affine map on a polyhedron."""
    game = relax(problem.game)

    def solver(_: Array, barrier: Array) -> Callable[[Array], Array]:
        return sparse_solver(problem.game, barrier)

    z = game.space.default_point().at[: x.size].set(x)
    return follow_path(game, solver, z, partial(_read, problem), _weight(problem) * problem.tol)


def _read(problem: Problem, z: Array) -> tuple[Array, Array]:
    x = problem.space.project(z[: problem.size])
    return x, norm(problem.step(x, _weight(problem) * problem(x)))


def _weight(problem: Problem) -> Array:
    """Weakens a huge map, whose rounding errors would hide which point is the best."""
    return jnp.minimum(1.0, 1e6 / problem.units.strength)


def follow_path(
    game: Game,
    solver: Callable[[Array, Array], Callable[[Array], Array]],
    z: Array,
    read: Callable[[Array], tuple[Array, Array]],
    tol: Array,
) -> tuple[Array, Array]:
    """The best answer along the central path of a game on a box, and the number of steps.

    Args:
        solver: Given a point and a diagonal, inverts the Jacobian there plus that diagonal.
        read: The answer that a point of the path stands for, and its residual.
    """
    path = _Path(game, solver)
    first = path.start(z)
    level = path.level(first)
    allowance = 10 * jnp.maximum(norm(path.imbalance(first)), norm(first.dual))
    allowance = jnp.where(level > 0, allowance / level, 0.0)

    def step(state: _State) -> _State:
        point = path.step(state.point, allowance)
        x, residual = read(point.z)
        best, least = choose(residual < state.residual, (x, residual), (state.best, state.residual))
        idle = jnp.where(residual < 0.9 * state.residual, 0, state.idle + 1)
        return _State(point, best, least, idle, state.steps + 1)

    def going(state: _State) -> Array:
        spent = (state.residual <= tol) | (path.level(state.point) < 1e-24 * level)
        hopeful = (state.idle < jnp.where(spent, 4, 60)) & (norm(state.point.z) < 1e30)
        return hopeful & (state.residual > 1e-2 * tol) & (state.steps < _MAX_STEPS)

    zero, infinity = jnp.array(0), jnp.full((), jnp.inf, z.dtype)
    last = lax.while_loop(going, step, _State(first, read(z)[0], infinity, zero, zero))
    return last.best, last.steps


def _room(point: _Point, direction: _Point) -> Array:
    """The longest step that keeps slacks and duals nonnegative."""
    here, change = jnp.stack(point[1:]), jnp.stack(direction[1:])
    return jnp.min(jnp.where(change < 0, -here / change, jnp.inf))
