"""The tests that an answer must pass, in order."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Game
from nashflow.core._compile import compiled
from nashflow.core._game import deviation_gradient
from nashflow.core._loops import both, negate, unless
from nashflow.solvers._constraints import own_game, rows_of
from nashflow.solvers._problem import Problem, choose, finite, norm

from ._feasible import Unilateral
from ._players import Seats
from ._responses import BestResponses, respond, respond_to_prices
from ._rest import Rest, check_rest, rounding
from ._runaway import runs_away
from ._subgradients import check_kink, is_affordable

_NO: Any = np.False_


class Verdict(NamedTuple):
    """What the referee made of a point, which holds a strategy and then any multipliers.

    Attributes:
        residual: The game's natural residual there, and `distance` the same in the problem's units.
        stationary: Whether the first-order conditions hold, and not just by F fading away.
        on_kink: Whether they hold only for an average of gradients. The residual is then its own.
        subgradient: That average, in a game that may have kinks; zero unless `on_kink`.
        faded: Whether they seem to hold only because F fades towards infinity.
        responses: Each player's best deviation, with gains of NaN if none was searched for.
        rough: Whether every gain that is too large is no more than the residual accounts for.
        accepted: Whether every test passed.
    """

    x: Array
    residual: Array
    distance: Array
    stationary: Array
    on_kink: Array
    subgradient: Array | None
    faded: Array
    responses: BestResponses | None
    rough: Array
    accepted: Array


def judge(problem: Problem, x: Array, rest: Rest | None = None) -> Verdict:
    """Put a candidate to every test, on the user's own game, costs and constraints.

    Args:
        rest: What `check_rest` has already said of it.
    """
    game, units = own_game(problem.game), problem.units
    zeros: Any = partial(np.zeros, dtype=x.dtype)  # Placeholders, which compile nothing
    passed, distance, residual = rest or check_rest(problem, x)
    verdict = Verdict(x, residual, distance, passed, _NO, None, _NO, None, _NO, passed)
    if not (game.space.bounded or units.affine):
        faded = unless(negate(passed), lambda _: runs_away(problem, x), _NO)
        verdict = verdict._replace(faded=faded, stationary=both(passed, negate(faded)))
    if units.kinked and is_affordable(game):
        verdict = verdict._replace(subgradient=zeros(game.size))
        verdict = unless(passed, lambda v: _test_kink(problem, v), verdict)
    stationary = verdict.stationary
    verdict = verdict._replace(accepted=stationary)
    if not problem.searched:
        return verdict
    verdict = verdict._replace(
        responses=BestResponses(zeros(game.size), zeros(game.n_players) * np.nan)
    )
    settled = negate(stationary)
    if units.quadratic:  # A proof compiles far sooner than a search
        settled = unless(settled, lambda _: _is_strongly_convex(problem, x), settled)
    verdict = unless(settled, lambda v: _test_deviations(problem, v), verdict)
    if rows_of(problem.game) is None:
        return verdict
    doubted = both(stationary, negate(verdict.accepted))
    return unless(negate(doubted), lambda v: _test_feasible_deviations(problem, v), verdict)


@compiled
def _test_kink(problem: Problem, verdict: Verdict) -> Verdict:
    rest, average = check_kink(problem, verdict.x)
    # Where the gradient is merely too long, averaging changes nothing, and must excuse nothing.
    jumps = ~(verdict.distance <= 2 * rest.distance)
    kinked = verdict._replace(residual=rest.residual, distance=rest.distance, subgradient=average)
    return choose(rest.passed & jumps, kinked._replace(stationary=jumps, on_kink=jumps), verdict)


@compiled
def _is_strongly_convex(problem: Problem, z: Array) -> Array:
    """Whether quadratic costs have F as their gradient, and curve up so that a rest is the best."""
    game, units = own_game(problem.game), problem.units
    x = z[: game.size]
    gradient = partial(deviation_gradient, game, x=x)
    hessian = jax.jacfwd(gradient)(x)
    margin = 1e-4 / units.gain + 1e-10 * abs(hessian).max()
    factor = jnp.linalg.cholesky(hessian - margin * jnp.eye(game.size))
    agrees = norm(units.gain * units.weight[: game.size] * (gradient(x) - game(x))) <= problem.tol
    return agrees & jnp.isfinite(factor).all() & jnp.isfinite(game.costs(x)).all()


@compiled
def _test_deviations(problem: Problem, verdict: Verdict) -> Verdict:
    game, z = own_game(problem.game), verdict.x
    hint = x = z[: game.size]
    if verdict.subgradient is not None:  # What is left of the slope along a steep kink
        rows, seats = rows_of(problem.game), Seats(game)
        slope = verdict.subgradient + (0 if rows is None else rows.prices(x, z[game.size :]))
        hint = x - seats.resized(slope * verdict.on_kink, 1 + seats.norm(x))
    return _weigh(problem, verdict, respond_to_prices(problem, z, hint))


@compiled
def _test_feasible_deviations(problem: Problem, verdict: Verdict) -> Verdict:
    """Prices overstate the gains of a cost that is not convex, so look again without them."""
    assert verdict.responses is not None
    game, rows, z = own_game(problem.game), rows_of(problem.game), verdict.x
    assert rows is not None
    feasible = _weigh(problem, verdict, respond(problem, z, verdict.responses.x))
    # Where no feasible point near the priced response was found, the doubt stands.
    reached = Unilateral(game, rows, z[: game.size]).retract(verdict.responses.x)[1].all()
    return choose(reached, feasible._replace(rough=feasible.rough & verdict.rough), verdict)


def _weigh(problem: Problem, verdict: Verdict, responses: BestResponses) -> Verdict:
    """Accept if no gain is over ten times the tolerance, in the player's units, plus rounding."""
    game, units, z = own_game(problem.game), problem.units, verdict.x
    n, seats, eps = game.size, Seats(game), jnp.finfo(z.dtype).eps
    x, field, costs = z[:n], problem(z), game.costs(z[:n])
    slope = seats.norm(finite(field[:n])) / units.gain
    noise = seats.mean(rounding(problem, z, field, nudge=1e-3)[:n]) / units.gain
    distance, size = seats.norm(responses.x - x), seats.norm(x)
    unit = seats.mean(units.length[:n] / units.weight[:n]) / units.gain
    allowed = 10 * problem.tol * unit + 256 * eps * abs(costs) + noise * (distance + size)
    allowed += slope * (jnp.minimum(verdict.residual, problem.tol) + 256 * eps * size)
    small = (responses.gains <= allowed) & jnp.isfinite(costs)
    explained = responses.gains <= allowed + problem.tol / units.gain * distance
    rough = explained.all() & ~small.all()
    return verdict._replace(responses=responses, rough=rough, accepted=small.all())


def judge_own(game: Game, x: Array, tol: float) -> Verdict:
    """Judge the answer of a game's own solver, by its gap relative to its total cost."""
    residual, accepted = _within_gap(game, x, tol)
    return Verdict(x, residual, residual, accepted, _NO, None, _NO, None, _NO, accepted)


@compiled
def _within_gap(game: Game, x: Array, tol: Array) -> tuple[Array, Array]:
    total = abs(finite(game(x) * x)).sum()
    small = abs(game.gap(x)) <= (tol + 256 * jnp.finfo(x.dtype).eps) * total
    return game.residual(x), small & game.space.contains(x, 1e-7)
