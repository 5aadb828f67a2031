"""Exact arguments about quadratic forms, on the directions in which a set extends."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet
from nashflow.core._compile import compiled

# Spectra are worked out up to the work of one matrix of this order.
LARGEST_SPECTRUM = 2000

Axes: TypeAlias = np.ndarray | None


class Spectrum(NamedTuple):
    """Whether a form is nonnegative, its least eigenvalue, and its lowest directions as rows."""

    nonnegative: bool
    least: float
    directions: np.ndarray


def projector(space: AbstractSet) -> np.ndarray:
    """The matrix that projects onto the set's own directions."""
    return np.asarray(_tangents(space))


@compiled
def _tangents(space: AbstractSet) -> Array:
    return jax.vmap(space.tangent)(jnp.eye(space.size))


def basis(projector: np.ndarray) -> Axes:
    """Orthonormal columns that span what `projector` keeps whole; None if that is everything."""
    if (projector.diagonal() > 1 - 1e-6).all():
        return None
    if np.count_nonzero(projector) == np.count_nonzero(projector.diagonal()):
        lengths, axes = projector.diagonal(), np.eye(len(projector))
    else:
        lengths, axes = np.linalg.eigh(projector)
    return axes[:, lengths > 1 - 1e-6]


def restricted(matrix: np.ndarray, axes: Axes) -> np.ndarray:
    """`matrix` in the coordinates of a `basis`."""
    return matrix if axes is None else axes.T @ matrix @ axes


def spectral_norm(matrix: np.ndarray) -> float:
    """The greatest singular value, by a symmetric problem, which is quicker than the SVD."""
    return float(np.sqrt(np.linalg.eigvalsh(matrix.T @ matrix).max(initial=0)))


def spectrum(
    matrix: np.ndarray, axes: Axes, sizes: np.ndarray | None = None, *, lowest: bool = False
) -> Spectrum:
    """The form v' `matrix` v on the span of `axes`, with directions if negative or `lowest`.

    A sign near zero is judged after scaling each direction by the `sizes` of the entries that went
    into it, so that a large coordinate cannot pass off a small one's negative value as rounding.
    """
    nothing, form = np.zeros((0, len(matrix))), restricted(matrix + matrix.T, axes)
    if not form.size:
        return Spectrum(True, 0.0, nothing)
    form /= 2
    sizes = matrix if sizes is None else sizes
    largest = np.add(*(np.maximum(sizes.max(axis), -sizes.min(axis)) for axis in (0, 1)))
    largest = largest if axes is None else largest @ np.abs(axes)
    rounding = 16 * len(form) * np.finfo(matrix.dtype).eps
    least = float(np.linalg.eigvalsh(form)[0])
    if least > rounding * largest.max() and not lowest:
        return Spectrum(True, least, nothing)
    scale = 1 / np.sqrt(np.where(largest > 0, largest, 1))
    scaled, vectors = np.linalg.eigh(form * np.outer(scale, scale))
    directions = scale[:, None] * vectors[:, : np.clip(np.sum(scaled < 0), 1, 8)]
    directions = directions if axes is None else axes @ directions
    least = 0.0 if abs(scaled[0]) <= rounding else least
    return Spectrum(bool(scaled[0] >= -rounding), least, directions.T)
