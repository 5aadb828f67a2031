"""Which methods to try, from a game's structure, and running them in turn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jax import Array, lax

from nashflow.core import Box, Game
from nashflow.core._arrays import is_traced
from nashflow.core.forms import AffineGame, BlackBoxGame

from ._constraints import own_game
from ._loops import both, negate, pick, plain, repeat, unless
from ._problem import Iterate, Problem, keep_better
from ._relax import can_relax
from .methods._anderson import anderson
from .methods._extragradient import extragradient
from .methods._interior import interior_point, sparse_interior_point
from .methods._matrix import matrix_game, pruned_matrix_game
from .methods._newton import newton, newton_krylov
from .methods._pivoting import pivoting

TINY = 32  # Up to this size, Newton's method is the cheapest way in
SMALL = 256  # Up to this size, a dense Jacobian costs next to nothing
DENSE = 3000  # Up to this size, a dense Jacobian is affordable
_MAX_RUNS = 200

Method = Callable[[Problem, Array], tuple[Array, Array]]


class Stage(NamedTuple):
    """One method in a plan.

    Attributes:
        persists: Whether it runs again for as long as each run lowers the residual by a tenth.
            Such a stage is left out when trying further starts.
        afresh: Whether it begins at the starting point, not at the best point so far.
    """

    method: Method
    persists: bool = False
    afresh: bool = False


def plan(game: Game, traced: bool) -> list[Stage]:
    """The stages in order: quick ones first, sure ones later, and Newton's method last."""
    if game.size > DENSE and isinstance(own_game(game), BlackBoxGame):  # Its derivative is dense
        return [Stage(anderson, persists=True), Stage(extragradient, persists=True)]
    finish = Stage(newton if game.size <= DENSE else newton_krylov)
    stages = _openings(game, traced)
    if game.size <= DENSE and can_relax(game.space):
        stages += [Stage(interior_point, afresh=True), finish]
    elif _is_sparse(game) and isinstance(game.space, Box):
        stages += [Stage(sparse_interior_point, afresh=True)]
    return [*stages, Stage(extragradient, persists=True), finish]


def _openings(game: Game, traced: bool) -> list[Stage]:
    if game.zero_sum_matrix is not None:
        short, long = sorted(game.zero_sum_matrix.shape)
        methods = [pruned_matrix_game] * (long > SMALL) + [matrix_game] * (short <= 2 * DENSE)
        return [Stage(method) for method in methods]
    if game.size <= TINY:
        # Under `vmap`, one host kernel for the whole batch beats a batch of LAPACK calls.
        form = game.affine_form if traced and isinstance(game.space, Box) else None
        return [Stage(pivoting)] * (form is not None and isinstance(form[0], Array)) + [
            Stage(newton)
        ]
    if game.size <= SMALL:
        return [Stage(anderson), Stage(newton)]
    return [Stage(anderson, persists=game.size > DENSE), Stage(newton_krylov)]


def _is_sparse(game: Game) -> bool:
    return isinstance(game, AffineGame) and game.is_sparse


def run_plan(problem: Problem, first: Iterate, thorough: Any) -> Iterate:
    """Run stages until one solves the problem. A small one is then polished by the last stage."""
    stages = plan(problem.game, is_traced(first))
    last = len(stages) - 1

    def advance(state: tuple[Any, Any, Iterate]) -> tuple[Any, Any, Iterate]:
        index, runs, best = state

        def stage_is(test: Callable[[Stage], bool]) -> Any:
            return sum(index == i for i, stage in enumerate(stages) if test(stage)) > 0

        persists = stage_is(lambda stage: stage.persists)
        answer = pick(stage_is(lambda stage: stage.afresh), first.x, best.x), first.iterations
        # Each method appears once, so that a traced plan compiles it once.
        for method in dict.fromkeys(stage.method for stage in stages):
            due = both(stage_is(lambda s, m=method: s.method is m), thorough | negate(persists))  # type: ignore[misc]
            answer = unless(negate(due), partial(_apply, method, problem), answer)
        new = keep_better(problem, best, *answer)
        residual = plain(new.residual)
        again = persists & (residual < 0.9 * plain(best.residual)) & (runs < _MAX_RUNS)
        rough = (problem.size <= SMALL) & (index < last) & (residual > 1e-4 * plain(problem.tol))
        return pick(new.solved, pick(rough, last, last + 1), index + negate(again)), runs + 1, new

    return repeat(lambda state: state[0] <= last, advance, (0, 0, first))[2]


def _apply(method: Method, problem: Problem, answer: tuple[Array, Array]) -> tuple[Array, Array]:
    x = answer[0]
    if is_traced(x):  # Or XLA would hoist what depends on the game alone out of a skipped loop
        problem, x = lax.optimization_barrier((problem, x))
    return method(problem, x)
