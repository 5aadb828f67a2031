"""Block principal pivoting for tiny affine games on a box, a whole batch in one host call."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core._compile import compiled
from nashflow.solvers._problem import Problem


@compiled
def pivoting(problem: Problem, x: Array) -> tuple[Array, Array]:
    """Exact for a strongly monotone map, if it ends within its allowance of pivots."""
    box: Any = problem.space
    form: Any = problem.game.affine_form
    result = jax.ShapeDtypeStruct((x.size + 1,), x.dtype)
    z = jax.pure_callback(
        _on_host, result, *form, box.lower, box.upper, vmap_method="broadcast_all"
    )
    return box.project(z[:-1]), z[-1].astype(jnp.result_type(int))


def _on_host(matrix: Any, *vectors: Any) -> np.ndarray:
    from ._pivoting_kernel import pivot_batch  # Numba is slow to import, and rarely needed here

    *batch, n = vectors[0].shape
    rows = [np.asarray(vector, float).reshape(-1, n) for vector in vectors]
    answers = pivot_batch(np.asarray(matrix, float).reshape(-1, n, n), *rows)
    return answers.reshape(*batch, n + 1).astype(matrix.dtype)
