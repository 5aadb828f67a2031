"""An affine game on a polyhedron, as plain matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from nashflow.core import Box, Game, Simplices
from nashflow.core._arrays import in_numpy
from nashflow.core._explicit import Dense
from nashflow.core._sparse import entries, to_dense, to_scipy
from nashflow.solvers._constraints import Rows, own_game, rows_of
from nashflow.solvers._relax import bounds, membership

from ._factors import factoring_work

_MOST_WORK = 2e11  # A factorisation of more operations than this is left to iterative methods


@dataclass(frozen=True)
class Program:
    """F(x) = matrix @ x + offset on lower <= x <= upper, under linear rows.

    The rows are the game's constraints and then its simplices' sums: `rows @ x <= bound`, or `==`
    where `equality`. With one multiplier each, z = (x, multipliers) is an equilibrium of the map
    `conditions @ z + constants` on the box `limits`.
    """

    matrix: Any
    offset: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    parts: tuple[Rows, ...]

    @staticmethod
    def of(game: Game) -> Program:
        """The program of a concrete game that `is_explicit`."""
        game = in_numpy(game)
        own: Any = own_game(game)
        form = own.explicit_form
        matrix, offset = (own.matrix, own.offset) if form is None else form.dense()
        parts = rows_of(game), None if isinstance(own.space, Box) else membership(own.space)
        return Program(matrix, offset, *bounds(own.space), tuple(filter(None, parts)))

    @cached_property
    def bound(self) -> np.ndarray:
        return np.concatenate([[], *(part.bound for part in self.parts)])

    @cached_property
    def equality(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, bool), *(part.equality for part in self.parts)])

    @property
    def size(self) -> int:
        """The number of variables and multipliers."""
        return len(self.offset) + len(self.bound)

    @property
    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        lower = np.append(self.lower, np.where(self.equality, -np.inf, 0.0))
        return lower, np.append(self.upper, np.full(len(self.bound), np.inf))

    @property
    def constants(self) -> np.ndarray:
        return np.append(self.offset, self.bound)

    def dense_conditions(self) -> Dense:
        if not self.parts:
            return Dense(to_dense(self.matrix), self.offset)
        rows = np.vstack([to_dense(part.matrix) for part in self.parts])
        blocks = [[to_dense(self.matrix), rows.T], [-rows, np.zeros((len(rows), len(rows)))]]
        return Dense(np.block(blocks), self.constants)

    @cached_property
    def sparse_matrix(self) -> Any:
        return to_scipy(self.matrix)

    @cached_property
    def rows(self) -> Any:
        parts = [to_scipy(part.matrix) for part in self.parts]
        if len(parts) == 1:
            return parts[0]
        return scipy.sparse.vstack([scipy.sparse.csc_array((0, len(self.offset))), *parts], "csc")

    @cached_property
    def conditions(self) -> Any:
        if not self.parts:
            return self.sparse_matrix
        blocks = [[self.sparse_matrix, self.rows.T], [-self.rows, None]]
        return scipy.sparse.block_array(blocks, format="csc")

    @property
    def is_linear(self) -> bool:
        """Whether F is constant, so that the game is a linear program."""
        return not entries(self.matrix)[2].any()

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether F is the gradient of a quadratic."""
        return self._is_transposed_by(1)

    @property
    def is_skew(self) -> bool:
        """Whether the matrix is that of a zero-sum game."""
        return self._is_transposed_by(-1)

    def _is_transposed_by(self, sign: int) -> bool:
        """Whether transposing the matrix multiplies it by `sign`, judged along one direction."""
        probe = np.cos(np.arange(len(self.offset)) ** 2.0)
        image = self.matrix @ probe
        error = np.linalg.norm(image - sign * (self.matrix.T @ probe))
        return bool(error <= 1e-12 * np.linalg.norm(image))

    def is_bimatrix(self, space: Simplices) -> bool:
        """Whether the loss on each simplex depends only on the other."""
        rows, columns, values = entries(self.matrix)
        return not values[space.group[rows] == space.group[columns]].any()

    def can_be_factored(self, work: float = _MOST_WORK) -> bool:
        """Whether factoring the conditions is sure to take fewer operations than `work`."""
        if self.size**3 <= work:
            return True
        rows, columns, values = entries(self.matrix)
        if len(self.bound) ** 3 <= work and not values[rows != columns].any():
            return True
        return factoring_work(self.conditions) <= work
