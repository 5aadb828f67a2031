"""Looking for an equilibrium from one start after another, until one passes every check."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from nashflow.core._compile import compiled

from ._constraints import Lagrangian, own_game
from ._loops import both, negate, repeat, unless
from ._plan import SMALL, run_plan
from ._problem import Iterate, Problem, choose, rounding, scattered
from ._responses import per_player, search
from .methods._kink import settle_on_kink

_STARTS = 12


class Outcome(NamedTuple):
    """`stationary` says that the first-order test passed, and `accepted` that all tests did."""

    x: Array
    stationary: Array
    accepted: Array
    iterations: Array


def find(problem: Problem, first: Iterate) -> Outcome:
    """Look for an equilibrium from `first` and, failing that, from other starts."""
    starts = _STARTS if problem.size <= SMALL else 2

    def attempt(state: tuple[Any, ...]) -> tuple[Any, ...]:
        count, start, kept = state
        best = run_plan(problem, first._replace(x=start), thorough=count == 0)
        outcome, escape = _examine(problem, best, thorough=count == 0)
        kept = unless(count == 0, lambda new: _prefer(problem, new, kept), outcome)
        start = unless(kept.accepted, lambda _: _restart(problem, escape, outcome, count), start)
        return count + 1, start, kept

    def going(state: tuple[Any, ...]) -> Any:
        return both(state[0] < starts, negate(state[2].accepted))

    nothing = Outcome(first.x, first.solved, first.solved, first.iterations)
    return repeat(going, attempt, (0, first.x, nothing))[2]


def _examine(problem: Problem, best: Iterate, thorough: Any) -> tuple[Outcome, Array]:
    """Put a game of costs to the test of best responses. Also returns those responses."""
    outcome = Outcome(best.x, best.solved, best.solved, best.iterations)
    game = own_game(problem.game)
    if not game.has_costs or game.smooth_convex:
        return outcome, best.x
    skip = negate(both(thorough, negate(best.solved)))
    outcome = unless(skip, lambda outcome: _try_kink(problem, outcome), outcome)
    return unless(negate(outcome.stationary), lambda s: _test(problem, s[0]), (outcome, best.x))


@compiled
def _try_kink(problem: Problem, outcome: Outcome) -> Outcome:
    x, steps, settled = settle_on_kink(problem, outcome.x)
    if isinstance(problem.game, Lagrangian):
        n = problem.game.game.size
        settled &= jnp.linalg.norm(problem.space.natural_map(x, problem(x))[n:]) <= problem.tol
    return Outcome(jnp.where(settled, x, outcome.x), settled, settled, outcome.iterations + steps)


@compiled
def _test(problem: Problem, outcome: Outcome) -> tuple[Outcome, Array]:
    """Accept unless some player gains more than the tolerance explains.

    With a convex cost and residual r, moving a distance d gains at most r * (|F| + d). Constraints
    enter at their multipliers' prices, which can only overstate a feasible deviation's gain.
    """
    game, z = own_game(problem.game), outcome.x
    x, costs = z[: game.size], game.costs(z[: game.size])
    constrained = isinstance(problem.game, Lagrangian)
    prices = problem.game.rows_and_prices(z)[1] if constrained else 0 * x  # type: ignore[attr-defined]
    noise = jnp.minimum(rounding(problem, z, problem(z)), 1e-14 * problem.strength)
    slack = (jnp.clip(problem.residual(z), problem.tol, problem.ceiling) + noise) / problem.gain
    responses = search(game, x, prices, slack)
    reach = 1 + jnp.sqrt(per_player(game, x**2))
    allowed = slack * reach + 256 * jnp.finfo(x.dtype).eps * jnp.abs(costs)
    allowed += (problem.tol + 1e-14 * reach) * jnp.sqrt(per_player(game, (game(x) + prices) ** 2))
    accepted = jnp.all((responses.gains <= allowed) & jnp.isfinite(costs))
    return outcome._replace(accepted=accepted), z.at[: game.size].set(responses.x)


@compiled
def _prefer(problem: Problem, new: Outcome, old: Outcome) -> Outcome:
    closer = problem.residual(new.x) < jnp.nan_to_num(problem.residual(old.x), nan=jnp.inf)
    better = new.accepted | (~old.stationary & (new.stationary | closer))
    return choose(better, new, old)._replace(iterations=new.iterations + old.iterations)


@compiled
def _restart(problem: Problem, responses: Array, outcome: Outcome, count: Array) -> Array:
    """The responses that refuted the last answer, or else a new point, ever farther out."""
    elsewhere = scattered(problem.space, count, 2.0 ** (count // 2))
    return jnp.where(outcome.stationary & (count % 3 < 2), responses, elsewhere)
