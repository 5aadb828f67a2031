"""Running a plan until an answer passes every check.

The loops here run in Python when their values are concrete, so that only the methods needed are
ever compiled, and as JAX loops when they are being traced.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._arrays import is_traced

from ._constraints import Lagrangian
from ._plan import SMALL, Stage, plan
from ._problem import Iterate, Problem, choose, keep_better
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
        best = _run(problem, first._replace(x=start), thorough=count == 0)
        outcome, escape = _examine(problem, best, thorough=count == 0)
        kept = _unless(count == 0, lambda new: _prefer(problem, new, kept), outcome)
        start = _unless(kept.accepted, lambda _: _restart(problem, escape, outcome, count), start)
        return count + 1, start, kept

    def going(state: tuple[Any, ...]) -> Any:
        return _both(state[0] < starts, _not(state[2].accepted))

    nothing = Outcome(first.x, first.solved, first.solved, first.iterations)
    return _while(going, attempt, (0, first.x, nothing))[2]


def _run(problem: Problem, first: Iterate, thorough: Any) -> Iterate:
    best = first
    for stage in plan(problem.game, is_traced(first)):
        best = _run_stage(problem, stage, first.x, best, thorough | (stage.repeats == 1))
    return best


def _run_stage(problem: Problem, stage: Stage, start: Array, best: Iterate, wanted: Any) -> Iterate:
    def run(state: tuple[Any, ...]) -> tuple[Any, ...]:
        count, best, _ = state
        # Tied to the loop's state, or XLA would hoist the method out of a loop that never runs.
        x = lax.optimization_barrier((start, best.x))[0] if is_traced(state) else start
        new = keep_better(problem, best, *stage.method(problem, x if stage.afresh else best.x))
        return (
            count + 1,
            new,
            stage.repeats > 1 and _value(new.residual) < 0.9 * _value(best.residual),
        )

    def going(state: tuple[Any, ...]) -> Any:
        count, best, hopeful = state
        needed = (
            _value(best.residual) > 1e-4 * _value(problem.tol)
            if stage.polishes
            else _not(best.solved)
        )
        return _both(hopeful, count < stage.repeats, needed)

    return _while(going, run, (0, best, wanted))[1]


def _examine(problem: Problem, best: Iterate, thorough: Any) -> tuple[Outcome, Array]:
    """Put a game of costs to the test of best responses. Also returns those responses."""
    outcome = Outcome(best.x, best.solved, best.solved, best.iterations)
    game = own_game(problem.game)
    if not game.has_costs or game.smooth_convex:
        return outcome, best.x
    skip = _not(_both(thorough, _not(best.solved)))
    outcome = _unless(skip, lambda outcome: _try_kink(problem, outcome), outcome)
    return _unless(_not(outcome.stationary), lambda s: _test(problem, s[0]), (outcome, best.x))


def own_game(game: Game) -> Game:
    """The user's game, without the multipliers of its constraints."""
    return game.game if isinstance(game, Lagrangian) else game


@jax.jit
def _try_kink(problem: Problem, outcome: Outcome) -> Outcome:
    x, steps, settled = settle_on_kink(problem, outcome.x)
    if isinstance(problem.game, Lagrangian):
        n = problem.game.game.size
        settled &= jnp.linalg.norm(problem.space.natural_map(x, problem(x))[n:]) <= problem.tol
    return Outcome(jnp.where(settled, x, outcome.x), settled, settled, outcome.iterations + steps)


@jax.jit
def _test(problem: Problem, outcome: Outcome) -> tuple[Outcome, Array]:
    """Accept unless some player gains more than the tolerance explains.

    With a convex cost and residual r, moving a distance d gains at most r * (|F| + d). Constraints
    enter at their multipliers' prices, which can only overstate a feasible deviation's gain.
    """
    game, z = own_game(problem.game), outcome.x
    x, costs = z[: game.size], game.costs(z[: game.size])
    constrained = isinstance(problem.game, Lagrangian)
    prices = problem.game.rows_and_prices(z)[1] if constrained else 0 * x  # type: ignore[attr-defined]
    slack = jnp.clip(problem.residual(z), problem.tol, problem.ceiling)
    responses = search(game, x, prices, slack / problem.gain)
    field, reach = (jnp.sqrt(per_player(game, v**2)) for v in (game(x) + prices, x))
    terms = jnp.abs(costs) + (1 + reach) * problem.strength / problem.gain
    allowed = slack * (field + 1 / problem.gain) + 256 * jnp.finfo(x.dtype).eps * terms
    accepted = jnp.all((responses.gains <= allowed) & jnp.isfinite(costs))
    return outcome._replace(accepted=accepted), z.at[: game.size].set(responses.x)


@jax.jit
def _prefer(problem: Problem, new: Outcome, old: Outcome) -> Outcome:
    closer = problem.residual(new.x) < jnp.nan_to_num(problem.residual(old.x), nan=jnp.inf)
    better = new.accepted | (~old.stationary & (new.stationary | closer))
    return choose(better, new, old)._replace(iterations=new.iterations + old.iterations)


@jax.jit
def _restart(problem: Problem, responses: Array, outcome: Outcome, count: Array) -> Array:
    """The responses that refuted the last answer, or else a random point, ever farther out."""
    space, centre = problem.space, problem.space.default_point()
    sample = space.sample(jax.random.fold_in(jax.random.key(1), count))
    stretch = 1.0 if space.bounded else 2.0 ** (count // 2)
    elsewhere = space.project(centre + stretch * (sample - centre))
    return jnp.where(outcome.stationary & (count % 3 < 2), responses, elsewhere)


def _while(going: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
    if is_traced(state):
        return lax.while_loop(going, body, state)
    while going(state):
        state = body(state)
    return state


def _unless(skip: Any, change: Callable[[Any], Any], value: Any) -> Any:
    """A conditional written as a loop, which `vmap` skips when no member of the batch needs it."""
    return _while(lambda s: _not(s[0]), lambda s: (True, change(s[1])), (skip, value))[1]


def _value(scalar: Any) -> Any:
    """A Python number where possible, since arithmetic on concrete JAX scalars is slow."""
    return scalar if is_traced(scalar) or not isinstance(scalar, Array) else scalar.item()


def _not(flag: Any) -> Any:
    return _value(flag) ^ True


def _both(*flags: Any) -> Any:
    result = True
    for flag in flags:
        result = result & _value(flag)
    return result
