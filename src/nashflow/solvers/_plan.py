"""Which methods to try, from a game's structure."""

from collections.abc import Callable
from typing import NamedTuple

from jax import Array

from nashflow.core import Box, Game
from nashflow.core.forms import AffineGame

from ._problem import Problem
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


class Stage(NamedTuple):
    """One method in a plan. It runs only while the game is unsolved, unless it `polishes`.

    Attributes:
        repeats: How often it may run, for as long as each run lowers the residual by a tenth.
        afresh: Whether it begins at the starting point, not at the best point so far.
    """

    method: Callable[[Problem, Array], tuple[Array, Array]]
    repeats: int = 1
    afresh: bool = False
    polishes: bool = False


def plan(game: Game, traced: bool) -> list[Stage]:
    """The stages to run in order: quick ones first, sure ones last."""
    finish = newton if game.size <= DENSE else newton_krylov
    stages = _openings(game, traced)
    if game.size <= DENSE and can_relax(game.space):
        stages += [Stage(interior_point, afresh=True), Stage(finish, polishes=game.size <= SMALL)]
    elif _is_sparse(game) and isinstance(game.space, Box):
        stages += [Stage(sparse_interior_point, afresh=True)]
    return [*stages, Stage(extragradient, repeats=100), Stage(finish)]


def _openings(game: Game, traced: bool) -> list[Stage]:
    if game.zero_sum_matrix is not None:
        return _matrix_stages(*game.zero_sum_matrix.shape)
    if game.size <= TINY:
        # Under `vmap`, one host kernel for the whole batch beats a batch of LAPACK calls.
        pivots = traced and game.affine_form is not None and not _is_sparse(game)
        return [Stage(pivoting)] * (pivots and isinstance(game.space, Box)) + [Stage(newton)]
    if game.size <= SMALL:
        return [Stage(anderson), Stage(newton)]
    return [Stage(anderson, repeats=1 if game.size <= DENSE else 100), Stage(newton_krylov)]


def _matrix_stages(rows: int, columns: int) -> list[Stage]:
    stages = [Stage(pruned_matrix_game)] if max(rows, columns) > SMALL else []
    return stages + [Stage(matrix_game)] * (min(rows, columns) <= 2 * DENSE)


def _is_sparse(game: Game) -> bool:
    return isinstance(game, AffineGame) and game.is_sparse
