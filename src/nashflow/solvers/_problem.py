"""A game as the methods and the referee see it: in units that nothing tiny can hide in."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Game
from nashflow.core._affine import is_affine
from nashflow.core._arrays import in_numpy, is_traced, namespace, segment_sum
from nashflow.core._compile import compiled
from nashflow.core._degree import degree
from nashflow.core._function import blank
from nashflow.core._game import NumPyGame
from nashflow.core._kinks import kinks

from ._constraints import own_game, rows_of
from ._relax import is_polyhedron

TINY = 32  # Up to this size, Newton's method is the cheapest way in
SMALL = 256  # Up to this size, a dense Jacobian costs next to nothing
DENSE = 3000  # Up to this size, a dense Jacobian is affordable

_FAINT = 1e-2  # A factor of the set on which F is weaker than this is weighted up to it


class Units(eqx.Module):
    """The scales of a game, taken around its set's default point, and what its trace shows.

    Attributes:
        centre: The default point.
        gain: What F is multiplied by, so that a faint map is not solved trivially; at least 1.
        strength: The size of the multiplied map on the set's own directions; at least 1.
        weight: The same as `gain`, on top of it, for each factor of the set. One per coordinate.
        length: For each coordinate, the width of its factor of the set, if that is under 1.
        tol: The residual to reach, in these units.
        ceiling: The largest residual of the multiplied map that rounding errors may excuse.
        affine: Whether F is known to be affine.
        kinked: Whether a cost may have a kink or a jump.
        quadratic: Whether it is small, and each cost is a smooth quadratic in its own strategy.
    """

    centre: Array
    gain: Array
    strength: Array
    weight: Array
    length: Array
    tol: Array
    ceiling: Array
    affine: bool = eqx.field(static=True)
    kinked: bool = eqx.field(static=True)
    quadratic: bool = eqx.field(static=True)


class Problem(Game):
    """`game`, with or without multipliers, and its map multiplied by `units.gain`.

    Attributes:
        searched: Whether a small residual leaves open that a player gains by deviating.
        is_numpy: Whether all its arrays are NumPy's, so that judging it compiles nothing.
    """

    game: Game
    units: Units
    searched: bool = eqx.field(static=True)
    is_numpy: bool = eqx.field(static=True, default=False)

    @property
    def space(self) -> AbstractSet:
        return self.game.space

    @property
    def tol(self) -> Array:
        return self.units.tol

    def __call__(self, x: Array) -> Array:
        return self.units.gain * self.game(x)

    def step(self, x: Array, field: Array) -> Array:
        """The natural map in these units, where the map is `field`. It is zero at equilibria."""
        length = self.units.length
        return self.space.natural_map(x, length * self.units.weight * field) / length

    def residual(self, x: Array) -> Array:
        return norm(self.step(x, self(x)))


def check_game(game: Any) -> None:
    """Raise unless `game` is one."""
    if not isinstance(game, Game):
        raise InputError(
            f"`game` is a {type(game).__name__}. Build one with `nf.Game` or `nf.games`."
        )


def checked_tolerance(tol: Any) -> Any:
    """A user's tolerance, or the default of the precision in use."""
    precision = np.finfo(jnp.result_type(float))
    if tol is None:
        return 1e-8 if precision.bits == 64 else 1e-4
    if is_traced(tol):
        return tol
    if not isinstance(tol, int | float | np.number | Array) or not precision.eps <= tol < np.inf:
        raise InputError(
            f"`tol` is {tol!r}. Give a number of at least {precision.eps:.1e}, the precision of "
            f"{precision.dtype} arithmetic."
        )
    return float(tol)


def is_explicit(game: Game) -> bool:
    """Whether the game, its set and its constraints are all affine and run in NumPy."""
    own, rows = own_game(game), rows_of(game)
    library = isinstance(own, NumPyGame) and own.runs_in_numpy
    return library and is_polyhedron(game.space) and not (rows and rows.curved)


def pose(game: Game, tol: Any, lenient: Any) -> Problem:
    """`game` as a problem. If `lenient`, rounding may excuse `tol` relative to the size of F."""
    return Problem(game, _compiled_units(game, tol, lenient), _is_searched(own_game(game)))


def pose_in_numpy(game: Game, tol: float, lenient: bool) -> Problem:
    """The same without compiling, for a game that `is_explicit`."""
    game = in_numpy(game)
    units = _units(game, tol, lenient, affine=True)
    return Problem(game, units, _is_searched(own_game(game)), is_numpy=True)


def _is_searched(game: Game) -> bool:
    return game.has_costs and not game.smooth_convex


