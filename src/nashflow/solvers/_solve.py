"""The entry point: check the request, find an equilibrium, and certify it or say why not."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError, NotConverged
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._compile import compiled

from ._constraints import Constraints, Rows, constrain, own_game, rows_of, stack
from ._diagnosis import diagnose, early_proof
from ._driver import Outcome, search
from ._equilibrium import STATUSES, Equilibrium, Evidence
from ._implicit import as_root, without_derivatives
from ._problem import check_game, checked_tolerance, is_explicit, pose, pose_in_numpy
from .direct import solve_directly
from .referee import judge, judge_own


class _Request(NamedTuple):
    """A game with any multipliers, and what the caller asked of its solution."""

    game: Game
    start: Any
    tol: Any
    lenient: Any


def solve(
    game: Game,
    tol: float | None = None,
    *,
    constraints: Constraints = (),
    start: Any = None,
    strict: bool = True,
) -> Equilibrium:
    """Find an equilibrium and check it. `jit`, `vmap` and `grad` work through this function.

    The method follows from the game's size and structure. Whichever it is, one referee accepts the
    answer: its natural residual is within the tolerance, it is not running away to infinity and,
    in a game given by costs, no player is found to gain by deviating.

    Args:
        game: Any game. If it is not monotone, the search may fail, but the checks still hold.
        tol: The largest residual accepted, tightened in proportion where F or the set is smaller
            than 1. By default 1e-8, or the level of rounding errors where they exceed it.
        constraints: `Linear` and `Inequality` constraints. Shared ones give the variational
            equilibrium, at which all players face the same multipliers.
        start: A feasible joint strategy to begin from. Never required.
        strict: Whether to raise on failure, rather than return with `converged` false.

    Raises:
        NotConverged: No equilibrium was certified. The message says why, and `result` holds the
            best point. Under a JAX transformation it is a runtime error of JAX.
    """
    check_game(game)
    return solve_under(game, stack(game, constraints), tol, start, strict)


def solve_under(game: Game, rows: Rows | None, tol: Any, start: Any, strict: bool) -> Equilibrium:
    """`solve`, with constraints that are stacked already."""
    lenient, tol = tol is None, checked_tolerance(tol)
    if rows is None and (own := game.own_equilibrium(tol)) is not None:
        return _own_result(*own, tol, strict)
    start = None if start is None else game.point(start, "start")
    game = constrain(game, rows)
    if rows is not None and start is not None:
        start = game.space.default_point().at[: start.size].set(start)
    request = _Request(game, start, tol, lenient)
    outcome = None if is_traced(request) else _find_by_value(request)
    if outcome is None:
        return _solve_traced(request, strict)
    if outcome.verdict.accepted:
        return _package(game, outcome, 0)
    status, message = diagnose(pose(game, tol, lenient), outcome.verdict)
    return _failure(_package(game, outcome, STATUSES.index(status)), message, strict)


def _find_by_value(request: _Request) -> Outcome | None:
    """Search with known numbers, compiling only what is needed; None if a trace is under way."""
    game, start, tol, lenient = request
    if is_explicit(game):
        problem = pose_in_numpy(game, float(tol), lenient)
        if found := solve_directly(problem, None if start is None else np.asarray(start)):
            z, rest, steps = found
            if is_traced(verdict := judge(problem, z, rest)):
                return None
            if verdict.accepted:
                return Outcome(verdict, steps)
        elif early_proof(problem):
            return Outcome(judge(problem, problem.space.default_point()), 0)
    problem = pose(jax.device_put(game), tol, lenient)
    return None if is_traced(problem) else search(problem, start)


def _solve_traced(request: _Request, strict: bool) -> Equilibrium:
    """Under `grad` alone the numbers are known, so the search is the one of an eager call."""
    game, lenient = request.game, request.lenient
    known = _Request(*jax.lax.stop_gradient(request[:3]), lenient)
    outcome = None if is_traced(known) else _find_by_value(known)
    if outcome is None:
        outcome = without_derivatives(_pose_and_search, request)
    verdict = outcome.verdict
    x = jnp.asarray(verdict.x)
    if strict and (is_traced(verdict) or not verdict.accepted):
        message = "`solve` found no equilibrium. Call it outside jit, vmap and grad to learn why."
        x = eqx.error_if(x, ~verdict.accepted, message)
    x = as_root(game, x, verdict.accepted & ~jnp.asarray(verdict.on_kink))
    failure = jnp.where(verdict.stationary, STATUSES.index("profitable_deviation"), 1)
    code = jnp.where(verdict.accepted, 0, failure)
    return _package(game, outcome._replace(verdict=verdict._replace(x=x)), code)


@compiled
def _pose_and_search(request: _Request) -> Outcome:
    return search(pose(request.game, request.tol, request.lenient), request.start)


def _own_result(game: Game, x: Array, tol: float, strict: bool) -> Equilibrium:
    verdict = judge_own(game, x, tol)
    if is_traced(verdict):
        raise InputError("A game that has its own solver cannot be solved under `jit`.")
    result = _package(game, Outcome(verdict, 0), int(not verdict.accepted))
    message = f"The game's own solver gave a point whose relative gap is not within {tol:.3g}."
    return result if verdict.accepted else _failure(result, message, strict)


def _failure(result: Equilibrium, message: str, strict: bool) -> Equilibrium:
    if strict:
        raise NotConverged(message, result)
    return result


def _package(game: Game, outcome: Outcome, code: Any) -> Equilibrium:
    verdict, rows, n = outcome.verdict, rows_of(game), own_game(game).size
    z = verdict.x if is_traced(verdict.x) else np.asarray(verdict.x)
    if isinstance(z, np.ndarray):
        z.flags.writeable = False
    x, residual, steps, accepted, code = (
        a if isinstance(a, Array) else jax.device_put(np.asarray(a))
        for a in (z[:n], verdict.residual, outcome.iterations, verdict.accepted, code)
    )
    multipliers = () if rows is None else rows.split(z[n:])
    gains = None if verdict.responses is None else verdict.responses.gains
    evidence = Evidence(rows, gains, verdict.on_kink, verdict.subgradient)
    return Equilibrium(x, residual, multipliers, steps, accepted, code, own_game(game), evidence)
