"""The integral of a game's map along a straight line."""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from nashflow._errors import InputError, NotConverged

from ._affine import is_affine
from ._arrays import is_traced, numbers
from ._compile import compiled
from ._game import Game
from ._kinks import kinks
from ._quadrature import Integral, Tolerance, along, noise
from .sets import Box

TOLERANCE = Tolerance()
_WORST_ERROR = max(1e-6, 1e4 * float(jnp.finfo(float).eps))
_DIFFERENCE_STEP = float(jnp.finfo(float).eps) ** (1 / 3)
_FAILED = (
    "The map is undefined, unbounded or too rough between its two points. "
    "Choose points between which it is finite."
)
_NO_DERIVATIVE = (
    "This path integral has no derivative that can be worked out: between its two points or at "
    "one of them, the map or its slope is undefined or unbounded, or the map jumps. Choose other "
    "points, or smooth the map."
)


class _Path(NamedTuple):
    game: Game
    a: Array
    b: Array


def path_integral(game: Game, a: Any, b: Any, *, by_player: bool = False) -> Array:
    """The integral of `<F(x), dx>` along the straight line from `a` to `b`.

    It says how much worse `b` is than `a`, counting for each player only its own move. The result
    is exact for an affine map; otherwise it comes from adaptive quadrature, which finds kinks and
    jumps by itself. It reads F alone, which does not see a jump in a cost; `auto_welfare` does.

    It works under `jit`, `vmap` and `grad`. Across a jump of F, there is a derivative only if F is
    a gradient, and only in `a` and `b`. One that cannot be had is a runtime error of JAX.

    Args:
        by_player: Return each player's term of the sum.

    Raises:
        NotConverged: F is undefined on the line, or the error may exceed 1e-6 of the integral of
            the terms' sizes. Under `jit` or `vmap` it is a runtime error of JAX.
    """
    ends = anywhere(game, a, "a"), anywhere(game, b, "b")
    return trusted(*_judged(game, *ends, by_player))


def path_integral_estimate(
    game: Game, a: Any, b: Any, *, by_player: bool = False, tol: float = 1e-11
) -> Integral:
    """`path_integral` as `value`, with an estimate of its absolute `error`, however large.

    Args:
        tol: The error to aim for, relative to `magnitude`, the integral of the terms' sizes.
    """
    if not is_traced(tol) and not 0 < tol < 1:
        raise InputError(f"`tol` is {tol}. Give a relative error between 0 and 1.")
    ends = anywhere(game, a, "a"), anywhere(game, b, "b")
    return _judged(game, *ends, by_player, Tolerance(tol))[0]


def anywhere(game: Game, x: Any, name: str) -> Any:
    """A checked copy of a point, in the set or not. A plain NumPy one skips the trip to JAX."""
    plain = isinstance(x, np.ndarray) and x.shape == (game.size,)
    return numbers(x, name) if plain else game.point(x, name, feasible=False)


def integral(
    game: Game,
    a: Array,
    b: Array,
    by_player: bool = False,
    tol: Tolerance = TOLERANCE,
    *,
    strict: bool = False,
) -> Integral:
    """`path_integral_estimate` for compiled code. Unless `strict`, its derivative is unchecked."""
    if is_affine(game):
        value, size = _integrand(game, (a + b) / 2, b - a, by_player)
        found = Integral(value, jnp.zeros(()), size)
    else:
        tol = Tolerance(*map(jnp.asarray, tol))
        found = _adaptive(_Path(game, a, b), tol, by_player=by_player, strict=strict)
    return found if by_player else found._replace(value=found.value[0])


def judged(
    game: Game, a: Array, b: Array, by_player: bool = False, tol: Tolerance = TOLERANCE
) -> tuple[Integral, Array]:
    """The `integral`, and whether it is accurate: the arguments of `trusted`."""
    found = integral(game, a, b, by_player, tol, strict=True)
    return found, is_accurate(found, a, b, tol)


_judged = compiled(judged, static_argnums=3)


def is_accurate(found: Integral, a: Array, b: Array, tol: Tolerance = TOLERANCE) -> Array:
    """Whether quadrature from `a` to `b` succeeded, as far as rounding lets it."""
    share = jnp.maximum(_WORST_ERROR, 100 * tol.relative) + 100 * noise(a, b)
    limit = share * found.magnitude + 1e4 * tol.absolute
    return (found.magnitude < jnp.inf) & (found.error <= limit)


def trusted(found: Integral, accurate: Array) -> Array:
    """The value of one integral or of many. Raises unless all are `accurate`."""
    if is_traced(accurate):
        return eqx.error_if(found.value, ~accurate.all(), f"A path integral failed. {_FAILED}")
    if not (good := np.asarray(accurate)).all():
        error = jax.lax.stop_gradient(found.error).ravel()[good.argmin()]
        raise NotConverged(
            f"A path integral failed, with an error of {error:.3g}. {_FAILED}", found
        )
    return found.value


def _integrand(game: Game, x: Array, move: Array, by_player: bool) -> tuple[Array, Array]:
    terms = _terms(game, x, move)
    return _sum(game, terms, by_player), jnp.abs(terms).sum()


