"""Saying why no equilibrium was certified, and proving, where possible, that there is none."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy

from nashflow.core import Box, Game, Simplices
from nashflow.core._degree import degree

from ._constraints import Lagrangian, own_game
from ._equilibrium import Equilibrium
from ._plan import DENSE
from ._problem import Problem
from ._relax import factors, relax


def diagnose(problem: Problem, result: Equilibrium) -> tuple[str, str]:
    """The status of a failed search, and a message for the user."""
    game = problem.game
    if result.status == "profitable_deviation":
        return result.status, _deviation(game, result)
    if proved := _proof(game):
        return proved
    if not np.isfinite(result.residual):
        return "not_found", (
            "No equilibrium was found: F is NaN or infinite at the points tried. Shrink the sets "
            "to where the game is defined, or give a `start` there."
        )
    target = float(problem.tol / problem.gain)
    if target < result.residual <= 1e-9 * problem.strength / problem.gain:
        advice = "That is near the rounding error of F, so raise `tol` or rescale the game."
    else:
        advice = (
            "The game may have none, or may not be monotone (see `classify`)"
            + (", or nothing may satisfy its constraints" if isinstance(game, Lagrangian) else "")
            + ". Bounded sets or another `start` may help."
        )
    return "not_found", (
        f"No equilibrium was found. The best point has residual {result.residual:.3g} (tolerance "
        f"{target:.3g}) and norm {np.linalg.norm(result.x):.3g}. {advice}"
    )


def _deviation(game: Game, result: Equilibrium) -> str:
    who = "a player"
    if not isinstance(game, Lagrangian):
        gains = np.asarray(result.gains)
        who = f"player {gains.argmax()}, who can gain {gains.max():.3g},"
    return (
        f"No equilibrium was found. The first-order conditions hold at the best point, but {who} "
        "would deviate from it. That player's cost is not smooth and convex in its own strategy, "
        "so the game may have no pure equilibrium. Another `start` may find one."
    )


def _proof(game: Game) -> tuple[str, str] | None:
    """A proof of failure, from the affine rows of the first-order conditions on a polyhedron."""
    if not all(isinstance(space, Box | Simplices) for space in factors(game.space)):
        return None
    relaxed, n = relax(game), own_game(game).size
    box: Any = relaxed.space
    rows = _affine_rows(relaxed, n) if isinstance(game, Lagrangian) else None
    if rows and _refuted(*rows, box, n):
        return "infeasible", (
            "No point of the players' sets satisfies the constraints, so no equilibrium exists. "
            "Loosen the constraints."
        )
    rows = _affine_rows(relaxed, 0)
    if rows and _refuted(*rows, box, 0):
        return "no_equilibrium", (
            "No equilibrium exists: F is affine, and at every feasible point it drives some "
            "player off to infinity. Bound the sets, or check the signs: players minimise."
        )
    return None


def _affine_rows(game: Game, first: int) -> tuple[Any, np.ndarray] | None:
    """(A, b) for the rows of F from `first` on, if they are certainly affine."""
    if first == 0 and game.affine_form is not None:
        matrix, offset = game.affine_form
        if not isinstance(matrix, jax.Array):
            matrix = scipy.sparse.coo_array(
                (matrix.data, np.asarray(matrix.indices).T), matrix.shape
            )
        return scipy.sparse.csr_array(matrix), np.asarray(offset)
    if game.size > DENSE:
        return None
    zero, rows = jnp.zeros(game.size), (lambda z: _constraint_rows(game, z)) if first else game
    if degree(rows, zero) > 1:
        return None
    return scipy.sparse.csr_array(np.asarray(jax.jacfwd(rows)(zero))), np.asarray(rows(zero))


def _constraint_rows(game: Game, z: jax.Array) -> jax.Array:
    """The rows of F that belong to multipliers, without evaluating the user's game."""
    if not isinstance(game, Lagrangian):
        return jnp.zeros(0)
    x = z[: game.game.size]
    return jnp.concatenate([_constraint_rows(game.game, x), -game.rows(x)])


def _refuted(matrix: Any, offset: np.ndarray, box: Box, first: int) -> bool:
    """Whether some direction d in which the box is endless has <d, A z + b> < 0 for all z in it.

    At an equilibrium <d, F> >= 0 for all such d. The rows of A are the coordinates from `first`
    on. A linear program proposes d (Farkas' lemma); the check after it trusts only rounding.
    """
    lower, upper = np.asarray(box.lower), np.asarray(box.upper)
    ends = np.where(np.isinf([lower[first:], upper[first:]]), [[-1.0], [1.0]], 0.0)
    scale = np.maximum(abs(matrix).max(axis=1).toarray().ravel(), np.abs(offset))
    scale = 1 / np.where(scale > 0, scale, 1.0)
    # Variables: d, then the positive and the negative part of A' d, which the bounds price.
    prices = np.concatenate([upper, -lower])
    identity = scipy.sparse.eye_array(len(lower))
    program = scipy.optimize.linprog(
        np.concatenate([scale * offset, np.where(np.isinf(prices), 0, prices)]),
        A_eq=scipy.sparse.hstack([matrix.T * scale, -identity, identity]),
        b_eq=np.zeros(len(lower)),
        bounds=np.vstack([ends.T, np.outer(np.isfinite(prices), [0, 1e20])]),
        options={"time_limit": 2.0},
    )
    if not program.success:
        return False
    d = scale * np.clip(program.x[: len(offset)], *ends)
    slope = matrix.T @ d
    slope[np.abs(slope) <= 4 * np.finfo(float).eps * (abs(matrix).T @ np.abs(d))] = 0
    terms = np.concatenate(
        [d * offset, slope * np.where(slope > 0, upper, np.where(slope < 0, lower, 0))]
    )
    return bool(terms.sum() < -1e-10 * np.abs(terms).sum())
