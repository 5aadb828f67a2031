"""Saying why no equilibrium was certified, and proving, where possible, that there is none."""

import jax.numpy as jnp
import numpy as np
import scipy

from nashflow.core import Game
from nashflow.core._arrays import in_numpy
from nashflow.core._function import blank
from nashflow.core._kinks import Kink, kinks
from nashflow.core._sparse import SparseMatrix
from nashflow.core.forms import BlackBoxGame

from ._constraints import Rows, own_game, rows_of
from ._linearised import linearised
from ._problem import DENSE, SMALL, Problem, is_explicit
from ._relax import bounds, is_polyhedron, membership
from .direct import Program, is_optimised
from .methods._kink import ELLIPSOID_SIZE
from .referee import Verdict


def diagnose(problem: Problem, verdict: Verdict) -> tuple[str, str]:
    """The status of a failed search, and a message for the user."""
    if verdict.stationary:
        return "profitable_deviation", f"No equilibrium was found. {_deviation(problem, verdict)}"
    return _proof(problem) or ("not_found", f"No equilibrium was found. {_cause(problem, verdict)}")


def early_proof(problem: Problem) -> bool:
    """Whether a program that its library could not solve is proved to have no solution."""
    if rows_of(problem.game) is None:
        return False
    was_tried = problem.size <= SMALL or is_optimised(problem.game)
    return was_tried and _proof(problem) is not None


def _cause(problem: Problem, verdict: Verdict) -> str:
    game, units = problem.game, problem.units
    if verdict.faded:
        return (
            "F fades towards infinity without changing sign, so the best point, of norm "
            f"{np.linalg.norm(verdict.x):.3g}, is running away. A cost may have no minimum: bound "
            "the sets, or add a small quadratic cost."
        )
    if not np.isfinite(verdict.residual):
        return (
            "F is NaN or infinite at the points tried. Shrink the sets to where the game is "
            "defined, or give a `start` there."
        )
    target = float(problem.tol / units.gain)
    if target < verdict.residual <= 1e-9 * units.strength / units.gain:
        advice = "That is near the rounding error of F, so raise `tol` or rescale the game."
    else:
        advice = _kink_advice(game) + (
            "The game may have none, or may not be monotone (see `classify`)"
            + (", or nothing may satisfy its constraints" if rows_of(game) else "")
            + ". Bounded sets or another `start` may help."
        )
    scaled = ", less for this game's units" * bool(verdict.residual <= target)
    return (
        f"The best point has residual {verdict.residual:.3g} (tolerance {target:.3g}{scaled}) and "
        f"norm {np.linalg.norm(verdict.x):.3g}. {advice}"
    )


def _kink_advice(game: Game) -> str:
    own, rows = own_game(game), rows_of(game)
    if rows and (found := [k for k in kinks(rows, blank(own.size)) if "root" not in k.operation]):
        return (
            f"A constraint has a kink ({found[0]}), but must be smooth. Give each of its pieces a "
            "row of its own. "
        )
    if found := _cost_kinks(own):
        return (
            f"It may lie on a kink of a cost ({found[0]}). Those are solved for convex costs of up "
            f"to {ELLIPSOID_SIZE} variables in all. Smooth the kink, as with sqrt(u**2 + 1e-6) for "
            "abs(u), or pay for a new variable t under `Linear` constraints t >= u and t >= -u. "
        )
    if not isinstance(own, BlackBoxGame) and (found := _jumps(kinks(own, blank(own.size)))):
        return (
            f"F may jump across zero at a kink ({found[0]}). Smooth it, or give the players' costs "
            "to `Game.from_costs`. "
        )
    return ""


def _cost_kinks(game: Game) -> list[Kink]:
    return kinks(lambda y: game.deviation_costs(y, y), blank(game.size)) if game.has_costs else []


def _jumps(found: list[Kink]) -> list[Kink]:
    return [kink for kink in found if kink.may_jump]


