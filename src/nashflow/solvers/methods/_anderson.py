"""Projected steps with Anderson acceleration: one evaluation of F each, and no Jacobian.

The iteration is z -> x - step * F(x) with x = project(z), so F is only evaluated inside the set.
Once the active constraints settle it behaves like GMRES.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Box
from nashflow.core._compile import compiled
from nashflow.core.forms import AffineGame
from nashflow.solvers._problem import Problem, choose, norm, ripple

_MAX_STEPS = 1000


class _State(NamedTuple):
    z: Array
    images: Array  # The last few results of the plain iteration, in a ring
    moves: Array  # The same, less the points that they came from
    gram: Array
    best: Array
    residual: Array
    record: Array  # The shortest move when progress was last noted
    idle: Array
    steps: Array


@compiled
def anderson(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Iterate until the tolerance is met or progress stops."""
    space, field = problem.space, problem(x)
    step_size = _step_size(problem, x, field)
    memory = 5 if x.size <= 256 else 8  # More speeds the end, but is slower to forget the start
    patience = min(
        30 + x.size // 100, 200
    )  # The larger the game, the dearer the methods that follow

    def step(state: _State) -> _State:
        x = space.project(state.z)
        field, slot = problem(x), state.steps % memory
        image = x - step_size * field
        move, residual = (image - state.z) * lax.rsqrt(step_size), norm(problem.step(x, field))
        images, moves = state.images.at[slot].set(image), state.moves.at[slot].set(move)
        products = moves @ move
        gram = state.gram.at[slot].set(products).at[:, slot].set(products)
        z = _weights(gram, jnp.arange(memory) <= state.steps) @ images
        best, least = choose(residual < state.residual, (x, residual), (state.best, state.residual))
        progress = products[slot] < 0.9 * state.record
        record, idle = choose(progress, (products[slot], 0), (state.record, state.idle + 1))
        return _State(z, images, moves, gram, best, least, record, idle, state.steps + 1)

    def going(state: _State) -> Array:
        return (state.residual > problem.tol) & (state.idle < patience) & (state.steps < _MAX_STEPS)

    ring, gram = jnp.zeros((memory, x.size)), jnp.zeros((memory, memory))
    residual, zero = norm(problem.step(x, field)), jnp.array(0)
    first = _State(
        x - step_size * field, ring, ring, gram, x, residual, jnp.inf + residual, zero, zero
    )
    last = lax.while_loop(going, step, first)
    return last.best, last.steps


def _weights(gram: Array, filled: Array) -> Array:
    """The weights, summing to 1, that make the shortest combination of the moves."""
    lengths = jnp.where(filled, jnp.sqrt(jnp.diag(gram)), 1.0)
    cosines = gram / jnp.outer(lengths, lengths) + jnp.diag(jnp.where(filled, 1e-12, 1.0))
    weights = jnp.linalg.solve(cosines, filled / lengths) / lengths
    return weights / weights.sum()


def _step_size(problem: Problem, x: Array, field: Array) -> Array:
    """Between the inverses of F's typical slope and of its steepest, from two power iterations."""
    metric, direction, slopes = _metric(problem), ripple(x.size), jnp.ones(())
    for _ in range(2):
        moved = problem.space.project(x + 1e-4 * (1 + norm(x)) * direction / norm(direction))
        direction = problem.space.tangent(metric * (problem(moved) - field))
        slope = norm(direction) / norm(moved - x)
        slopes *= jnp.where(slope > 0, slope, 1.0)
    return 0.7 * metric / jnp.sqrt(slopes)


def _metric(problem: Problem) -> Any:
    """For a sparse affine map on a box, Ruiz's scaling, which evens out the rows' lengths."""
    game = problem.game
    if not (isinstance(game, AffineGame) and game.is_sparse and isinstance(game.space, Box)):
        return 1.0
    squares = game.matrix.squared()

    def balance(_: int, metric: Array) -> Array:
        lengths = jnp.sqrt(metric * (squares @ metric))
        return metric / jnp.where(lengths > 0, lengths, 1.0)

    return lax.fori_loop(0, 8, balance, jnp.ones(game.size))
