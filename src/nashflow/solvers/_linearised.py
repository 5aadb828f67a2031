"""A game's linearisation, as an explicit game that NumPy and SciPy can work on."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import Game
from nashflow.core._sparse import SparseMatrix, from_bcoo
from nashflow.core.forms import AffineGame

from ._constraints import Lagrangian
from ._problem import DENSE, ripple

_HALF_BAND = 8


def linearised(game: Game, x: Array) -> Game:
    """An `AffineGame`, under the same linear constraints, that agrees with `game` around `x`.

    Above `DENSE` variables its numbers are NaN, unless the Jacobian is declared or banded.
    """
    if isinstance(game, Lagrangian) and not game.rows.curved:
        return Lagrangian(linearised(game.game, x[: game.game.size]), game.rows, game.space)
    if isinstance(game, AffineGame):
        return game
    matrix = _jacobian(game, x)
    return AffineGame(matrix, game(x) - matrix @ x, game.space)


def _jacobian(game: Game, x: Array) -> Any:
    if (form := game.affine_form) is not None:
        return form[0] if eqx.is_array(form[0]) else from_bcoo(form[0])
    return jax.jacfwd(game)(x) if game.size <= DENSE else _band(game, x)


def _band(game: Game, x: Array) -> SparseMatrix:
    """Columns that are a band's width apart share one derivative (Curtis, Powell, Reid 1974)."""
    width, row = 2 * _HALF_BAND + 1, jnp.arange(x.size)
    colours, probe = jnp.arange(width), ripple(x.size)
    seeds = jnp.vstack([row[None] % width == colours[:, None], probe[None]])
    slopes = jax.lax.map(lambda seed: jax.jvp(game, (x,), (seed,))[1], seeds)
    columns = row[:, None] + (colours[None] - row[:, None] + _HALF_BAND) % width - _HALF_BAND
    band = SparseMatrix(slopes[:-1].T, columns.clip(0, x.size - 1), row, (x.size, x.size))
    agrees = jnp.linalg.norm(band @ probe - slopes[-1]) <= 1e-10 * jnp.linalg.norm(slopes[-1])
    return eqx.tree_at(lambda b: b.values, band, jnp.where(agrees, band.values, jnp.nan))
