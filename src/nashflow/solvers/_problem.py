"""A game as the methods see it: in useful units, with a test of when it is solved."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game

norm = jnp.linalg.norm


class Problem(Game):
    """`game` with its map multiplied by `gain` >= 1, so that a faint map is not solved trivially.

    Attributes:
        strength: The size of the multiplied map on the set's own directions; at least 1.
        tol: The residual to reach.
        ceiling: The largest residual accepted when rounding errors keep it above `tol`.
    """

    game: Game
    gain: Array
    strength: Array
    tol: Array
    ceiling: Array

    @property
    def space(self) -> AbstractSet:  # type: ignore[override]
        return self.game.space

    def __call__(self, x: Array) -> Array:
        return self.gain * self.game(x)


class Iterate(NamedTuple):
    """The best point so far. `solved` says that its residual was checked and is small enough."""

    x: Array
    residual: Array
    solved: Array
    iterations: Array


@jax.jit
def pose(
    game: Game, start: Array | None, tol: Any, lenient: Any
) -> tuple[tuple[Any, ...], Iterate]:
    """The numbers that make `game` a `Problem`, and the first iterate.

    If `lenient`, rounding errors excuse a residual of up to `tol` relative to the map's size.
    """
    space = game.space
    centre = space.default_point()
    nearby = space.project(centre + 0.1 * (1 + jnp.abs(centre)) * ripple(game.size))
    size = jnp.maximum(*(_finite(norm(space.tangent(game(x)))) for x in (centre, nearby)))
    gain = jnp.where((size > 0) & (size < 1), 1 / size, 1.0)
    strength = jnp.maximum(size, 1.0)
    units = gain, strength, tol * jnp.ones(()), tol * gain * jnp.where(lenient, strength, 1.0)
    x = centre if start is None else start
    return units, Iterate(x, jnp.full((), jnp.inf, x.dtype), jnp.array(False), jnp.zeros((), int))


@jax.jit
def keep_better(problem: Problem, best: Iterate, x: Array, iterations: Array) -> Iterate:
    """Check a method's answer `x`, and keep it unless `best` is better."""
    field = problem(x)
    step = problem.space.natural_map(x, field)
    residual, noise = norm(step), _rounding(problem, x, field)
    lost = (noise > 1e-3 * problem.strength) & (norm(x) > 1e8)
    residual = jnp.where(jnp.isfinite(residual) & ~lost, residual, jnp.inf)
    solved = residual <= jnp.maximum(problem.tol, jnp.minimum(noise, problem.ceiling))
    if not problem.space.bounded:
        solved &= ~((residual > noise) & _recedes(problem, x, step))
    better = jnp.where(solved == best.solved, residual <= best.residual, solved)
    kept = choose(better, (x, residual, solved), best[:3])
    return Iterate(*kept, best.iterations + iterations)  # type: ignore[call-arg]


def choose(condition: Array, new: Any, old: Any) -> Any:
    """`new` if `condition` holds, else `old`, for whole pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)


def ripple(size: int) -> Array:
    """A fixed vector in [-1, 1] with no structure that a game is likely to share."""
    return 2 * (jnp.arange(1.0, size + 1) ** 2 * 0.6180339887498949 % 1) - 1


def _finite(value: Array) -> Array:
    return jnp.where(jnp.isfinite(value), value, 0.0)


def _rounding(problem: Problem, x: Array, field: Array) -> Array:
    """How far rounding errors can move the residual, judged by disturbing the last bits of x."""
    unit = 16 * jnp.finfo(x.dtype).eps
    moved = problem(x * (1 + unit * jnp.sign(ripple(x.size))))
    return _finite(norm(moved - field)) + unit * norm(field) * problem.space.bounded


def _recedes(problem: Problem, x: Array, step: Array) -> Array:
    """Whether the residual is small only because F fades towards infinity, as -1/x does.

    Twice as far out, such a map still pushes outwards, but more weakly.
    """
    space = problem.space
    offset = x - space.default_point()
    endless = jnp.isinf(space.minimize_linear(step))
    leaving = endless & (step * offset < 0) & (jnp.abs(step) >= 0.1 * jnp.abs(step).max())
    farther = problem(x + jnp.where(leaving, offset, 0.0))
    fading = (farther * step > 0) & (jnp.abs(farther) < 0.9 * jnp.abs(step))
    return jnp.any(leaving & fading)
