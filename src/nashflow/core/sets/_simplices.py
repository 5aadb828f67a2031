"""Products of scaled simplices, held as one set."""

from collections.abc import Callable
from copy import copy
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced, numbers, on_device
from nashflow.core._compile import compiled, compiled_alone, is_eager

from ._base import AbstractSet, as_shape

_MANY_GROUPS = 10_000


class Simplices(AbstractSet):
    """The x >= 0 whose coordinates in each group sum to that group's mass.

    Args:
        group: The group of each coordinate, in ascending order from 0.
        mass: One number for all groups, or one per group. A group of mass 0 may be empty.
        active: Which coordinates may be positive (default: all). The rest are exactly 0.

    `width` is the groups' common size if they have one; they are then reduced by reshaping.
    """

    group: Array
    mass: Array
    active: Array
    width: int | None = eqx.field(static=True)

    def __init__(self, group: Any, mass: Any = 1.0, active: Any = None) -> None:
        mass = numbers(mass, "mass")
        active = np.ones(np.shape(group), dtype=bool) if active is None else copy(active)
        self.width = None
        if not is_traced(group):
            group = _checked_group(group)
            mass = mass if mass.ndim else mass * np.ones(group[-1] + 1)
            _check_mass(group, mass, active)
            sizes = np.bincount(group, minlength=mass.size)
            self.width = int(sizes[0]) if (sizes == sizes[0]).all() else None
        self.group, self.mass = on_device(group, np.int32), on_device(mass)
        self.active = on_device(active, bool)

    @staticmethod
    def of_sizes(sizes: Any, mass: Any = 1.0) -> "Simplices":
        """Consecutive simplices with the given numbers of coordinates."""
        return Simplices(np.repeat(np.arange(len(sizes)), as_shape(sizes, "sizes")), mass)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.group.shape[-1:]

    @property
    def bounded(self) -> bool:
        return True

    @property
    def n_groups(self) -> int:
        """The number of simplices."""
        return self.mass.shape[-1]

    @property
    def counts(self) -> Array:
        """The number of active coordinates in each group, as floats."""
        return self.sum(jnp.ones(self.size))

    @property
    def n_factors(self) -> int:
        return self.n_groups

    @property
    def factor_of(self) -> Array:
        return self.group

    @property
    def diameter(self) -> Array:
        return jnp.sqrt(2 * jnp.sum(jnp.where(self.counts > 1, self.mass**2, 0.0)))

    def sum(self, v: Array) -> Array:
        """Each group's sum over its active coordinates."""
        return self._reduce(jnp.sum, jax.ops.segment_sum, jnp.where(self.active, v, 0))

    def max(self, v: Array) -> Array:
        """Each group's maximum over its active coordinates; -inf if it has none."""
        return self._reduce(jnp.max, jax.ops.segment_max, jnp.where(self.active, v, -jnp.inf))

    def min(self, v: Array) -> Array:
        """Each group's minimum over its active coordinates; inf if it has none."""
        return self._reduce(jnp.min, jax.ops.segment_min, jnp.where(self.active, v, jnp.inf))

    def spread(self, per_group: Array) -> Array:
        """Give every coordinate its group's value."""
        if self.width is not None:
            return jnp.repeat(per_group, self.width)
        return per_group.at[self.group].get(indices_are_sorted=True, mode="promise_in_bounds")

    def normalize(self, weights: Array) -> Array:
        """Scale nonnegative weights to each group's mass."""
        total = self.sum(weights)
        scale = self.mass / jnp.where(total > 0, total, 1.0)
        return jnp.where(self.active, weights * self.spread(scale), 0.0)

    def project(self, x: Array) -> Array:
        many = self.width is not None and self.n_groups >= _MANY_GROUPS
        return _project_in_pieces(self, x) if many and is_eager() else self._project(x)

    @compiled_alone
    def _project(self, x: Array) -> Array:
        # Measuring from the largest coordinate keeps the mass from being lost to rounding.
        x = jnp.where(self.active, x - self.spread(lax.stop_gradient(self.max(x))), 0.0)
        find = _support if self.width is None else _above_level
        support = find(*lax.stop_gradient((self, x)))
        shifted = x - self.spread(self._level(x, support))
        return jnp.where(support & ~(shifted <= 0), shifted, jnp.where(jnp.isnan(x), x, 0.0))

    def default_point(self) -> Array:
        return self.normalize(jnp.ones(self.size))

    def minimize_linear(self, g: Array) -> Array:
        return self.normalize((g == self.spread(self.min(g))).astype(float))

    def sample(self, key: Array) -> Array:
        return self.normalize(jax.random.exponential(key, (self.size,)))

    def tangent(self, v: Array) -> Array:
        mean = self.sum(v) / jnp.maximum(self.counts, 1)
        return jnp.where(self.active & self.spread(self.mass > 0), v - self.spread(mean), 0.0)

    def _reduce(self, dense: Callable[..., Array], ragged: Callable[..., Array], v: Array) -> Array:
        if self.width is not None:
            return dense(v.reshape(-1, self.width), axis=1)
        return ragged(v, self.group, self.n_groups, indices_are_sorted=True)

    def _level(self, x: Array, support: Array) -> Array:
        """What to subtract from each group so that its entries on `support` sum to the mass."""
        excess = self.sum(jnp.where(support, x, 0.0)) - self.mass
        return excess / jnp.maximum(self.sum(support.astype(x.dtype)), 1)


