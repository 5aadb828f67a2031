"""Sparse matrices, stored so that XLA multiplies by them quickly.

XLA's scatter is slow and serial, and its gather is fast. So each row is padded with zeros to whole
runs of one width: a product then gathers and sums each run, and scatters only the runs' totals.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from ._arrays import is_traced, namespace, numbers, segment_sum

_SCATTER_COST = 4  # In gathers


class SparseMatrix(eqx.Module):
    """Run k holds `values[k]` at `columns[k]` of row `rows[k]`. Repeated entries add up."""

    values: Array
    columns: Array
    rows: Array
    shape: tuple[int, ...] = eqx.field(static=True)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @staticmethod
    def of_entries(rows: Any, columns: Any, values: Any, shape: tuple[int, ...]) -> SparseMatrix:
        """The matrix with `values` at (`rows`, `columns`), in runs of one."""
        return SparseMatrix(values[:, None], columns[:, None], rows, shape)

    @staticmethod
    def zeros(size: int) -> SparseMatrix:
        """The square matrix without entries."""
        none = np.zeros(0, int)
        return SparseMatrix.of_entries(none, none, np.zeros(0), (size, size))

    def __matmul__(self, x: Array) -> Array:
        if namespace(self, x) is np:
            totals = np.einsum("ij,ij->i", self.values, x[self.columns])
            return segment_sum(totals, self.rows, self.shape[0])
        gathered = (
            jnp.asarray(x)
            .at[self.columns]
            .get(mode="promise_in_bounds", wrap_negative_indices=False)
        )
        return jax.ops.segment_sum((self.values * gathered).sum(axis=1), self.rows, self.shape[0])

    @property
    def T(self) -> SparseMatrix:
        rows, columns, values = entries(self)
        return SparseMatrix.of_entries(columns, rows, values, self.shape[::-1])

    def squared(self) -> SparseMatrix:
        """The matrix of squared entries."""
        return SparseMatrix(self.values**2, self.columns, self.rows, self.shape)

    def as_bcoo(self) -> Any:
        """The same matrix in JAX's own format."""
        from jax.experimental.sparse import BCOO

        rows = jnp.repeat(self.rows, self.columns.shape[1])
        indices = jnp.column_stack([rows, self.columns.ravel()])
        return BCOO((self.values.ravel(), indices), shape=self.shape)


def entries(matrix: Any) -> tuple[Any, Any, Any]:
    """The rows, columns and values of a dense matrix's or a `SparseMatrix`'s entries."""
    if isinstance(matrix, SparseMatrix):
        return (
            matrix.rows.repeat(matrix.columns.shape[1]),
            matrix.columns.ravel(),
            matrix.values.ravel(),
        )
    if is_traced(matrix):
        rows, columns = np.indices(matrix.shape).reshape(2, -1)
        return rows, columns, matrix.ravel()
    matrix = np.asarray(matrix)
    rows, columns = np.nonzero(matrix)
    return rows, columns, matrix[rows, columns]


def to_scipy(matrix: Any) -> Any:
    """A concrete matrix, dense or a `SparseMatrix`, in SciPy's compressed columns."""
    rows, columns, values = map(np.asarray, entries(matrix))
    kept = values != 0
    places = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
    return scipy.sparse.csc_array((values[kept].astype(float), places), matrix.shape)


def to_dense(matrix: Any) -> np.ndarray:
    """A concrete matrix, dense or a `SparseMatrix`, as a NumPy array."""
    if not isinstance(matrix, SparseMatrix):
        return np.asarray(matrix)
    rows, columns, values = map(np.asarray, entries(matrix))
    height, width = matrix.shape
    places = rows.astype(np.int64) * width + columns
    return segment_sum(values, places, height * width).reshape(height, width)


def as_matrix(matrix: Any) -> Any:
    """A user's matrix as a checked dense array or, if it is sparse, a `SparseMatrix`."""
    if isinstance(matrix, np.ndarray | Array | list | tuple):
        return numbers(matrix, "matrix")
    if scipy.sparse.issparse(matrix):
        return _in_runs((matrix if matrix.ndim == 2 else matrix.reshape(1, -1)).tocsr())
    from jax.experimental.sparse import BCOO  # It takes a tenth of a second

    if isinstance(matrix, BCOO) and matrix.n_sparse == matrix.ndim == 2:
        return from_bcoo(matrix)
    return numbers(matrix, "matrix")


def from_bcoo(matrix: Any) -> SparseMatrix:
    """A matrix in JAX's own sparse format, which pads with indices past the end."""
    inside = jnp.all(matrix.indices < np.array([matrix.shape]), axis=1)
    rows, columns = jnp.where(inside[:, None], matrix.indices, 0).T
    values = jnp.where(inside, matrix.data, 0).astype(float)
    return SparseMatrix.of_entries(rows, columns, values, matrix.shape)


def _in_runs(matrix: Any) -> SparseMatrix:
    lengths = np.diff(matrix.indptr)
    counts = np.bincount(lengths)
    present = np.flatnonzero(counts)
    widths = np.arange(1, 17)
    work = -(-present[None] // widths[:, None]) @ counts[present] * (widths + _SCATTER_COST)
    width = int(widths[work.argmin()])
    runs = -(-lengths // width)
    padding_before = width * (np.cumsum(runs) - runs) - matrix.indptr[:-1]
    places = np.arange(matrix.nnz) + np.repeat(padding_before, lengths)
    rows = np.repeat(np.arange(len(runs), dtype=np.int32), runs)
    values, columns = np.zeros((len(rows), width)), np.zeros((len(rows), width), np.int32)
    values.ravel()[places] = numbers(matrix.data, "matrix.data")
    columns.ravel()[places] = matrix.indices
    return SparseMatrix(values, columns, rows, matrix.shape)  # type: ignore[arg-type]
