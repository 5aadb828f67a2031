"""The direct methods as stages of a compiled plan, which calls back to the host for them."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Game
from nashflow.core._arrays import in_numpy, is_traced
from nashflow.core._compile import compiled
from nashflow.core._loops import negate, unless
from nashflow.solvers._constraints import Lagrangian, own_game
from nashflow.solvers._linearised import linearised
from nashflow.solvers._problem import SMALL, Problem, Units, is_explicit
from nashflow.solvers._relax import is_two_simplices
from nashflow.solvers.direct import solve_directly


def direct_first(problem: Problem, x: Array, has_start: bool) -> tuple[Array, Array]:
    """What an eager call tries first, so that a traced one picks the same of several equilibria."""

    def ask(answer: tuple[Array, Array]) -> tuple[Array, Array]:
        return _ask_host(problem, answer[0], has_start=has_start, thorough=False)

    # The host takes a batch one game at a time, so it is spared those whose answer it cannot sway.
    return unless(negate(_may_have_several(problem.game)), ask, (x, 0))


def direct_last(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Every direct method that applies, however long it may take."""
    return _ask_host(problem, x, has_start=False, thorough=True)


def _may_have_several(game: Game) -> Any:
    if isinstance(game, Lagrangian):
        return True
    if game.zero_sum_matrix is not None:  # It is solved directly only if it has just one
        return False
    if (form := game.affine_form) is None:  # A Cournot game has just one
        return is_two_simplices(game.space)
    matrix = form[0]
    if not isinstance(matrix, jax.Array) or game.size > SMALL:
        return True
    margin = 1e-6 * abs(matrix).max() * jnp.eye(game.size)
    return jnp.isnan(jnp.linalg.cholesky(matrix + matrix.T - margin)).any()


def _ask_host(problem: Problem, x: Array, has_start: bool, thorough: bool) -> tuple[Array, Array]:
    game = problem.game if is_explicit(problem.game) else _linearised(problem.game, x)
    solve = partial(_solve, has_start=has_start, thorough=thorough)
    if not is_traced((game, x)):
        return jax.device_put(solve(game, problem.units, x))
    results = jax.ShapeDtypeStruct(x.shape, x.dtype), jax.ShapeDtypeStruct((), jnp.result_type(int))
    return jax.pure_callback(solve, results, game, problem.units, x, vmap_method="sequential")


_linearised = compiled(lambda game, x: linearised(game, 0 * x))


def _solve(game: Game, units: Units, x: Any, has_start: bool, thorough: bool) -> tuple[Any, Any]:
    game, units, x = in_numpy((game, units, x))
    found = None
    if np.isfinite(own_game(game)(x[: own_game(game).size])).all():
        problem = Problem(game, units, searched=False, is_numpy=True)
        found = solve_directly(problem, x if has_start else None, thorough)
    z, _, steps = found or (np.nan * x, None, 0)
    return z.astype(x.dtype), np.asarray(steps, jnp.result_type(int))
