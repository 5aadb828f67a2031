"""Whether an equilibrium stands alone, or lies on a whole segment of them."""

from typing import Any

import numpy as np
import scipy

from nashflow._errors import InputError, NotConverged
from nashflow.core import Game
from nashflow.core._compile import compiled

from ._constraints import own_game
from ._linearised import linearised
from ._problem import ripple
from ._relax import is_polyhedron
from .direct import Program

_TIE = 1e-7  # A slack or a force this small, relative to its terms, counts as none
_linearised = compiled(linearised)


def is_isolated(game: Game, z: np.ndarray) -> bool:
    """Whether no move of the strategy keeps the equilibrium conditions, linearised at `z`.

    Such moves form a cone. A coordinate with slack must keep its force at zero, one with force must
    stay at its bound, and one with neither must do either: a mixed-integer program searches them.
    """
    program = Program.of(_linearised(game, z)) if is_polyhedron(game.space) else None
    if program is None or not np.isfinite(program.offset).all():
        raise InputError(
            "`isolated` needs sets made of boxes and simplices, and a Jacobian of F that is "
            "finite, and small or sparse. Solve from other values of `start` to look for others."
        )
    conditions, (lower, upper) = program.conditions, program.limits
    z = _with_sums(program, z)
    force = conditions @ z + program.constants
    forced = abs(force) > _TIE * (abs(conditions) @ abs(z) + abs(program.constants))
    near = _TIE * np.minimum(upper - lower, 1 + abs(z))
    side = (z - lower <= near).astype(int) - (upper - z <= near)
    held = (lower == upper) | (forced & (side != 0))
    lengths = scipy.sparse.linalg.norm(conditions, axis=1)
    rows = (conditions / np.where(lengths > 0, lengths, 1.0)[:, None]).tocsr()[~held][:, ~held]
    aim = (ripple(len(z), xp=np) * (np.arange(len(z)) < own_game(game).size))[~held]
    return not (aim.any() and any(_can_move(rows, side[~held], sign * aim) for sign in (1, -1)))


def _with_sums(program: Program, z: np.ndarray) -> np.ndarray:
    """`z` with the multipliers of the simplices' sums, which level F on each one's support."""
    full = np.pad(z, (0, program.size - len(z)))
    if len(full) > len(z):
        n = len(program.offset)
        sums, force = program.parts[-1].matrix, (program.conditions @ full + program.constants)[:n]
        full[len(z) :] = -(sums @ (force * z[:n])) / np.maximum(sums @ z[:n], 1e-300)
    return full


def _can_move(rows: scipy.sparse.csr_array, side: np.ndarray, aim: Any) -> bool:
    """Whether a move within the unit cube makes way along `aim`. `side` is 1 at a lower bound."""
    tied = side != 0
    moves = scipy.sparse.diags_array(side.astype(float)).tocsr()[tied]
    forces, choice = moves @ rows, scipy.sparse.eye_array(int(tied.sum()))
    most = np.sqrt(len(aim))

    def between(left: object, right: object, low: float, high: float) -> object:
        return scipy.optimize.LinearConstraint(scipy.sparse.hstack([left, right]), low, high)

    found = scipy.optimize.milp(
        np.append(-aim, np.zeros(tied.sum())),
        integrality=np.arange(len(aim) + tied.sum()) >= len(aim),
        bounds=scipy.optimize.Bounds(
            np.append(-1.0 * (side <= 0), np.zeros(tied.sum())),
            np.append(1.0 * (side >= 0), np.ones(tied.sum())),
        ),
        constraints=[
            between(rows[~tied], scipy.sparse.csr_array(((~tied).sum(), tied.sum())), 0, 0),
            between(moves, -choice, -np.inf, 0),
            between(forces, 0 * choice, 0, np.inf),
            between(forces, most * choice, -np.inf, most),
        ],
        options={"time_limit": 30, "mip_rel_gap": 1e3},
    )
    if found.fun is not None and found.fun < -1e-4:
        return True
    if not found.success:
        raise NotConverged("Whether the equilibrium is isolated was not settled in 30 seconds.")
    return False
