"""Exact arguments about quadratic forms, on the directions in which a set extends."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet
from nashflow.core._compile import compiled

from ._extent import bounding_box

# Spectra are worked out up to the work of one matrix of this order.
LARGEST_SPECTRUM = 2000
_BALANCING_SWEEPS = 8

type Axes = np.ndarray | None


class Spectrum(NamedTuple):
    """Whether a form is nonnegative, its least eigenvalue, and its lowest directions as rows."""

    nonnegative: bool
    least: float
    directions: np.ndarray


class Hull(NamedTuple):
    """The matrix that projects onto a set's own directions, and each coordinate's natural unit."""

    projector: np.ndarray
    units: np.ndarray

    @staticmethod
    def of(space: AbstractSet) -> Hull:
        return Hull(*jax.device_get(_hull(space)))

    def part(self, kept: np.ndarray) -> Hull:
        """The hull of the coordinates that are `kept`."""
        return Hull(self.projector[np.ix_(kept, kept)], self.units[kept])

    def basis(self) -> Axes:
        """Orthonormal columns that span what `projector` keeps whole; None if that is all."""
        diagonal = self.projector.diagonal()
        if (diagonal > 1 - 1e-6).all():
            return None
        if np.count_nonzero(self.projector) == np.count_nonzero(diagonal):
            return np.eye(len(diagonal))[:, diagonal > 1 - 1e-6]
        lengths, axes = np.linalg.eigh(self.projector)
        return axes[:, lengths > 1 - 1e-6]


@compiled
def _hull(space: AbstractSet) -> tuple[Array, Array]:
    low, high = bounding_box(space)
    units = jnp.where(jnp.isfinite(high - low) & (high > low), high - low, 1.0)
    return jax.vmap(space.tangent)(jnp.eye(space.size)), units


def restricted(matrix: np.ndarray, axes: Axes) -> np.ndarray:
    """`matrix` in the coordinates of a basis."""
    return matrix if axes is None else axes.T @ matrix @ axes


def spectral_norm(matrix: np.ndarray) -> float:
    """The greatest singular value, by a symmetric problem, which is quicker than the SVD."""
    return float(np.sqrt(np.linalg.eigvalsh(matrix.T @ matrix).max(initial=0)))


def spectrum(
    matrix: np.ndarray, hull: Hull, sizes: np.ndarray | None = None, *, lowest: bool = False
) -> Spectrum:
    """The form v' `matrix` v on a set's own directions, with directions if negative or `lowest`.

    A sign near zero is judged after scaling each direction by the `sizes` of the entries that went
    into it, so that a large coordinate cannot pass off a small one's negative value as rounding.
    """
    axes, nothing = hull.basis(), np.zeros((0, len(matrix)))
    form = restricted(matrix + matrix.T, axes) / 2
    if not form.size:
        return Spectrum(True, 0.0, nothing)
    sizes = np.abs(matrix) if sizes is None else sizes
    rounding = 32 * len(form) * np.finfo(matrix.dtype).eps
    least = float(np.linalg.eigvalsh(form)[0])
    if least > rounding * sizes.max() and not lowest:
        return Spectrum(True, least, nothing)
    shares = None if axes is None else axes**2
    units = hull.units if shares is None else hull.units @ shares
    scale = _balanced(restricted(np.maximum(sizes, sizes.T), shares), units)
    scaled, vectors = np.linalg.eigh(form * np.outer(scale, scale))
    directions = scale[:, None] * vectors[:, : np.clip(np.sum(scaled < 0), 1, 8)]
    directions = directions if axes is None else axes @ directions
    least = 0.0 if abs(scaled[0]) <= rounding else least
    return Spectrum(bool(scaled[0] >= -rounding), least, directions.T)


def _balanced(sizes: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Ruiz's scaling from a first guess: it brings the largest entry of each row near to 1."""
    for _ in range(_BALANCING_SWEEPS):
        largest = scale * (sizes * scale).max(1)
        scale = scale / np.sqrt(np.where(largest > 0, largest, 1))
    return scale
