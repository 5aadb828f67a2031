"""The entry point: check the request, find an equilibrium, and certify it or say why not."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError, NotConverged
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._compile import compiled

from ._constraints import AbstractConstraint, Lagrangian, constrain, own_game
from ._diagnosis import diagnose
from ._driver import Outcome, find
from ._equilibrium import STATUSES, Equilibrium
from ._implicit import as_root, without_derivatives
from ._problem import Problem, pose
from .direct import Answer, solve_directly


def solve(
    game: Game,
    tol: float | None = None,
    *,
    constraints: AbstractConstraint | Sequence[AbstractConstraint] = (),
    start: Any = None,
    strict: bool = True,
) -> Equilibrium:
    """Find an equilibrium and check it. `jit`, `vmap` and `grad` work through this function.

    The method follows from the game's size and structure. An answer is accepted when its natural
    residual is within the tolerance and, in a game given by costs, no player is found to gain more
    by deviating than that tolerance explains.

    Args:
        game: Any game. If it is not monotone, the search may fail, but the checks still hold.
        tol: The largest residual accepted, tightened in proportion where F is smaller than 1. By
            default 1e-8, or the level of rounding errors where F is so large that they exceed it.
        constraints: `Linear` and `Inequality` constraints. Shared ones give the variational
            equilibrium, at which all players face the same multipliers.
        start: A feasible joint strategy to begin from. Never required.
        strict: Whether to raise on failure, rather than return with `converged` false.

    Raises:
        NotConverged: No equilibrium was certified. The message says why, and `result` holds the
            best point. Under a JAX transformation it is a runtime error of JAX.
    """
    if not isinstance(game, Game):
        raise InputError(
            f"`game` is a {type(game).__name__}. Build one with `nf.Game` or `nf.games`."
        )
    lenient, tol = tol is None, _checked_tolerance(tol)
    constraints = list(constraints) if isinstance(constraints, Sequence) else [constraints]
    if constraints and game.refine_every is not None:
        raise InputError(
            "`constraints` need fixed coordinates, but this game discovers new ones as it is "
            "played. Build it with fixed routes."
        )
    if not constraints and (own := game.own_equilibrium(tol)) is not None:
        return _package(own[0], Outcome(own[1], jnp.array(True), jnp.array(True), jnp.array(0)))
    start = None if start is None else game.point(start, "start")
    if constraints:
        game = constrain(game, constraints)
        start = None if start is None else game.space.default_point().at[: start.size].set(start)
    if is_traced((game, start, tol)):
        return _solve_traced(game, start, tol, lenient, strict)
    if (answer := solve_directly(game, start, tol)) is not None:
        return _package_direct(game, answer)
    units, first = pose(game, start, tol, lenient)
    if is_traced(first) or is_traced(units):
        return _solve_traced(game, start, tol, lenient, strict)
    problem = Problem(game, *units)
    result = _package(game, find(problem, first))
    if result.converged:
        return result
    status, message = diagnose(problem, result)
    result = eqx.tree_at(lambda r: r.code, result, jnp.array(STATUSES.index(status)))
    if strict:
        raise NotConverged(message, result)
    return result


def solve_for_point(game: Game) -> tuple[Any, Any]:
    """`x` and `converged` of `solve`, for callers with many games: a direct answer stays NumPy."""
    if not is_traced(game) and (answer := solve_directly(game, None, _checked_tolerance(None))):
        return answer.x, True
    found = solve(game, strict=False)
    return found.x, found.converged


def _checked_tolerance(tol: Any) -> Any:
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


def _solve_traced(game: Game, start: Any, tol: Any, lenient: bool, strict: bool) -> Equilibrium:
    outcome = _find_by_value(*jax.lax.stop_gradient((game, start, tol)), lenient)
    if outcome is None:
        outcome = without_derivatives(_pose_and_find, game, start, tol, lenient)
    x = outcome.x
    if strict and (is_traced(outcome) or not outcome.accepted):
        message = "`solve` found no equilibrium. Call it outside jit, vmap and grad to learn why."
        x = eqx.error_if(x, ~outcome.accepted, message)
    return _package(game, outcome._replace(x=as_root(game, x)))


def _find_by_value(game: Game, start: Any, tol: Any, lenient: bool) -> Outcome | None:
    """Under `grad` alone the numbers are known, so only the methods that are needed compile."""
    if is_traced((game, start, tol)):
        return None
    if (answer := solve_directly(game, start, float(tol))) is not None:
        return Outcome(*jax.device_put((answer.x, np.True_, np.True_, np.asarray(answer.steps))))
    units, first = pose(game, start, tol, lenient)
    return None if is_traced((units, first)) else find(Problem(game, *units), first)


@compiled
def _pose_and_find(game: Game, start: Any, tol: Any, lenient: Any) -> Outcome:
    units, first = pose(game, start, tol, lenient)
    return find(Problem(game, *units), first)


def _package(game: Game, outcome: Outcome) -> Equilibrium:
    x, residual, multipliers, code = _report(game, outcome)
    return Equilibrium(
        x, residual, multipliers, outcome.iterations, outcome.accepted, code, own_game(game)
    )


def _package_direct(game: Game, answer: Answer) -> Equilibrium:
    parts = [answer.x]
    if isinstance(game, Lagrangian):
        parts = np.split(answer.x, np.cumsum([game.game.size, *game.counts[:-1]]))
    scalars = np.asarray(answer.residual), np.asarray(answer.steps), np.asarray(True), np.asarray(0)
    (x, *multipliers), (residual, steps, accepted, code) = jax.device_put((parts, scalars))
    return Equilibrium(x, residual, tuple(multipliers), steps, accepted, code, own_game(game))


@compiled
def _report(game: Game, outcome: Outcome) -> tuple[Any, ...]:
    z = outcome.x
    multipliers = game.multipliers(z) if isinstance(game, Lagrangian) else ()
    failure = jnp.where(outcome.stationary, STATUSES.index("profitable_deviation"), 1)
    residual = jax.lax.stop_gradient(game.residual(z))
    return z[: own_game(game).size], residual, multipliers, jnp.where(outcome.accepted, 0, failure)
