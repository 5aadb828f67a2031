"""Exact arguments about quadratic forms, on the directions in which a set extends."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.sparse import csc_array, eye_array

from nashflow.core import AbstractSet

# Spectra are worked out up to the work of one matrix of this order.
LARGEST_SPECTRUM = 2000

Axes: TypeAlias = np.ndarray | csc_array


class Spectrum(NamedTuple):
    """Whether a form is nonnegative, its least eigenvalue, and its lowest directions as rows."""

    nonnegative: bool
    least: float
    directions: np.ndarray


def projector(space: AbstractSet) -> np.ndarray:
    """The matrix that projects onto the set's own directions."""
    return np.asarray(_tangents(space))


@jax.jit
def _tangents(space: AbstractSet) -> Array:
    return jax.vmap(space.tangent)(jnp.eye(space.size))


def basis(projector: np.ndarray) -> Axes:
    """Orthonormal columns that span what `projector` keeps whole; sparse if they are axes."""
    if np.count_nonzero(projector) == np.count_nonzero(projector.diagonal()):
        lengths, axes = projector.diagonal(), eye_array(len(projector), format="csc")
    else:
        lengths, axes = np.linalg.eigh(projector)
    return axes[:, lengths > 1 - 1e-6]


def spectrum(
    matrix: np.ndarray, axes: Axes, sizes: np.ndarray | None = None, *, lowest: bool = False
) -> Spectrum:
    """The form v' `matrix` v on the span of `axes`, with directions if negative or `lowest`.

    A sign near zero is judged after scaling each direction by the `sizes` of the entries that went
    into it, so that a large coordinate cannot pass off a small one's negative value as rounding.
    """
    nothing = np.zeros((0, len(matrix)))
    if axes.shape[1] == 0:
        return Spectrum(True, 0.0, nothing)
    sizes = np.abs(matrix) if sizes is None else sizes
    form = axes.T @ (matrix + matrix.T) @ axes / 2
    largest = abs(axes).T @ (sizes.max(0) + sizes.max(1))
    rounding = 16 * len(form) * np.finfo(matrix.dtype).eps
    least = float(np.linalg.eigvalsh(form)[0])
    if least > rounding * largest.max() and not lowest:
        return Spectrum(True, least, nothing)
    scale = 1 / np.sqrt(np.where(largest > 0, largest, 1))
    scaled, vectors = np.linalg.eigh(form * np.outer(scale, scale))
    directions = axes @ (scale[:, None] * vectors[:, : np.clip(np.sum(scaled < 0), 1, 8)])
    least = 0.0 if abs(scaled[0]) <= rounding else least
    return Spectrum(bool(scaled[0] >= -rounding), least, directions.T)