@compiled
def _compiled_units(game: Game, tol: Any, lenient: Any) -> Units:
    own, x = own_game(game), blank(own_game(game).size)
    searched = _is_searched(own)
    kinked = searched and bool(kinks(lambda y: own.deviation_costs(y, y), x))
    quadratic = searched and not kinked and own.size <= SMALL and _is_quadratic(own)
    return _units(game, tol, lenient, is_affine(own), kinked, quadratic)


def _is_quadratic(game: Game) -> bool:
    others = jnp.zeros(game.size)
    return degree(lambda y: game.deviation_costs(y, others), blank(game.size)) <= 2


def _units(
    game: Game, tol: Any, lenient: Any, affine: bool, kinked: bool = False, quadratic: bool = False
) -> Units:
    space, n = game.space, own_game(game).size
    centre = space.default_point()
    xp = namespace(game, centre)
    direction = ripple(game.size, xp=xp)
    nearby = space.project(centre + 0.1 * (1 + abs(centre)) * direction)
    # With their multipliers at zero, constraints add nothing to the size of F.
    fields = each(game, xp.stack([centre, nearby]) * (xp.arange(game.size) < n)[None])
    sizes = xp.maximum(*(finite(by_factor(space, space.tangent(field))) for field in fields))
    size = xp.maximum(*(norm(finite(space.tangent(field))) for field in fields))
    gain = 1 / xp.where((size > 0) & (size < 1), size, 1.0)
    # Far enough below the others, a factor's F or a constraint is more likely rounding than faint.
    others = xp.where(xp.arange(game.size) < n, norm(sizes[:n]), norm(sizes[n:]))
    faint = (sizes * gain < _FAINT) & (sizes > 1e-14 * others)
    weight = _FAINT / xp.where(faint, sizes * gain, _FAINT)
    length = _widths(space, centre, direction)
    if n < game.size:
        slopes = abs(fields[1, n:] - fields[0, n:]) / (norm((nearby - centre)[:n]) + 1e-300)
        prices = norm(sizes[:n]) / xp.where(slopes > 0, slopes, np.inf)
        length = xp.concatenate([length[:n], xp.where((prices > 0) & (prices < 1), prices, 1.0)])
    strength = xp.maximum(size, 1.0)
    ceiling = tol * gain * xp.where(lenient, strength, 1.0)
    tol = tol * xp.ones(())
    return Units(centre, gain, strength, weight, length, tol, ceiling, affine, kinked, quadratic)


def _widths(space: AbstractSet, centre: Array, direction: Array) -> Array:
    """A chord of each factor, unless it is over 1 or too short for rounding to resolve."""
    xp = namespace(space, centre)
    chord = by_factor(space, space.minimize_linear(direction) - space.minimize_linear(-direction))
    width = xp.maximum(chord, 1e-6 * by_factor(space, centre))
    return xp.where((chord > 0) & (width < 1), width, 1.0)


def by_factor(space: AbstractSet, v: Array) -> Array:
    """For each coordinate, the norm of `v` over its factor of the set."""
    if isinstance(space, Box):
        return abs(v)
    factor = space.factor_of
    return segment_sum(v * v, factor, space.n_factors)[factor] ** 0.5


def each(function: Callable[[Array], Any], points: Array) -> Any:
    """`function` of each row, stacked. Under a trace it is compiled only once."""
    if isinstance(points, np.ndarray):
        return np.stack([function(point) for point in points])
    return jax.lax.map(function, points)


def norm(v: Array) -> Array:
    """The Euclidean norm, in NumPy or in JAX."""
    return namespace(v).linalg.norm(v)


def finite(v: Array) -> Array:
    """`v` with zeros where it is NaN or infinite."""
    xp = namespace(v)
    return xp.where(xp.isfinite(v), v, 0.0)


def choose(condition: Array, new: Any, old: Any) -> Any:
    """`new` if `condition` holds, else `old`, for whole pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), new, old)


def ripple(size: int, index: Any = 0, xp: Any = jnp) -> Array:
    """The `index`-th of a sequence of vectors that fill [-1, 1] evenly, with no visible structure.

    It stands in for random numbers, whose generator takes longer to compile than a whole method.
    """
    place = xp.arange(1.0, size + 1)
    turns = place**2 * 0.6180339887498949 + index * xp.sqrt(place + 0.91)
    return 2 * (turns - xp.floor(turns)) - 1


def scattered(space: AbstractSet, index: Any, reach: Any) -> Array:
    """The `index`-th of a sequence of points across the set, up to `reach` where it is open."""
    centre, direction = space.default_point(), ripple(space.size, index + 1)
    edge = space.minimize_linear(direction) - centre
    edge = jnp.where(jnp.isfinite(edge), edge, -reach * jnp.sign(direction))
    return space.project(centre + 1.1 * jnp.abs(direction) * edge)
