"""Which methods to try, from a game's structure, and running them in turn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._loops import both, negate, pick, plain, repeat, unless
from nashflow.core.forms import AffineGame, BlackBoxGame

from ._constraints import own_game, rows_of
from ._problem import DENSE, SMALL, TINY, Problem, is_explicit
from ._relax import can_relax, is_polyhedron, is_two_simplices
from .methods._anderson import anderson
from .methods._direct import direct_first, direct_last
from .methods._extragradient import extragradient
from .methods._interior import interior_point, sparse_interior_point
from .methods._matrix import matrix_game, pruned_matrix_game
from .methods._newton import newton, newton_krylov
from .referee import Rest, check_rest

_MAX_RUNS = 200

Method = Callable[[Problem, Array], tuple[Array, Array]]


class Stage(NamedTuple):
    """One method in a plan.

    Attributes:
        persists: Whether it runs again for as long as each run lowers the residual by a tenth.
        once: Whether it is left out when trying further starts, as one that persists is.
        afresh: Whether it begins at the starting point, not at the best point so far.
    """

    method: Method
    persists: bool = False
    once: bool = False
    afresh: bool = False


class Iterate(NamedTuple):
    """The best point so far, and the steps taken over all methods."""

    x: Array
    rest: Rest
    iterations: Any


def plan(problem: Problem, traced: bool, has_start: bool) -> list[Stage]:
    """The stages in order: quick ones first, sure ones later, and Newton's method last."""
    game, own, rows = problem.game, own_game(problem.game), rows_of(problem.game)
    if game.size > DENSE and isinstance(own, BlackBoxGame):  # Its derivative is dense
        return [Stage(anderson, persists=True), Stage(extragradient, persists=True)]
    linear = problem.units.affine and is_polyhedron(game.space) and not (rows and rows.curved)
    finish = Stage(newton if game.size <= DENSE else newton_krylov)
    stages = []
    # An eager call has tried an explicit game's direct methods already, without compiling.
    if traced if is_explicit(game) else linear and (rows or is_two_simplices(game.space)):
        stages += [Stage(partial(direct_first, has_start=has_start), once=True, afresh=True)]
    stages += _openings(game)
    if game.size <= DENSE and can_relax(game.space):
        stages += [Stage(interior_point, afresh=True), finish]
    if linear:
        stages += [Stage(direct_last, once=True)]
    if linear and game.size > DENSE and isinstance(own, AffineGame) and own.is_sparse:
        stages += [Stage(sparse_interior_point, afresh=True)]
    return [*stages, Stage(extragradient, persists=True), finish]


def _openings(game: Game) -> list[Stage]:
    if game.zero_sum_matrix is not None:
        short, long = sorted(game.zero_sum_matrix.shape)
        methods = [pruned_matrix_game] * (long > SMALL) + [matrix_game] * (short <= 2 * DENSE)
        return [Stage(method) for method in methods]
    if game.size <= TINY:
        return [Stage(newton)]
    if game.size <= SMALL:
        return [Stage(anderson), Stage(newton)]
    own = own_game(game)
    if own is not game and game.size > DENSE and isinstance(own, AffineGame) and own.is_sparse:
        return []  # Multipliers make the map nearly a rotation, on which these two crawl
    return [Stage(anderson, persists=game.size > DENSE), Stage(newton_krylov)]


def run_plan(problem: Problem, start: Array, thorough: Any, has_start: bool) -> Iterate:
    """Run stages until one solves the problem. A small one is then polished by the last stage."""
    stages = plan(problem, is_traced(start), has_start)
    last = len(stages) - 1
    unknown: Any = np.asarray(np.inf, start.dtype)
    first = Iterate(start, Rest(np.False_, unknown, unknown), 0)  # type: ignore[arg-type]

    def advance(state: tuple[Any, Any, Iterate]) -> tuple[Any, Any, Iterate]:
        index, runs, best = state

        def stage_is(test: Callable[[Stage], bool]) -> Any:
            return sum(index == i for i, stage in enumerate(stages) if test(stage)) > 0

        persists = stage_is(lambda stage: stage.persists)
        wanted = thorough | negate(stage_is(lambda stage: stage.persists or stage.once))
        answer = pick(stage_is(lambda stage: stage.afresh), start, best.x), first.iterations
        # Each method appears once, so that a traced plan compiles it once.
        for method in dict.fromkeys(stage.method for stage in stages):
            due = both(stage_is(lambda s, m=method: s.method is m), wanted)  # type: ignore[misc]
            answer = unless(negate(due), partial(_apply, method, problem), answer)
        new = _keep_better(best, Iterate(answer[0], check_rest(problem, answer[0]), answer[1]))
        distance = plain(new.rest.distance)
        again = persists & (distance < 0.9 * plain(best.rest.distance)) & (runs < _MAX_RUNS)
        rough = (problem.size <= SMALL) & (index < last) & (distance > 1e-4 * plain(problem.tol))
        onwards = pick(new.rest.passed, pick(rough, last, last + 1), index + negate(again))
        return onwards, runs + 1, new

    return repeat(lambda state: state[0] <= last, advance, (0, 0, first))[2]


def _keep_better(best: Iterate, new: Iterate) -> Iterate:
    passes, passed = plain(new.rest.passed), plain(best.rest.passed)
    distance = plain(new.rest.distance)
    closer = (distance <= plain(best.rest.distance)) & (distance < np.inf)
    better = pick(passes == passed, closer, passes)
    kept = jax.tree.map(partial(pick, better), new, best)
    return kept._replace(iterations=plain(best.iterations) + plain(new.iterations))


def _apply(method: Method, problem: Problem, answer: tuple[Array, Array]) -> tuple[Array, Array]:
    x = answer[0]
    if is_traced(x):  # Or XLA would hoist what depends on the game alone out of a skipped loop
        problem, x = lax.optimization_barrier((problem, x))
    return method(problem, x)
