"""Maps that are plain NumPy data, so that they can be solved and classified without compiling."""

from typing import NamedTuple

import numpy as np


class Dense(NamedTuple):
    """F(x) = matrix @ x + offset."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.matrix @ x + self.offset

    def dense(self) -> Dense:
        return self


class Aggregate(NamedTuple):
    """F(x) = diagonal * x + slope * sum(x) + offset, with a positive diagonal and slope."""

    diagonal: np.ndarray
    slope: float
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.diagonal * x + (self.slope * x.sum() + self.offset)

    def dense(self) -> Dense:
        return Dense(np.diag(self.diagonal) + self.slope, self.offset)


class Bilinear(NamedTuple):
    """F(x, y) = (matrix @ y, -x @ matrix), on two unit simplices."""

    matrix: np.ndarray

    def __call__(self, z: np.ndarray) -> np.ndarray:
        rows = len(self.matrix)
        return np.concatenate([self.matrix @ z[rows:], -z[:rows] @ self.matrix])

    def dense(self) -> Dense:
        m, n = self.matrix.shape
        blocks = [[np.zeros((m, m)), self.matrix], [-self.matrix.T, np.zeros((n, n))]]
        return Dense(np.block(blocks), np.zeros(m + n))


type Explicit = Dense | Aggregate | Bilinear
