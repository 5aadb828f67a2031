"""Sparse linear systems that may be singular, badly scaled, or have a few dense rows."""

from typing import Any

import numpy as np
import scipy

_REFINEMENTS = 50


class Factors:
    """The LU factors of a monotone matrix.

    It is singular where equilibria or multipliers are many. So the factors are of a slightly
    shifted matrix, and iterative refinement removes the shift wherever a solution exists.

    Args:
        damped: Shift by far more. Then no pivoting is needed and rounding errors cause no drift
            among many solutions, but the matrix's weakest directions are left unsolved.
    """

    def __init__(self, matrix: Any, damped: bool = False) -> None:
        self._matrix = matrix = matrix.tocsr()
        squares, scale = matrix.power(2), np.ones(matrix.shape[0])
        for _ in range(3):  # Ruiz's equilibration
            lengths = scale * np.sqrt(squares @ scale**2)
            scale /= np.sqrt(np.where(lengths > 0, lengths, 1.0))
        # A dense row would fill in all that follow it, so it is made the last choice of pivot.
        self._rows = scale * np.where(np.diff(matrix.indptr) > 10 * len(scale) ** 0.5, 1e-9, 1.0)
        shifted = matrix + scipy.sparse.diags_array((1e-7 if damped else 1e-14) / scale**2)
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0} if damped else {}
        try:
            self._factors = scipy.sparse.linalg.splu(
                (shifted * self._rows[:, None]).tocsc(), **options
            )
        except RuntimeError:  # SuperLU's way of saying that the matrix is singular
            self._factors = None

    def solve(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        """The best solution found, which the caller must check."""
        if self._factors is None:
            return np.nan * right
        matrix = self._matrix.T if transposed else self._matrix
        x = self._roughly(right, transposed)
        left = right - matrix @ x
        for _ in range(_REFINEMENTS):
            refined = x + self._roughly(left, transposed)
            before, left = np.linalg.norm(left), right - matrix @ refined
            if not np.linalg.norm(left) < 0.9 * before:
                break
            x = refined
        return x

    def _roughly(self, right: np.ndarray, transposed: bool) -> np.ndarray:
        if transposed:
            return self._rows * self._factors.solve(right, "T")
        return self._factors.solve(self._rows * right)


def factoring_work(matrix: Any) -> float:
    """A bound on the operations that factor a sparse matrix: by its band, with dense rows last."""
    pattern = (abs(matrix) + abs(matrix.T)).tocsr()
    lengths = np.diff(pattern.indptr)
    limits = {int(lengths.max()), int(10 * max(np.median(lengths), 3))}
    return min(_band_work(pattern, lengths > limit) for limit in limits)


def _band_work(pattern: Any, last: np.ndarray) -> float:
    band = pattern[~last][:, ~last]
    reach = np.zeros(band.shape[0])
    if band.nnz:
        place = np.argsort(scipy.sparse.csgraph.reverse_cuthill_mckee(band, symmetric_mode=True))
        rows, columns = band.nonzero()
        np.maximum.at(reach, place[rows], place[rows] - place[columns])
    return float(np.sum((reach + last.sum()) ** 2) + float(last.sum()) ** 3)
