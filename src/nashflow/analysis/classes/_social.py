"""Social convexity (Even-Dar, Mansour and Nadav)."""

from dataclasses import replace

import jax
import numpy as np
from jax import Array

from nashflow.core import Game
from nashflow.core._degree import degree

from ._descent import quick_jit
from ._search import Inequality, Search
from ._values import bend, chord
from ._verdict import NO_COUNTEREXAMPLE, Verdict
from ._weights import positive_weights


def socially_convex(search: Search) -> Verdict:
    quadratic = has_quadratic_costs(search)
    claim = Inequality(bend, _hessian if quadratic else None, quadratic)
    units, own = search.by_player()
    concave = search.examine(claim, -units, ~own)
    if concave.status == "refuted":
        x, y = concave.tried.pair[0]
        stays = ~(own & (x != y)).any(1)
        bends = np.where(stays, units @ (concave.tried.terms - concave.tried.rounding)[0], -np.inf)
        player = int(units[bends.argmax()].argmax())
        reason = f"{chord(player, '>')}, where others alone move"
        return Verdict("refuted", reason, {**concave.witness, "player": player})
    refutation = (
        "over the witness pairs, C_i(x) + C_i(y) - 2 C_i((x + y) / 2) averages <= 0, some < 0"
    )
    verdict = positive_weights(search, claim, "the spectra of the quadratic costs", refutation)
    if verdict.status == "proved" and concave.status != "proved":
        return replace(verdict, status="unrefuted", reason=NO_COUNTEREXAMPLE)
    return verdict


def has_quadratic_costs(search: Search) -> bool:
    """Whether the traced costs show that they are at most quadratic."""
    return degree(search.game.costs, search.center) <= 2


@quick_jit
def _hessian(game: Game, x: Array, weights: Array) -> Array:
    return jax.hessian(lambda x: weights @ game.costs(x))(x)
