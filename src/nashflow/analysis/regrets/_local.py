"""Local minima of losses in hindsight: one loss for all, or one for each player at once."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

import jax
import numpy as np
import scipy
from jax import Array

from nashflow.core import AbstractSet
from nashflow.core._compile import compiled

RESOLUTION = 1e-8
_MAX_ITERATIONS = 2000
_RUNAWAY = 1e12
_LARGEST_POLISHED = 20

# From any vector to the nearest feasible point, with each block's loss and their gradient there.
Loss = Callable[[np.ndarray], tuple[Array, Array, Array]]


class Point(NamedTuple):
    """A feasible `u`, each block's loss (infinite where it is undefined), and their gradient."""

    u: np.ndarray
    value: np.ndarray
    gradient: np.ndarray


class NoMinimum(Exception):
    """A loss kept falling, or was nowhere defined. The argument is the last point."""


class Descent:
    """Minimises blocks of coordinates that do not interact, each in its own units.

    Args:
        block: The block of each coordinate, in ascending order.
        plays: Feasible points, whose size says how far to look.
    """

    def __init__(self, loss: Loss, space: AbstractSet, block: np.ndarray, plays: np.ndarray):
        self._loss = loss
        self._block = block
        self._bounded = space.bounded
        self._size = extent(space, block, plays)

    def best(self, starts: Iterable[np.ndarray]) -> Point:
        """Each block's lowest point after descending from each start."""
        found = reduce(self._lower, map(self._descend, starts))
        if (found.value == np.inf).any():
            raise NoMinimum(found.u)
        if found.u.size > _LARGEST_POLISHED:
            return found
        return reduce(self._polished, np.flatnonzero(self._stalled(found)).tolist(), found)

    def _at(self, u: np.ndarray) -> Point:
        u, value, gradient = jax.device_get(self._loss(u))
        return Point(u, np.where(np.isnan(value), np.inf, value), gradient)

    def _lower(self, old: Point, new: Point) -> Point:
        return self._choose(new.value < old.value, new, old)

    def _choose(self, blocks: np.ndarray, chosen: Point, other: Point) -> Point:
        taken = blocks[self._block]
        return Point(*map(np.where, (taken, blocks, taken), chosen, other, strict=True))

    def _descend(self, start: np.ndarray) -> Point:
        """Projected gradient descent with Barzilai-Borwein steps, cut back until the loss falls."""
        point = self._at(start)
        step = self._step(point, 1e-2)
        for _ in range(_MAX_ITERATIONS):
            trial = self._at(point.u - step[self._block] * _finite(point.gradient))
            move = trial.u - point.u
            moving = self._largest(move) > RESOLUTION * self._size
            if not moving.any():
                return point
            if not self._bounded and (self._largest(trial.u) > _RUNAWAY * self._size).any():
                raise NoMinimum(point.u)
            # Without a gradient there would be no way on from the new point.
            better = (trial.value < point.value) & np.isfinite(self._largest(trial.gradient))
            bend = self._sum(move * (_finite(trial.gradient) - _finite(point.gradient)))
            secant = np.divide(self._sum(move**2), bend, out=4 * step, where=bend > 0)
            step = np.where(better, np.minimum(secant, 100 * step), step / 4) * moving
            point = self._choose(better, trial, point)
        if not self._bounded:
            raise NoMinimum(point.u)
        return point

    def _stalled(self, point: Point) -> np.ndarray:
        """Which blocks stopped on a slope, as they do at a kink or a jump."""
        gradient = _finite(point.gradient)
        probe = self._at(point.u - self._step(point, 1e-3)[self._block] * gradient)
        move = probe.u - point.u
        bend = self._sum((_finite(probe.gradient) - gradient) * move)
        sloped = np.abs(self._sum(gradient * move)) > 1e-2 * np.abs(bend)
        return sloped & (self._largest(move) > RESOLUTION * self._size)

    def _polished(self, point: Point, block: int) -> Point:
        """Go on in one block without the gradient, by Nelder and Mead's method."""
        own, size = self._block == block, self._size[block]

        def moved(change: np.ndarray) -> Point:
            u = point.u.copy()
            u[own] += size * change
            return self._at(u)

        simplex = 1e-2 * np.eye(own.sum() + 1, own.sum(), -1)
        options = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": np.inf, "maxfev": 400}
        with np.errstate(invalid="ignore"):
            found = scipy.optimize.minimize(
                lambda v: moved(v).value[block], simplex[0], method="Nelder-Mead", options=options
            )
        return self._lower(point, moved(found.x))

    def _step(self, point: Point, share: float) -> np.ndarray:
        """The steps that move each block by a `share` of its size."""
        steepest = self._largest(_finite(point.gradient))
        return share * self._size / np.where(steepest > 0, steepest, 1)

    def _largest(self, values: np.ndarray) -> np.ndarray:
        return largest(values, self._block)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._block, values)


def extent(space: AbstractSet, block: np.ndarray, plays: np.ndarray) -> np.ndarray:
    """A length that is natural to each block: the size of its plays, within that of the set."""
    diameter = float(_diameter(space))
    size = largest(np.maximum(plays.max(0), -plays.min(0)), block)
    size = np.minimum(np.where(size > 0, size, np.inf), diameter or 1.0)
    return np.where(np.isfinite(size), size, 1.0)


def largest(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The largest size of `values` in each block."""
    sizes = np.zeros(block[-1] + 1)
    with np.errstate(invalid="ignore"):
        np.maximum.at(sizes, block, np.abs(values))
    return sizes


_diameter = compiled(lambda space: space.diameter)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0)
