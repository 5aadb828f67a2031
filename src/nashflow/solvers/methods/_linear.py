"""Linear systems that may be singular or badly scaled."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

# A sparse matrix whose band would hold more entries than this is left to iterative methods.
_MAX_BAND_ENTRIES = 1e8


def dense_solver(matrix: Array) -> Callable[[Array], Array]:
    """Factor `matrix` with its rows scaled to 1, and a diagonal shift that outweighs rounding."""
    largest = jnp.abs(matrix).max(axis=1)
    scale = 1 / jnp.where(largest > 0, largest, 1.0)
    shift = 64 * jnp.finfo(matrix.dtype).eps * jnp.eye(len(matrix))
    factors = jax.scipy.linalg.lu_factor(scale[:, None] * matrix + shift)
    return lambda right: jax.scipy.linalg.lu_solve(factors, scale * right)


def sparse_solver(matrix: Any, diagonal: Array) -> Callable[[Array], Array]:
    """Solve with a `BCOO` matrix plus a diagonal, on the host. NaN if it would fill in too much."""

    def solve(right: Array) -> Array:
        arguments = matrix.data, matrix.indices.astype(jnp.int32), diagonal, right
        result = jax.ShapeDtypeStruct(right.shape, right.dtype)
        return jax.pure_callback(_solve_sparse, result, *arguments, vmap_method="sequential")

    return solve


def _solve_sparse(data: Any, indices: Any, diagonal: Any, right: Any) -> np.ndarray:
    right = np.asarray(right)
    key = (np.asarray(data, float), np.asarray(indices), np.asarray(diagonal, float))
    factors = _factor_sparse(*(array.tobytes() for array in key))
    return (np.nan * right if factors is None else factors.solve(right)).astype(right.dtype)


@functools.lru_cache(maxsize=1)
def _factor_sparse(data: bytes, indices: bytes, diagonal: bytes) -> Any:
    """Cached by content, since each factorisation serves two callbacks in a row."""
    shift = scipy.sparse.diags_array(np.frombuffer(diagonal))
    rows, columns = np.frombuffer(indices, np.int32).reshape(-1, 2).T
    matrix = (
        scipy.sparse.coo_array((np.frombuffer(data), (rows, columns)), shift.shape) + shift
    ).tocsc()
    place = np.argsort(scipy.sparse.csgraph.reverse_cuthill_mckee(matrix))
    reach = np.zeros(len(place))
    np.maximum.at(reach, np.maximum(place[rows], place[columns]), abs(place[rows] - place[columns]))
    if reach.sum() > _MAX_BAND_ENTRIES:
        return None
    try:
        return scipy.sparse.linalg.splu(matrix)
    except RuntimeError:  # SuperLU's way of saying that the matrix is singular
        return None