def _deviation(problem: Problem, verdict: Verdict) -> str:
    assert verdict.responses is not None
    gains = np.asarray(verdict.responses.gains)
    advice = "Another `start` may find one."
    if found := _jumps(_cost_kinks(own_game(problem.game))):
        advice = (
            f"No gradient sees a jump or a kink in a cost ({found[0]}). Solve once for each side "
            "of it, with the sets cut there, and check each answer with `best_responses`."
        )
    return (
        f"The first-order conditions hold at the best point, but player {gains.argmax()}, who can "
        f"gain {gains.max():.3g}, would deviate from it. That player's cost is not smooth and "
        f"convex in its own strategy, so the game may have no pure equilibrium. {advice}"
    )


def _proof(problem: Problem) -> tuple[str, str] | None:
    """A proof of failure, from the affine rows of the first-order conditions on a polyhedron."""
    game, own, rows = problem.game, own_game(problem.game), rows_of(problem.game)
    if not is_polyhedron(game.space):
        return None
    if rows is not None and _refuted(_feasibility(own, rows), own.size):
        return "infeasible", (
            "No point of the players' sets satisfies the constraints, so no equilibrium exists. "
            "Loosen the constraints."
        )
    if not is_explicit(game):
        if not problem.units.affine or game.size > DENSE or (rows and rows.curved):
            return None
        game = linearised(game, jnp.zeros(game.size))
    if not own.space.bounded and _refuted(Program.of(game), 0):
        return "no_equilibrium", (
            "No equilibrium exists: F is affine, and at every feasible point it drives some "
            "player off to infinity. Bound the sets, or check the signs: players minimise."
        )
    return None


def _feasibility(game: Game, rows: Rows) -> Program:
    """The sets and the linear constraints, without F."""
    space, count = in_numpy(game.space), len(rows.bound)
    linear = in_numpy(Rows(rows.matrix, rows.bound, (), rows.equality[:count]))
    zero = SparseMatrix.zeros(game.size)
    return Program(zero, np.zeros(game.size), *bounds(space), (linear, membership(space)))


def _refuted(program: Program, first: int) -> bool:
    """Whether some direction d in which the box is endless has <d, A z + b> < 0 for all z in it.

    At an equilibrium <d, F> >= 0 for all such d. The rows of A are the coordinates from `first`
    on. A linear program proposes d (Farkas' lemma); the check after it trusts only rounding.
    """
    lower, upper = program.limits
    matrix, offset = program.conditions.tocsr()[first:], program.constants[first:]
    if not len(offset):
        return False
    ends = np.where(np.isinf([lower[first:], upper[first:]]), [[-1.0], [1.0]], 0.0)
    scale = np.maximum(abs(matrix).max(axis=1).toarray().ravel(), np.abs(offset))
    scale = 1 / np.where(scale > 0, scale, 1.0)
    # Variables: d, then the positive and the negative part of A' d, which the bounds price.
    prices = np.concatenate([upper, -lower])
    identity = scipy.sparse.eye_array(len(lower))
    proposal = scipy.optimize.linprog(
        np.concatenate([scale * offset, np.where(np.isinf(prices), 0, prices)]),
        A_eq=scipy.sparse.hstack([matrix.T * scale, -identity, identity]),
        b_eq=np.zeros(len(lower)),
        bounds=np.vstack([ends.T, np.outer(np.isfinite(prices), [0, 1e20])]),
        options={"time_limit": 2.0},
    )
    if not proposal.success:
        return False
    d = scale * np.clip(proposal.x[: len(offset)], *ends)
    slope = matrix.T @ d
    slope[np.abs(slope) <= 4 * np.finfo(float).eps * (abs(matrix).T @ np.abs(d))] = 0
    terms = np.concatenate(
        [d * offset, slope * np.where(slope > 0, upper, np.where(slope < 0, lower, 0))]
    )
    return bool(terms.sum() < -1e-10 * np.abs(terms).sum())
