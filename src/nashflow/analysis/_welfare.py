"""Welfare, and the part of it that players owe to their own moves."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game, path_integral
from nashflow.core._arrays import is_traced
from nashflow.core._compile import compiled, compiled_alone
from nashflow.core._path_integral import TOLERANCE, anywhere, integral, is_accurate
from nashflow.core._quadrature import Integral, along

from ._traces import own_kinks
from ._unilateral import Unilateral

_ROUNDING = 1e4 * float(jnp.finfo(float).eps)
_SHARED_JUMP = (
    "Between `reference` and `x` a cost jumps, and not by its player's own move alone, so no part "
    "of the jump is that player's own. Compare `welfare` at the two, or smooth the jump."
)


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

    A jump that a player's own move makes in its cost, such as a fixed cost, is counted too.

    Args:
        base: The auto-welfare of `reference`. By default its welfare, or 0 without costs.

    Raises:
        InputError: A cost jumps on the way, at a place or by a size that depends on others' moves.
    """
    x, reference = _ends(game, x, reference)
    if base is None:
        base = _welfare(game, reference) if game.has_costs else 0.0
    smooth_part = base - path_integral(game, reference, x)
    return smooth_part - _own_jumps(game, reference, x).sum() if own_kinks(game) else smooth_part


def welfare_split(game: Game, x: Any, reference: Any) -> WelfareSplit:
    """Divide each player's gain, along the line from `reference` to `x`, by who caused it."""
    x, reference = _ends(game, x, reference)
    losses = path_integral(game, reference, x, by_player=True)
    if own_kinks(game):
        losses += _own_jumps(game, reference, x)
    return _split(game, x, reference, losses)


@compiled_alone
def _welfare(game: Game, x: Array) -> Array:
    return -game.costs(jnp.asarray(x)).sum()


@compiled_alone
def _split(game: Game, x: Array, reference: Array, losses: Array) -> WelfareSplit:
    before, after, own = game.costs(jnp.asarray(reference)), game.costs(jnp.asarray(x)), -losses
    return WelfareSplit(-after.sum(), own.sum() - before.sum(), own, before - after - own)


def _own_jumps(game: Game, a: Array, b: Array) -> Array:
    """What each player's own move from `a` to `b` adds to its cost, unseen by F."""
    jumps, shared = _attributed_jumps(game, a, b)
    if is_traced(shared):
        return eqx.error_if(jumps, shared, _SHARED_JUMP)
    if shared:
        raise InputError(_SHARED_JUMP)
    return jumps


@compiled
def _attributed_jumps(game: Game, a: Array, b: Array) -> tuple[Array, Array]:
    """Each player's own jumps, and whether some jump has no owner.

    A jump is a player's own if it is the same whether the others move before or after it.
    """

    def alone(others: Array) -> tuple[Array, Array]:
        slopes = integral(Unilateral(game, others), a, b, by_player=True)
        return _unseen(
            game.deviation_costs(a, others), game.deviation_costs(b, others), slopes, a, b
        )

    (first, last), doubts = jax.lax.map(alone, jnp.stack([a, b]))
    own = jnp.abs(first - last) <= doubts.sum(0)
    total, doubt = _all_jumps(*jax.lax.stop_gradient((game, a, b)))
    jumps = jnp.where(own & (jnp.abs(first) > doubts[0]), first, 0)
    return jumps, jnp.any(~own & (jnp.abs(total) > doubt))


def _all_jumps(game: Game, a: Array, b: Array) -> tuple[Array, Array]:
    """What `_unseen` finds when all move at once."""

    def rate(x: Array, _: Array) -> tuple[Array, Array]:
        costs, rates = jax.jvp(game.costs, (x,), (b - a,))
        return rates, jnp.abs(rates).sum() + jnp.abs(costs).sum()

    return _unseen(game.costs(a), game.costs(b), along(rate, a, b, TOLERANCE), a, b)


def _unseen(
    before: Array, after: Array, slopes: Integral, a: Array, b: Array
) -> tuple[Array, Array]:
    """The change in each cost that its slopes do not explain, and a bound on the error of that."""
    doubt = 10 * slopes.error + _ROUNDING * (slopes.magnitude + jnp.abs(before) + jnp.abs(after))
    return after - before - slopes.value, jnp.where(is_accurate(slopes, a, b), doubt, jnp.nan)


def _ends(game: Game, x: Any, reference: Any) -> tuple[Array, Array]:
    return anywhere(game, x, "x"), anywhere(game, reference, "reference")
