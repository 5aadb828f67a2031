"""Welfare, and the part of it that players owe to their own moves."""

from typing import Any, NamedTuple

from jax import Array

from nashflow.core import Game, path_integral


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
    return -game.costs(game.point(x, feasible=False)).sum()


def auto_welfare(game: Game, x: Any, reference: Any, *, base: Any = None) -> Array:
    """`base` less the path integral from `reference` to `x`: what players gain by their own moves.

    Args:
        base: The auto-welfare of `reference`. By default its welfare, or 0 without costs.
    """
    x, reference = _ends(game, x, reference)
    if base is None:
        base = welfare(game, reference) if game.has_costs else 0.0
    return base - path_integral(game, reference, x)


def welfare_split(game: Game, x: Any, reference: Any) -> WelfareSplit:
    """Divide each player's gain, along the line from `reference` to `x`, by who caused it."""
    x, reference = _ends(game, x, reference)
    before, after = game.costs(reference), game.costs(x)
    own = -path_integral(game, reference, x, by_player=True)
    return WelfareSplit(-after.sum(), own.sum() - before.sum(), own, before - after - own)


def _ends(game: Game, x: Any, reference: Any) -> tuple[Array, Array]:
    return game.point(x, feasible=False), game.point(reference, "reference", feasible=False)
