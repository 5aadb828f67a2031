"""Welfare, and the part of it that players owe to their own moves."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from nashflow.core import Game, path_integral
from nashflow.core._compile import compiled_alone
from nashflow.core._path_integral import anywhere


class WelfareSplit(NamedTuple):
    """Equation 9 of Gemp and Mahadevan: `auto_welfare = welfare - others.sum()`.

    Attributes:
        own: What each player gained by its own move.
        others: What each player gained by the others' moves.
    """

    welfare: Array
    auto_welfare: Array
    own: Array
    others: Array


def welfare(game: Game, x: Any) -> Array:
    """Minus the sum of all players' costs."""
    return _welfare(game, anywhere(game, x, "x"))


def auto_welfare(game: Game, x: Any, reference: Any, *, base: Any = None) -> Array:
    """`base` less the path integral from `reference` to `x`: what players gain by their own moves.

    Args:
        base: The auto-welfare of `reference`. By default its welfare, or 0 without costs.
    """
    x, reference = _ends(game, x, reference)
    if base is None:
        base = _welfare(game, reference) if game.has_costs else 0.0
    return base - path_integral(game, reference, x)


def welfare_split(game: Game, x: Any, reference: Any) -> WelfareSplit:
    """Divide each player's gain, along the line from `reference` to `x`, by who caused it."""
    x, reference = _ends(game, x, reference)
    return _split(game, x, reference, path_integral(game, reference, x, by_player=True))


@compiled_alone
def _welfare(game: Game, x: Array) -> Array:
    return -game.costs(jnp.asarray(x)).sum()


@compiled_alone
def _split(game: Game, x: Array, reference: Array, integrals: Array) -> WelfareSplit:
    before, after, own = game.costs(jnp.asarray(reference)), game.costs(jnp.asarray(x)), -integrals
    return WelfareSplit(-after.sum(), own.sum() - before.sum(), own, before - after - own)


def _ends(game: Game, x: Any, reference: Any) -> tuple[Array, Array]:
    return anywhere(game, x, "x"), anywhere(game, reference, "reference")
