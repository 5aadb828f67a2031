"""Looking for an equilibrium from one start after another, until the referee accepts one."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core._compile import compiled
from nashflow.core._loops import both, negate, pick, plain, repeat, unless

from ._plan import run_plan
from ._problem import SMALL, Problem, choose, scattered
from .methods._kink import ELLIPSOID_SIZE, averaged_descent, ellipsoid
from .referee import Verdict, judge

_STARTS = 12


class Outcome(NamedTuple):
    """The verdict on the best candidate, and the steps taken over all methods."""

    verdict: Verdict
    iterations: Any


def search(problem: Problem, start: Array | None) -> Outcome:
    """Look for an equilibrium from `start` and, failing that, from other starts.

    Each turn of the one loop proposes a candidate and has it judged, so that a traced call compiles
    every method and the referee once.
    """
    first = problem.units.centre if start is None else start
    kink_methods = _kink_methods(problem)
    turns = len(kink_methods) + (_STARTS if problem.size <= SMALL else 2)

    def turn(state: tuple[Any, ...]) -> tuple[Any, ...]:
        count, x, last, kept = state
        # Methods for kinks take the turns after the first, unless that came to a smooth rest.
        unsettled = negate(kept.verdict.stationary) | plain(kept.verdict.on_kink)
        at_kink = both((count > 0) & (count <= len(kink_methods)), unsettled)
        aimed = _tightened(problem, last.rough)

        def follow_plan(answer: tuple[Array, Array]) -> tuple[Array, Array]:
            best = run_plan(aimed, answer[0], (count == 0) | last.rough, start is not None)
            return best.x, best.iterations

        # The ellipsoid needs no good start, and the best point so far may be absurdly far out.
        x = pick(at_kink, pick(count < len(kink_methods), first, kept.verdict.x), x)
        answer = unless(at_kink, follow_plan, (x, 0 * count))
        for place, method in enumerate(kink_methods, 1):
            due = both(at_kink, count == place)
            answer = unless(negate(due), lambda a, m=method: m(problem, a[0]), answer)  # type: ignore[misc]
        verdict = judge(problem, answer[0])
        new = Outcome(verdict, answer[1])
        kept = unless(count == 0, lambda new: _prefer(new, kept), new)
        x = unless(verdict.accepted, lambda _: _restart(problem, verdict, count), x)
        return count + 1, x, verdict, kept

    def going(state: tuple[Any, ...]) -> Any:
        return both(state[0] < turns, negate(state[3].verdict.accepted))

    nothing = _no_verdict(problem, first)
    return repeat(going, turn, (0, first, nothing, Outcome(nothing, 0)))[3]


def _kink_methods(problem: Problem) -> list[Any]:
    if not problem.units.kinked:
        return []
    return [ellipsoid] * (problem.size <= ELLIPSOID_SIZE) + [averaged_descent]


def _no_verdict(problem: Problem, x: Array) -> Verdict:
    """Zeros in the shape of a verdict, which a traced loop needs before its first turn."""
    if not isinstance(x, jax.core.Tracer):
        return Verdict(*[np.False_] * len(Verdict._fields))  # type: ignore[arg-type]
    return jax.tree.map(jnp.zeros_like, jax.eval_shape(judge, problem, x))


def _tightened(problem: Problem, rough: Any) -> Problem:
    """Where the residual itself lets a player gain too much, the methods must aim lower."""
    tol = unless(negate(rough), lambda tol: 1e-5 * tol, problem.tol)
    return problem if tol is problem.tol else eqx.tree_at(lambda p: p.units.tol, problem, tol)


@compiled
def _prefer(new: Outcome, old: Outcome) -> Outcome:
    ours, theirs = new.verdict, old.verdict
    closer = ours.distance < theirs.distance
    better = ours.accepted | (~theirs.stationary & (ours.stationary | closer))
    return choose(better, new, old)._replace(iterations=new.iterations + old.iterations)


@compiled
def _restart(problem: Problem, verdict: Verdict, count: Array) -> Array:
    """The last answer if it was only rough, the responses that refuted it, or a new point."""
    elsewhere = scattered(problem.space, count, jnp.where(verdict.faded, 1.0, 2.0 ** (count // 2)))
    if verdict.responses is None:
        return elsewhere
    moved = verdict.x.at[: verdict.responses.x.size].set(verdict.responses.x)
    refuted = verdict.stationary & (count % 3 < 2)
    return jnp.where(verdict.rough, verdict.x, jnp.where(refuted, moved, elsewhere))
