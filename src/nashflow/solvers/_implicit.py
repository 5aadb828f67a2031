"""Derivatives of an equilibrium, from the equation that it solves rather than from the search."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._compile import compiled

from ._plan import DENSE, SMALL


def without_derivatives(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` with derivatives cut off, also from values that closures hold."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    constants, leaves = lax.stop_gradient((closed.consts, jax.tree.leaves(arguments)))
    outputs = jax.core.eval_jaxpr(closed.jaxpr, constants, *leaves)
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


@compiled
def as_root(game: Game, x: Array) -> Array:
    """The equilibrium `x` itself, moving with the game so as to keep its natural map at zero."""

    def equation(x: Array) -> Array:
        return game.space.natural_map(x, game(x))

    return lax.custom_root(equation, x, lambda _, x: x, _solve_linear)


def _solve_linear(linear: Callable[[Array], Array], right: Array) -> Array:
    if right.size > DENSE:
        return lax.custom_linear_solve(linear, right, _gmres, _gmres)
    matrix = jax.jacfwd(linear)(jnp.zeros(right.shape, right.dtype))
    largest = jnp.abs(matrix).max(axis=1)
    scale = 1 / jnp.where(largest > 0, largest, 1.0)
    if right.size > SMALL:
        return jnp.linalg.solve(scale[:, None] * matrix, scale * right)
    # Where equilibria are not isolated the matrix is singular; this picks the least movement.
    return jnp.linalg.pinv(scale[:, None] * matrix) @ (scale * right)


def _gmres(linear: Callable[[Array], Array], right: Array) -> Array:
    """The solution, or NaN if it was not reached."""
    x, _ = jax.scipy.sparse.linalg.gmres(linear, right, tol=1e-11, restart=30, maxiter=300)
    return jnp.where(
        jnp.linalg.norm(linear(x) - right) <= 1e-8 * jnp.linalg.norm(right), x, jnp.nan
    )
