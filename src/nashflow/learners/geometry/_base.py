"""What a mirror map is."""

from abc import abstractmethod
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from nashflow.core import Remap
from nashflow.core._compile import Extensible
from nashflow.learners._base import Space


class Point(NamedTuple):
    """A strategy, with its image under the mirror map where that is worth keeping."""

    x: Array
    dual: Array | None = None


class AbstractGeometry(Extensible):
    """A strictly convex regulariser psi on a set, and the steps that it defines.

    Norms and constants come one for each simplex on a `Simplices`, and as one number otherwise.
    """

    def check(self, space: Space) -> None:
        """Refuse a set on which this geometry is not defined."""

    def check_constants(self, space: Space) -> None:
        """Refuse a set on which `modulus` and `reach` give no step size."""

    @abstractmethod
    def dual(self, space: Space, x: Array) -> Array:
        """The gradient of psi at `x`."""

    @abstractmethod
    def link(self, space: Space, theta: Array) -> Array:
        """The point of the set that maximises <x, theta> - psi(x)."""

    @abstractmethod
    def divergence(self, space: Space, u: Array, x: Array) -> Array:
        """The Bregman divergence psi(u) - psi(x) - <grad psi(x), u - x>."""

    @abstractmethod
    def max_divergence(self, space: Space) -> Array:
        """The largest divergence between two points of the set. It may be infinite."""

    @abstractmethod
    def modulus(self, space: Space) -> Array:
        """The modulus of strong convexity of psi, in the norm that `dual_norm` is dual to."""

    @abstractmethod
    def dual_norm(self, space: Space, loss: Array) -> Array:
        """The size of `loss`, leaving out what does not change a step (shifts on a simplex)."""

    def reach(self, space: Space) -> Array:
        """The divergence that a step size should be tuned to cross."""
        return self.max_divergence(space)

    def point(self, space: Space, x: Array) -> Point:
        """`x`, ready for `move`."""
        return Point(x)

    def move(self, space: Space, point: Point, push: Array) -> Point:
        """The point u of the set that minimises <push, u> + divergence(u, point)."""
        return Point(self.link(space, self.dual(space, point.x) - push))

    def stabilise(self, space: Space, point: Point, shrink: Array) -> Point:
        """Prepare for a `move` whose step is `shrink` times the last one.

        Only a geometry with unbounded divergences needs this to stay no-regret.
        """
        return point

    def remap(self, space: Space, point: Point, remap: Remap) -> Point:
        """The point after a refinement."""
        return self.point(space, jnp.asarray(remap.strategy))
