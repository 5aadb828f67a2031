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

from ._arrays import numbers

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

    def __matmul__(self, x: Array) -> Array:
        gathered = (
            jnp.asarray(x)
            .at[self.columns]
            .get(mode="promise_in_bounds", wrap_negative_indices=False)
        )
        return jax.ops.segment_sum((self.values * gathered).sum(axis=1), self.rows, self.shape[0])

    def squared(self) -> "SparseMatrix":
        """The matrix of squared entries."""
        return SparseMatrix(self.values**2, self.columns, self.rows, self.shape)

    def as_bcoo(self) -> Any:
        """The same matrix in JAX's own format."""
        from jax.experimental.sparse import BCOO

        rows = jnp.repeat(self.rows, self.columns.shape[1])
        indices = jnp.column_stack([rows, self.columns.ravel()])
        return BCOO((self.values.ravel(), indices), shape=self.shape)


def as_matrix(matrix: Any) -> Any:
    """A user's matrix as a checked dense array or, if it is sparse, a `SparseMatrix`."""
    if isinstance(matrix, np.ndarray | Array | list | tuple):
        return numbers(matrix, "matrix")
    from jax.experimental.sparse import BCOO  # With SciPy's, it takes a fifth of a second

    if isinstance(matrix, BCOO) and matrix.n_sparse == matrix.ndim == 2:
        rows, columns = matrix.indices.T
        inside = jnp.minimum(columns, matrix.shape[1] - 1)  # JAX pads with indices past the end
        return SparseMatrix(matrix.data[:, None].astype(float), inside[:, None], rows, matrix.shape)
    if scipy.sparse.issparse(matrix):
        return _in_runs(scipy.sparse.csr_array(matrix.reshape(-1, matrix.shape[-1])))
    return numbers(matrix, "matrix")


def _in_runs(matrix: Any) -> SparseMatrix:
    lengths = np.diff(matrix.indptr)
    width = min(range(1, 17), key=lambda w: (-(-lengths // w)).sum() * (w + _SCATTER_COST))
    runs = -(-lengths // width)
    padding_before = width * (np.cumsum(runs) - runs) - matrix.indptr[:-1]
    places = np.arange(matrix.nnz) + np.repeat(padding_before, lengths)
    rows = np.repeat(np.arange(len(runs), dtype=np.int32), runs)
    values, columns = np.zeros((len(rows), width)), np.zeros((len(rows), width), np.int32)
    values.ravel()[places] = numbers(matrix.data, "matrix.data")
    columns.ravel()[places] = matrix.indices
    return SparseMatrix(values, columns, rows, matrix.shape)  # type: ignore[arg-type]
