"""One-step and two-step regret."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Game
from nashflow.core._affine import is_affine
from nashflow.core._compile import compiled
from nashflow.core._path_integral import judged, trusted
from nashflow.core._quadrature import Tolerance
from nashflow.dynamics import Run

from ._hindsight import minimum
from ._replay import Replay, each_run


class Regret(NamedTuple):
    """Running sums over the rounds, where I_t(a, b) is round t's path integral from a to b.

    Attributes:
        step: The rounds 1, ..., T. Divide a regret by it for its average.
        one_step: The sum of I_t(u, x_t).
        two_step: The sum of I_t(o_t, x_t) - I_t(o_t, u).
        linear: The sum of `<F_t(x_t), x_t - u>`, which bounds `one_step` in monotone games.
        comparator: u; one row for each round if it moves.
        exact: False if u was found by a search that is only local.
    """

    step: np.ndarray
    one_step: np.ndarray
    two_step: np.ndarray
    linear: np.ndarray
    comparator: np.ndarray
    exact: bool


@each_run
def regret(run: Run, comparator: Any = None, *, reference: Any = "previous") -> Regret:
    """The regrets of Gemp and Mahadevan after each round of `run`, from the true maps.

    They are integrals of F, which does not see a jump in a cost. `player_regret` does.

    Args:
        run: Played with `record="x"`.
        comparator: u: a joint strategy, or an array with one row for each round. The default is
            `best_fixed(run, reference=reference)`.
        reference: o_t: "previous" for x_(t-1), "played" for x_t, a joint strategy, or an array
            with one row for each round.
    """
    replay = Replay.of(run)
    references = replay.references(reference)
    comparator, exact = minimum(replay, references) if comparator is None else (comparator, True)
    comparators = replay.points(comparator, "comparator")
    sides, first_order = _rounds(replay, references, comparators)
    direct, to_play, to_comparator = np.asarray(trusted(*sides)).T
    one_step, two_step, linear = np.cumsum([direct, to_play - to_comparator, first_order], axis=1)
    moves = getattr(comparator, "ndim", 1) == 2
    used = np.asarray(comparators)[np.s_[:] if moves else 0]
    return Regret(np.arange(1, run.steps + 1), one_step, two_step, linear, used, exact)


@compiled
def _rounds(replay: Replay, references: Array, comparators: Array) -> tuple[Any, ...]:
    def one(game: Game, x: Array, o: Array, u: Array, negligible: Array) -> tuple[Any, ...]:
        ends = jnp.stack([u, o, o]), jnp.stack([x, x, u])
        at_once = 3 if is_affine(game) else None
        tol = Tolerance(absolute=negligible)
        sides = jax.lax.map(
            lambda side: judged(game, side[0], side[1], tol=tol), ends, batch_size=at_once
        )
        return sides, game(x) @ (x - u)

    return replay.each(one, references, comparators, replay.negligible())
