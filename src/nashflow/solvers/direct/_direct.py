"""Choosing a direct method, and checking its answer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import norm

from nashflow.core import Box, Game
from nashflow.core._explicit import Aggregate, Bilinear, Dense
from nashflow.core.sets._box import centre
from nashflow.solvers._constraints import Lagrangian, own_game
from nashflow.solvers._plan import SMALL
from nashflow.solvers._problem import FARTHEST

from ._box import balance_total, pivot_blocks
from ._simplex import simplex_method

_MOST_ENTRIES = 400**2  # Beyond about this, interior points outrun the simplex method


class Answer(NamedTuple):
    """A point with its natural residual, and the `size` of F around the set's default point."""

    x: np.ndarray
    residual: Any
    size: Any
    steps: int


def solve_directly(game: Game, start: Any, tol: float) -> Answer | None:
    """An answer whose residual is within `tol`, tightened where F is smaller than 1; or None."""
    if isinstance(game, Lagrangian) and game.size > SMALL:  # Spare writing out its matrix
        return None
    form, space, answer = game.explicit_form, game.space, None
    with np.errstate(all="ignore"):
        if isinstance(form, Bilinear) and form.matrix.size <= _MOST_ENTRIES:
            answer = _on_simplices(form)
        elif isinstance(space, Box) and (
            isinstance(form, Aggregate) or (isinstance(form, Dense) and game.size <= SMALL)
        ):
            answer = _on_box(form, np.asarray(space.lower), np.asarray(space.upper), start)
        if answer and answer.residual <= tol * min(answer.size, 1) and norm(answer.x) <= FARTHEST:
            return answer if _is_convex(own_game(game)) else None
    return None


def _is_convex(game: Game) -> bool:
    """Whether no player can gain by leaving a point at which the first-order conditions hold."""
    if not game.has_costs or game.smooth_convex:
        return True
    form, players = game.explicit_form, game.players
    assert form is not None
    assert players is not None
    owner, matrix = np.repeat(range(players.count), players.sizes), form.dense().matrix
    return bool(np.linalg.eigvalsh((matrix + matrix.T) * np.equal.outer(owner, owner))[0] > 0)


def _on_box(form: Aggregate | Dense, lower: np.ndarray, upper: np.ndarray, start: Any) -> Answer:
    middle = centre(lower, upper, np)
    method: Any = balance_total if isinstance(form, Aggregate) else pivot_blocks
    x, steps = method(form, lower, upper, middle if start is None else np.asarray(start))
    x = x.clip(lower, upper)
    residual = norm(form(x).clip(x - upper, x - lower))
    return Answer(x, residual, norm(form(middle)[lower < upper]), steps)


def _on_simplices(form: Bilinear) -> Answer | None:
    if (found := simplex_method(form.matrix)) is None:
        return None
    z, steps, (m, n) = found[0].astype(form.matrix.dtype), found[1], form.matrix.shape
    field = form(z)
    residual = norm([_face_residual(z[own], field[own]) for own in (np.s_[:m], np.s_[m:])])
    middle = np.repeat([1 / m, 1 / n], [m, n])
    nearby = 0.9 * middle  # A tenth of the way to each player's first action
    nearby[[0, m]] += 0.1
    return Answer(z, residual, max(_slope(form(at), m) for at in (middle, nearby)), steps)


def _slope(field: np.ndarray, rows: int) -> Any:
    """The size of F along two simplices."""
    first, second = field[:rows], field[rows:]
    return np.hypot(norm(first - first.mean()), norm(second - second.mean()))


def _face_residual(x: np.ndarray, field: np.ndarray) -> Any:
    """The natural residual on a simplex if x - F projects onto the face of x; else infinity."""
    used = x > 0
    excess = field - field[used].mean()
    return norm(excess[used]) if ((x > excess) == used).all() else np.inf