def _terms(game: Game, x: Array, move: Array) -> Array:
    """Each coordinate's part of `<F(x), move>`. F may be infinite in one that does not move."""
    field = game(x)
    return jnp.where((move == 0) & jnp.isinf(field), 0, field) * move


def _sum(game: Game, terms: Array, by_player: bool) -> Array:
    if by_player and isinstance(game.space, Box) and game.n_players == game.size:
        return terms
    if by_player:
        return jax.ops.segment_sum(terms, game.owner, game.n_players, indices_are_sorted=True)
    return terms.sum(keepdims=True)


@eqx.filter_custom_jvp
def _adaptive(path: _Path, tol: Tolerance, *, by_player: bool, strict: bool) -> Integral:
    game, a, b = path

    def totals(x: Array, _: Array) -> tuple[Array, Array]:
        """`_integrand` in one pass, which XLA runs twice as fast but differentiates badly."""
        terms, zero = _terms(game, x, b - a), jnp.zeros(())
        add = partial(jax.tree.map, jnp.add)
        value, size = jax.lax.reduce((terms, jnp.abs(terms)), (zero, zero), add, [0])
        return _sum(game, terms, True) if by_player else value[None], size

    return along(totals, a, b, tol)


@_adaptive.def_jvp
def _adaptive_jvp(
    primals: Any, tangents: Any, *, by_player: bool, strict: bool
) -> tuple[Integral, Integral]:
    """The derivative as an integral of its own, since a loop of unknown length has no reverse.

    Moving the line changes the integral by F at its ends, and by the curl of F along it. Written
    so, the derivative is also right across the kinks of a potential.
    """
    path, tol = primals
    game, a, b = path
    varies = jax.tree.map(lambda t: t is not None, tangents[0], is_leaf=lambda t: t is None)
    varying, fixed = eqx.partition(path, varies, is_leaf=lambda leaf: leaf is None)
    flat, unflatten = ravel_pytree(varying)

    def at_ends(flat: Array) -> Array:
        _, start, end = eqx.combine(unflatten(flat), fixed)
        return _sum(game, game(b) * end - game(a) * start, by_player)

    def between(flat: Array, x: Array, t: Array) -> Array:
        """The two halves of the curl, kept apart so that quadrature sees their size."""
        varied, start, end = eqx.combine(unflatten(flat), fixed)
        moved, turn = start + t * (end - start), jax.jvp(game, (x,), (b - a,))[1]
        halves = _terms(varied, moved, b - a), -turn * moved
        return jnp.stack([_sum(game, half, by_player) for half in halves])

    def curl(x: Array, t: Array) -> tuple[Array, Array]:
        halves = jax.jacrev(between)(flat, x, t)
        return halves.sum(0).ravel(), jnp.abs(halves).sum()

    found = _adaptive(path, tol, by_player=by_player, strict=strict)
    turning = along(curl, a, b, Tolerance(tol.relative))
    slopes = jax.jacrev(at_ends)(flat) + turning.value.reshape(-1, flat.size)
    if strict:
        sound = is_accurate(found, a, b, tol) & is_accurate(turning, a, b, tol)
        if any(kink.may_jump for kink in kinks(game, a)):
            sound &= ~_misses_a_jump(*jax.lax.stop_gradient((path, slopes, tol)), varies, by_player)
        slopes = eqx.error_if(slopes, ~(sound & jnp.isfinite(slopes).all()), _NO_DERIVATIVE)
    return found, Integral(slopes @ ravel_pytree(tangents[0])[0], jnp.zeros(()), jnp.zeros(()))


def _misses_a_jump(
    path: _Path, slopes: Array, tol: Tolerance, varies: _Path, by_player: bool
) -> Array:
    """Whether differences of the integral, on both sides in one direction, contradict `slopes`.

    Where a jump of F moves along the line, it adds a term that no quadrature of the curl sees.
    """
    length = jnp.abs(path.b - path.a)
    sizes = _Path(jax.tree.map(lambda leaf: jnp.abs(leaf) + (leaf == 0), path.game), length, length)
    varying, fixed = eqx.partition(path, varies, is_leaf=lambda leaf: leaf is None)
    flat, unflatten = ravel_pytree(varying)
    size = ravel_pytree(eqx.filter(sizes, varies, is_leaf=lambda leaf: leaf is None))[0]
    step = _DIFFERENCE_STEP * size * np.random.default_rng(0).uniform(0.5, 1.5, flat.size)

    def moved(sign: Array) -> Integral:
        changed = eqx.combine(unflatten(flat + sign * step), fixed)
        return _adaptive(changed, tol, by_player=by_player, strict=False)

    found = jax.lax.map(moved, jnp.array([-1.0, 0.0, 1.0]))
    behind, ahead = jnp.diff(found.value, axis=0)
    share = 10 * _DIFFERENCE_STEP**2 + noise(path.a, path.b)
    doubt = jnp.abs(ahead - behind) + found.error.sum() + share * found.magnitude.sum()
    return jnp.any(jnp.abs(slopes @ step - (ahead + behind) / 2) > doubt)
