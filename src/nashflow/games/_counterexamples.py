"""The small games with which Gemp and Mahadevan tell classes of games apart."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Box, Game, Reals

Cost = Callable[[Array, Array], Array]

_COSTS: dict[str, tuple[Cost, Cost]] = {
    "a": (lambda r, c: -jnp.cos(r) - jnp.cos(c),) * 2,
    "b": (lambda r, c: r**2 * (jnp.sin(c) + 1.25), lambda r, c: c**2 * (jnp.sin(r) + 1.25)),
    "c": (lambda r, c: r**2 + c**2,) * 2,
    "d": (lambda r, c: -r / (r + c) / 2, lambda r, c: -c / (r + c)),
    "e": (lambda r, c: r, lambda r, c: c),
    "f": (
        lambda r, c: r**2 + r / (c**2 + 0.25) - 1.8 * c,
        lambda r, c: c**2 + c / (r**2 + 0.25) - 1.8 * r,
    ),
    "g": (lambda r, c: r**2 + c**2 - 2, lambda r, c: r**2 + c**2 + r + c - 2),
    "h": (lambda r, c: 0.75 - r / (r + c) / 2, lambda r, c: -c / (r + c)),
    "i": (lambda r, c: r**2 - 1, lambda r, c: c**2 + r + c - 1),
}


def venn_game(letter: str) -> Game:
    """One of the nine two-player games, "a" to "i", of the paper's Table 1 and appendix A.9.

    Each player chooses a real number. Games d and h are undefined at the origin, so their players
    choose from [0.001, 1].
    """
    if letter not in tuple(_COSTS):
        raise InputError(f"`letter` is {letter!r}. Give one of {', '.join(_COSTS)}.")
    return Game.from_costs(_COSTS[letter], [Box(0.001, 1) if letter in "dh" else Reals()] * 2)


def nonconvex_loss() -> Game:
    """Appendix A.4: a monotone map on [0, 1]^2 whose path integral from 0 is not quasi-convex."""
    return Game.from_map(_nonconvex_loss_map, Box(0, 1, 2))


def _nonconvex_loss_map(x: Array) -> Array:
    r, c = x
    return jnp.stack([(r + c) ** 2, (r + c) ** 2 - 3 * r**2])