class Simplex(Simplices):
    """The x >= 0 in `n` coordinates that sum to `mass`."""

    def __init__(self, n: int, mass: Any = 1.0) -> None:
        super().__init__(np.zeros(as_shape(n, "n"), dtype=np.int32), mass)


@compiled
def _project_in_pieces(space: Simplices, x: Array) -> Array:
    """A few groups at a time, which stay in the cache and need only their own number of passes."""

    def one(row: tuple[Array, Array, Array]) -> Array:
        x, mass, active = row
        return Simplices(np.zeros(x.size, np.int32), mass, active).project(x)

    shape = space.n_groups, -1
    rows = x.reshape(shape), space.mass[:, None], space.active.reshape(shape)
    return lax.map(one, rows, batch_size=64).ravel()


def _support(space: Simplices, x: Array) -> Array:
    """Michelot's method: drop the coordinates under the level until none is. Group maxima are 0."""

    def shrink(state: tuple[Array, Array]) -> tuple[Array, Array]:
        support, _ = state
        kept = support & (x >= space.spread(space._level(x, support)))
        return kept, jnp.any(kept != support)

    start = space.active & (x >= -space.spread(space.mass))
    return lax.while_loop(lambda state: state[1], shrink, (start, jnp.array(True)))[0]


def _above_level(space: Simplices, x: Array) -> Array:
    """The same, carrying only each group's level, which is faster where spreading it is free."""

    def above(level: Array) -> Array:
        return space.active & (x >= space.spread(level))

    def rise(state: tuple[Array, Array]) -> tuple[Array, Array]:
        level = jnp.maximum(state[0], space._level(x, above(state[0])))
        return level, jnp.any(level > state[0])

    start = -space.mass.astype(jnp.result_type(x, space.mass))
    return above(lax.while_loop(lambda state: state[1], rise, (start, jnp.array(True)))[0])


def _checked_group(group: Any) -> np.ndarray:
    group = np.array(group)
    vector = group.ndim == 1 and group.size > 0 and group.dtype.kind in "iu"
    if not vector or group[0] < 0 or (group[1:] < group[:-1]).any():
        raise InputError(
            "`group` must be a vector of ascending integers from 0, one per coordinate. "
            "`Simplices.of_sizes` builds it from the groups' sizes."
        )
    return group


def _check_mass(group: np.ndarray, mass: Any, active: Any) -> None:
    if mass.ndim != 1 or mass.size <= group[-1]:
        raise InputError(
            f"`mass` has shape {mass.shape}, but there are {group[-1] + 1} groups. "
            "Give one number, or one per group."
        )
    if np.shape(active) != group.shape:
        raise InputError(
            f"`active` has shape {np.shape(active)}, but there are {group.size} coordinates. "
            "Give one flag per coordinate."
        )
    if is_traced((mass, active)):
        return
    counts = np.bincount(group, np.asarray(active), minlength=mass.size)
    empty = (mass < 0) | ((mass > 0) & (counts == 0))
    if empty.any():
        k = int(empty.argmax())
        raise InputError(
            f"Simplex {k} is empty: its `mass` is {mass[k]}, on {int(counts[k])} active "
            "coordinates. Give a mass >= 0 and a coordinate to carry it."
        )
