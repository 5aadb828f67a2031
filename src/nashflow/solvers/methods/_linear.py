"""Linear systems that may be singular or badly scaled."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from nashflow._digest import digest
from nashflow.core import Game
from nashflow.solvers.direct import Factors, Program


def dense_solver(matrix: Array) -> Callable[[Array], Array]:
    """Factor `matrix` with its rows scaled to 1, and a diagonal shift that outweighs rounding."""
    largest = jnp.abs(matrix).max(axis=1)
    scale = 1 / jnp.where(largest > 0, largest, 1.0)
    shift = 64 * jnp.finfo(matrix.dtype).eps * jnp.eye(len(matrix))
    factors = jax.scipy.linalg.lu_factor(scale[:, None] * matrix + shift)
    return lambda right: jax.scipy.linalg.lu_solve(factors, scale * right)


def sparse_solver(game: Game, diagonal: Array) -> Callable[[Array], Array]:
    """Solve with the conditions of an explicit game plus a diagonal, on the host.

    The solution is NaN if the factors would fill in too much.
    """

    def solve(right: Array) -> Array:
        result = jax.ShapeDtypeStruct(right.shape, right.dtype)
        return jax.pure_callback(_solve, result, game, diagonal, right, vmap_method="sequential")

    return solve


def _solve(game: Game, diagonal: Any, right: Any) -> np.ndarray:
    right = np.asarray(right)
    factors = remembered(_factor, game, diagonal)
    return (np.nan * right if factors is None else factors.solve(right)).astype(right.dtype)


def _factor(game: Game, diagonal: Any) -> Factors | None:
    program = Program.of(game)
    if not program.can_be_factored():
        return None
    return Factors(program.conditions + scipy.sparse.diags_array(np.asarray(diagonal)))


_LAST: dict[tuple[Any, str], Any] = {}


def remembered(factor: Callable[..., Any], *arguments: Any) -> Any:
    """`factor(*arguments)`, reused if the last call had the same: callbacks ask several times."""
    key = factor, digest(jax.tree.leaves(arguments))
    if (factors := _LAST.get(key)) is None:
        _LAST.clear()
        factors = _LAST[key] = factor(*arguments)
    return factors
