"""Products of scaled simplices, held as one set."""

from copy import copy
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced, namespace, numbers, on_device
from nashflow.core._compile import compiled_alone
from nashflow.core._loops import repeat

from ._base import AbstractSet, as_shape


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
    def of_sizes(sizes: Any, mass: Any = 1.0) -> Simplices:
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
        return self.sum(namespace(self).ones(self.size))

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
        return self._reduce("sum", v, 0)

    def max(self, v: Array) -> Array:
        """Each group's maximum over its active coordinates; -inf if it has none."""
        return self._reduce("max", v, -np.inf)

    def min(self, v: Array) -> Array:
        """Each group's minimum over its active coordinates; inf if it has none."""
        return self._reduce("min", v, np.inf)

    def spread(self, per_group: Array) -> Array:
        """Give every coordinate its group's value."""
        if namespace(self, per_group) is np:
            return per_group[self.group]
        if self.width is not None:
            return jnp.repeat(per_group, self.width)
        return per_group.at[self.group].get(indices_are_sorted=True, mode="promise_in_bounds")

    def normalize(self, weights: Array) -> Array:
        """Scale nonnegative weights to each group's mass."""
        xp = namespace(self, weights)
        total = self.sum(weights)
        scale = self.mass / xp.where(total > 0, total, 1.0)
        return xp.where(self.active, weights * self.spread(scale), 0.0)

    @compiled_alone
    def project(self, x: Array) -> Array:
        xp = namespace(self, x)
        fixed: Any = (lambda tree: tree) if xp is np else lax.stop_gradient
        # Measuring from the largest coordinate keeps the mass from being lost to rounding.
        x = xp.where(self.active, x - self.spread(fixed(self.max(x))), 0.0)
        support = _support(*fixed((self, x)))
        shifted = x - self.spread(self._level(x, support))
        return xp.where(support & ~(shifted <= 0), shifted, xp.where(xp.isnan(x), x, 0.0))

    def default_point(self) -> Array:
        return self.normalize(namespace(self).ones(self.size))

    def minimize_linear(self, g: Array) -> Array:
        return self.normalize((g == self.spread(self.min(g))).astype(float))

    def sample(self, key: Array) -> Array:
        return self.normalize(jax.random.exponential(key, (self.size,)))

    def tangent(self, v: Array) -> Array:
        xp = namespace(self, v)
        mean = self.sum(v) / xp.maximum(self.counts, 1)
        return xp.where(self.active & self.spread(self.mass > 0), v - self.spread(mean), 0.0)

    def _reduce(self, name: str, v: Array, neutral: float) -> Any:
        xp = namespace(self, v)
        v = xp.where(self.active, v, neutral)
        if self.width is not None:
            return getattr(xp, name)(v.reshape(-1, self.width), axis=1)
        if xp is np:
            totals = np.full(self.n_groups, neutral, v.dtype)
            {"sum": np.add, "max": np.maximum, "min": np.minimum}[name].at(totals, self.group, v)
            return totals
        ragged = getattr(jax.ops, f"segment_{name}")
        return ragged(v, self.group, self.n_groups, indices_are_sorted=True)

    def _level(self, x: Array, support: Array) -> Array:
        """What to subtract from each group so that its entries on `support` sum to the mass."""
        xp = namespace(self, x)
        excess = self.sum(xp.where(support, x, 0.0)) - self.mass
        return excess / xp.maximum(self.sum(support.astype(x.dtype)), 1)


class Simplex(Simplices):
    """The x >= 0 in `n` coordinates that sum to `mass`."""

    def __init__(self, n: int, mass: Any = 1.0) -> None:
        super().__init__(np.zeros(as_shape(n, "n"), dtype=np.int32), mass)


def _support(space: Simplices, x: Array) -> Array:
    """Michelot's method: raise each group's level until no coordinate drops under it.

    Each group's largest coordinate is 0.
    """
    xp = namespace(space, x)

    def above(level: Array) -> Array:
        return space.active & (x >= space.spread(level))

    def rise(state: tuple[Array, Array]) -> tuple[Array, Array]:
        level = xp.maximum(state[0], space._level(x, above(state[0])))
        return level, xp.any(level > state[0])

    start = -space.mass.astype(xp.result_type(x, space.mass)), xp.array(True)
    loop: Any = repeat if xp is np else lax.while_loop
    return above(loop(lambda state: state[1], rise, start)[0])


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
