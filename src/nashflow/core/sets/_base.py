"""What every feasible set provides."""

import abc
import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._compile import Extensible, attempts


class AbstractSet(Extensible):
    """A nonempty closed convex set.

    Every method takes and returns flat vectors of length `size`. `shape` only says how a player's
    strategy is presented to a cost function.
    """

    if TYPE_CHECKING:  # Type checkers would take an `AbstractVar` for a field

        @property
        def shape(self) -> tuple[int, ...]: ...

        @property
        def bounded(self) -> bool: ...

    else:
        shape: eqx.AbstractVar[tuple[int, ...]]
        bounded: eqx.AbstractVar[bool]

    # By identity, since arrays have no hash and `jax.jit(space.project)` needs one.
    __hash__ = object.__hash__

    def _exercise(self) -> Any:
        x = self.default_point()
        moves = self.project, self.minimize_linear, self.tangent
        calls: list[Any] = [partial(move, x) for move in moves]
        calls += [partial(self.natural_map, x, x), lambda: self.sample(jax.random.key(0))]
        return x, attempts([*calls, lambda: self.diameter, lambda: self.bounded])

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return math.prod(self.shape)

    @property
    @abc.abstractmethod
    def diameter(self) -> Array:
        """The largest Euclidean distance between two points; infinite if unbounded."""

    @abc.abstractmethod
    def project(self, x: Array) -> Array:
        """The nearest point of the set. Differentiable almost everywhere."""

    @abc.abstractmethod
    def default_point(self) -> Array:
        """The centre, or an interior point where the set is unbounded."""

    @abc.abstractmethod
    def minimize_linear(self, g: Array) -> Array:
        """A point that minimises `<g, x>`; infinite in directions where there is no minimum."""

    @abc.abstractmethod
    def sample(self, key: Array) -> Array:
        """A random point: uniform if the set is bounded."""

    def natural_map(self, x: Array, g: Array) -> Array:
        """x - project(x - g), which is zero just where no feasible direction descends along g."""
        return x - self.project(x - g)

    def tangent(self, v: Array) -> Array:
        """The orthogonal projection of `v` onto the directions in which the set extends."""
        return v

    def contains(self, x: Array, tol: float = 1e-9) -> Array:
        """Whether projecting moves no coordinate by more than `tol * (1 + |x|)`."""
        x = jnp.asarray(x, dtype=float)
        return jnp.all(jnp.isfinite(x) & (jnp.abs(x - self.project(x)) <= tol * (1 + jnp.abs(x))))

    @property
    def n_factors(self) -> int:
        """Into how many independent sets this one splits."""
        return 1

    @property
    def factor_of(self) -> Array:
        """For each coordinate, the independent set that it belongs to, in ascending order."""
        return jnp.zeros(self.size, dtype=jnp.int32)


def as_shape(shape: int | Sequence[int], name: str) -> tuple[int, ...]:
    """A size or a shape as a tuple of positive integers."""
    lengths = np.atleast_1d(shape)
    if lengths.size and (lengths.dtype.kind not in "iu" or (lengths < 1).any()):
        raise InputError(f"`{name}` is {shape!r}. Give a whole size of at least 1, or a shape.")
    return tuple(lengths.tolist())
