"""Regret against each round's own equilibrium."""

from typing import Any

import jax
import numpy as np
from jax import Array

from nashflow._errors import NotConverged
from nashflow.core import Game
from nashflow.core._compile import compiled
from nashflow.core._function import Function
from nashflow.dynamics import Run
from nashflow.solvers import solve

from ._regret import Regret, regret
from ._replay import Replay, each_run

# Beyond this many games, compiling one loop over them costs less than solving them in turn.
_SOLVED_IN_TURN = 1000


@each_run
def dynamic_regret(run: Run, *, reference: Any = "previous") -> Regret:
    """`regret` against an equilibrium of each round's game; `comparator` holds them by round.

    In monotone games no round's one-step regret is then negative. The sum stays sublinear only if
    the equilibria move little.

    Raises:
        NotConverged: Some round's equilibrium was not found.
    """
    replay = Replay.of(run)
    rounds, places = replay.distinct()
    by_rule = run.online is not None and isinstance(run.online.games, Function)
    if by_rule or len(rounds) > _SOLVED_IN_TURN:
        equilibria, solved = _equilibria(replay, rounds)
    else:
        equilibria, solved = zip(*(_point(_game(replay, k)) for k in rounds), strict=True)
    if not np.all(solved):
        raise NotConverged(
            f"No equilibrium was found for round {rounds[np.argmin(solved)] + 1}. "
            "Pass comparators of your own to `regret`, one row for each round."
        )
    return regret(run, np.asarray(equilibria)[places], reference=reference)


_game = compiled(Replay.game)


def _point(game: Game) -> tuple[Array, Array]:
    found = solve(game, strict=False)
    return found.x, found.converged


@compiled
def _equilibria(replay: Replay, rounds: Array) -> tuple[Array, Array]:
    return jax.lax.map(lambda k: _point(replay.game(k)), rounds)
