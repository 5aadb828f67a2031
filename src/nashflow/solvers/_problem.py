"""A game as the methods see it: in useful units, with a test of when it is solved."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game
from nashflow.core._compile import compiled

norm = jnp.linalg.norm

FARTHEST = 1e8  # Beyond this, a small residual may be an accident of rounding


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
    def space(self) -> AbstractSet:
        return self.game.space

    def __call__(self, x: Array) -> Array:
        return self.gain * self.game(x)


class Iterate(NamedTuple):
    """The best point so far. `solved` says that its residual was checked and is small enough."""

    x: Array
    residual: Array
    solved: Array
    iterations: Array


@compiled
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


@compiled
def keep_better(problem: Problem, best: Iterate, x: Array, iterations: Array) -> Iterate:
    """Check a method's answer `x`, and keep it unless `best` is better."""
    field = problem(x)
    step = problem.space.natural_map(x, field)
    residual, noise = norm(step), rounding(problem, x, field)
    lost = (noise > 1e-3 * problem.strength) & (norm(x) > FARTHEST)
    residual = jnp.where(jnp.isfinite(residual) & ~lost, residual, jnp.inf)
    # The set caps the residual, so against a huge map's noise it is judged on a weakened map.
    weak = jnp.minimum(1.0, 1e-10 * (1 + norm(x)) / noise)
    drowned = norm(problem.space.natural_map(x, weak * field)) <= weak * noise
    solved = (residual <= problem.tol) | (drowned & (residual <= problem.ceiling))
    if not problem.space.bounded:
        solved &= ~((residual > noise) & _recedes(problem, x, step))
    better = jnp.where(solved == best.solved, residual <= best.residual, solved)
    kept = choose(better, Iterate(x, residual, solved, iterations), best)
    return kept._replace(iterations=best.iterations + iterations)


def choose(condition: Array, new: Any, old: Any) -> Any:
    """`new` if `condition` holds, else `old`, for whole pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)


def ripple(size: int, index: Any = 0) -> Array:
    """The `index`-th of a sequence of vectors that fill [-1, 1] evenly, with no visible structure.

    It stands in for random numbers, whose generator takes longer to compile than a whole method.
    """
    place = jnp.arange(1.0, size + 1)
    return 2 * ((place**2 * 0.6180339887498949 + index * (jnp.sqrt(place + 0.91) % 1)) % 1) - 1


def scattered(space: AbstractSet, index: Any, reach: Any) -> Array:
    """The `index`-th of a sequence of points across the set, up to `reach` where it is open."""
    centre, direction = space.default_point(), ripple(space.size, index + 1)
    edge = space.minimize_linear(direction) - centre
    edge = jnp.where(jnp.isfinite(edge), edge, -reach * jnp.sign(direction))
    return space.project(centre + 1.1 * jnp.abs(direction) * edge)


def _finite(value: Array) -> Array:
    return jnp.where(jnp.isfinite(value), value, 0.0)


def rounding(problem: Problem, x: Array, field: Array) -> Array:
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
