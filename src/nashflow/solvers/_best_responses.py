"""Best responses as a user asks for them: the referee's search, helped where it stalls."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game
from nashflow.core._compile import compiled
from nashflow.core._game import deviation_gradient
from nashflow.core._loops import negate, unless

from ._constraints import Constraints, Rows, constrain, stack
from ._problem import DENSE, Problem, check_game, checked_tolerance, norm, pose
from .methods._kink import ELLIPSOID_SIZE, ellipsoid
from .methods._newton import newton, newton_krylov
from .referee import BestResponses, respond


class _Replies(Game):
    """The game whose equilibria are the players' best responses to `x`."""

    game: Game
    x: Array

    @property
    def space(self) -> AbstractSet:
        return self.game.space

    def __call__(self, y: Array) -> Array:
        return deviation_gradient(self.game, y, self.x)


def best_responses(game: Game, x: Any, *, constraints: Constraints = ()) -> BestResponses:
    """Search each player's set for a better strategy, while the others stay at `x`.

    The search descends from `x`, from points spread over the set, and from each bound. Every gain
    reported is attained, so it is a lower bound on the true one. It is tight for smooth convex
    costs, and for convex ones with kinks up to 64 variables in all. Under constraints it is tight
    only for smooth convex costs of moderate conditioning.

    Args:
        constraints: What a deviation must keep to. One that `x` breaks may not be broken further.
    """
    check_game(game)
    return responses_under(game, stack(game, constraints), game.point(x))


def responses_under(game: Game, rows: Rows | None, x: Array) -> BestResponses:
    """`best_responses`, with constraints that are stacked already."""
    problem = pose(constrain(game, rows), checked_tolerance(None), True)
    found = respond(problem, x, x)
    if rows is not None:
        return found
    replies = Problem(_Replies(game, x), problem.units, searched=False)

    def improve(found: BestResponses) -> BestResponses:
        if problem.units.kinked and game.size <= ELLIPSOID_SIZE:
            return respond(problem, x, ellipsoid(replies, found.x)[0])
        method = newton if game.size <= DENSE else newton_krylov
        return respond(problem, x, method(replies, found.x)[0])

    return unless(negate(_has_stalled(replies, found)), improve, found)


@compiled
def _has_stalled(replies: Problem, found: BestResponses) -> Array:
    """Whether the descents ended on a slope, as they do in a narrow valley or on a kink."""
    negligible = 1e-5 * replies.units.gain * found.gains.sum() / (1 + norm(found.x))
    return replies.residual(found.x) > jnp.maximum(negligible, 100 * replies.tol)
