"""The ends of a symmetric matrix's spectrum, without the eigenvalues in between.

Lanczos' method finds a value that the matrix attains, and a Cholesky factorisation proves that it
attains nothing beyond. Where either fails, or the matrix is small, the whole spectrum is computed.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import scipy

_FEWEST = 300  # Below this order the whole spectrum is as quick
_ROUGH, _FINE = 1e-2, 1e-8


def least_eigenvalue(matrix: np.ndarray) -> float:
    """The least eigenvalue of a symmetric matrix; quickest if it is positive."""
    if len(matrix) >= _FEWEST:
        with suppress(np.linalg.LinAlgError, scipy.sparse.linalg.ArpackError):
            floor = (1 - 2 * _ROUGH) / _lanczos(_inverse(matrix, 0), len(matrix), _ROUGH)
            least = floor + 1 / _lanczos(_inverse(matrix, floor), len(matrix), _FINE)
            _factor(matrix, least - _rounding(matrix.diagonal().max(), matrix))
            return least
    return float(np.linalg.eigvalsh(matrix)[0])


def spectral_norm(matrix: np.ndarray) -> float:
    """The greatest singular value of a square matrix."""
    if len(matrix) >= _FEWEST:
        with suppress(np.linalg.LinAlgError, scipy.sparse.linalg.ArpackError):
            opposite = scipy.linalg.blas.dsyrk(-1.0, matrix.T, lower=True)
            gram = partial(scipy.linalg.blas.dsymv, -1.0, opposite, lower=True)
            greatest = _lanczos(gram, len(matrix), _FINE)
            _factor(opposite.T, -greatest - _rounding(greatest, matrix))
            return float(np.sqrt(greatest))
    return float(np.sqrt(np.linalg.eigvalsh(matrix.T @ matrix).max(initial=0)))


def _rounding(scale: float, matrix: np.ndarray) -> float:
    return 4 * len(matrix) * float(np.finfo(float).eps) * scale


def _lanczos(apply: Callable[[np.ndarray], np.ndarray], size: int, tol: float) -> float:
    """The greatest value found of a symmetric operator's form on unit vectors."""
    linalg, start = scipy.sparse.linalg, np.random.default_rng(0).normal(size=size)
    operator = linalg.LinearOperator((size, size), apply, dtype=float)
    options = {"which": "LA", "v0": start, "ncv": 12, "maxiter": 40, "tol": tol}
    return float(linalg.eigsh(operator, 1, return_eigenvectors=False, **options)[0])


def _factor(matrix: np.ndarray, floor: float) -> np.ndarray:
    """The Cholesky factor of `matrix` - `floor` I, from its upper triangle.

    It exists only if every eigenvalue is above `floor`. Otherwise this raises `LinAlgError`.
    """
    shifted = matrix.astype(float).T
    shifted[np.diag_indices_from(shifted)] -= floor
    return np.asarray(scipy.linalg.cho_factor(shifted, True, True, check_finite=False)[0])


def _inverse(matrix: np.ndarray, floor: float) -> Callable[[np.ndarray], np.ndarray]:
    solve = partial(scipy.linalg.blas.dtrsv, _factor(matrix, floor), lower=True)
    return lambda v: solve(solve(v), trans=True)
