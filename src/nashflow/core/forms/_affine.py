"""Games whose map is affine."""

from typing import Any

import jax
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import numbers
from nashflow.core._explicit import Dense
from nashflow.core._game import Game, NumPyGame
from nashflow.core._sparse import SparseMatrix, as_matrix
from nashflow.core.sets import AbstractSet, Box, Reals

from ._map import joint_space


class AffineGame(NumPyGame):
    """F(x) = matrix @ x + offset."""

    matrix: Any  # Dense, or a SparseMatrix
    offset: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        return self.matrix @ self._vector(x) + self.offset

    @property
    def affine_form(self) -> tuple[Any, Array]:
        return self.matrix.as_bcoo() if self.is_sparse else self.matrix, self.offset

    @property
    def explicit_form(self) -> Dense | None:
        return None if self.is_sparse else Dense(np.asarray(self.matrix), np.asarray(self.offset))

    @property
    def is_sparse(self) -> bool:
        """Whether the matrix is stored by its nonzero entries."""
        return isinstance(self.matrix, SparseMatrix)


def affine(matrix: Any, offset: Any, space: Any) -> Game:
    """See `Game.affine`."""
    matrix, offset = as_matrix(matrix), numbers(offset, "offset")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise InputError(f"`matrix` has shape {matrix.shape}. Give a square matrix.")
    n = matrix.shape[0]
    if offset.shape not in ((), (n,)):
        raise InputError(
            f"`offset` has shape {offset.shape}, but `matrix` has {n} rows. Give one entry per row."
        )
    if isinstance(space, Box) and space.shape == ():
        space = Box(space.lower, space.upper, n)
    space, players = joint_space(Reals(n) if space is None else space)
    if space.size != n:
        raise InputError(
            f"`space` has {space.size} coordinates, but `matrix` has {n} rows. "
            "Give a set with one coordinate per row."
        )
    matrix, offset = jax.device_put((matrix, offset + np.zeros(n)))
    return AffineGame(matrix, offset, space, players=players)
