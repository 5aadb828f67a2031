"""The integral of a game's map along a straight line."""

from functools import partial
from typing import Any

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
from ._quadrature import Integral, along
from .sets import Box

TOLERANCE = 1e-11
_WORST_ERROR = max(1e-6, 1e4 * float(jnp.finfo(float).eps))


def path_integral(game: Game, a: Any, b: Any, *, by_player: bool = False) -> Array:
    """The integral of `<F(x), dx>` along the straight line from `a` to `b`.

    It says how much worse `b` is than `a`, counting for each player only its own move. The result
    is exact for an affine map; otherwise it comes from adaptive quadrature, which finds kinks and
    jumps by itself. It works under `jit`, `vmap` and `grad`; across a jump of F, the derivative is
    right only if F is a gradient, and only in `a` and `b`.

    Args:
        by_player: Return each player's term of the sum.

    Raises:
        NotConverged: F is undefined on the line, or the error may exceed 1e-6 of the integral of
            the terms' sizes.
    """
    return trusted(path_integral_estimate(game, a, b, by_player=by_player))


def path_integral_estimate(
    game: Game, a: Any, b: Any, *, by_player: bool = False, tol: float = TOLERANCE
) -> Integral:
    """`path_integral` as `value`, with an estimate of its absolute `error`, however large.

    Args:
        tol: The error to aim for, relative to `magnitude`, the integral of the terms' sizes.
    """
    if not is_traced(tol) and not 0 < tol < 1:
        raise InputError(f"`tol` is {tol}. Give a relative error between 0 and 1.")
    return _integral(game, anywhere(game, a, "a"), anywhere(game, b, "b"), by_player, tol)


def anywhere(game: Game, x: Any, name: str) -> Any:
    """A checked copy of a point, in the set or not. A plain NumPy one skips the trip to JAX."""
    plain = isinstance(x, np.ndarray) and x.shape == (game.size,)
    return numbers(x, name) if plain else game.point(x, name, feasible=False)


def integral(
    game: Game, a: Array, b: Array, by_player: bool = False, tol: float | Array = TOLERANCE
) -> Integral:
    """`path_integral_estimate` without its checks, for use inside compiled code."""
    if is_affine(game):
        value, size = _integrand(game, (a + b) / 2, b - a, by_player)
        found = Integral(value, jnp.zeros(()), size)
    else:
        found = _adaptive((game, a, b), jnp.asarray(tol), by_player=by_player)
    return found if by_player else found._replace(value=found.value[0])


_integral = compiled(integral, static_argnums=3)


def trusted(found: Integral) -> Array:
    """The value of one integral or of many, unless quadrature failed. A traced failure is NaN."""
    traced = is_traced(found)
    error, magnitude = found[1:] if traced else map(np.asarray, found[1:])
    good = (magnitude < np.inf) & (error <= _WORST_ERROR * magnitude + 1e-14)
    if traced:
        return jnp.where(good.all(), found.value, jnp.nan)
    if not good.all():
        raise NotConverged(
            f"A path integral failed, with an error of {error.ravel()[good.argmin()]:.3g}. "
            "The map is undefined, unbounded or too rough between its two points. "
            "Choose points between which it is finite.",
            found,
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
def _adaptive(path: tuple[Game, Array, Array], tol: Array, *, by_player: bool) -> Integral:
    game, a, b = path

    def totals(x: Array, _: Array) -> tuple[Array, Array]:
        """`_integrand` in one pass, which XLA runs twice as fast but differentiates badly."""
        terms, zero = _terms(game, x, b - a), jnp.zeros(())
        add = partial(jax.tree.map, jnp.add)
        value, size = jax.lax.reduce((terms, jnp.abs(terms)), (zero, zero), add, [0])
        return _sum(game, terms, True) if by_player else value[None], size

    return along(totals, a, b, tol)


@_adaptive.def_jvp
def _adaptive_jvp(primals: Any, tangents: Any, *, by_player: bool) -> tuple[Integral, Integral]:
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

    found = _adaptive(path, tol, by_player=by_player)
    slopes = jax.jacrev(at_ends)(flat) + along(curl, a, b, tol).value.reshape(-1, flat.size)
    return found, Integral(slopes @ ravel_pytree(tangents[0])[0], jnp.zeros(()), jnp.zeros(()))
