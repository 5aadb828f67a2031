"""Boxes, with the orthant and all of space as special cases."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced, namespace, numbers, on_device, workable
from nashflow.core._compile import compiled_alone

from ._base import AbstractSet, as_shape


class Box(AbstractSet):
    """The set lower <= x <= upper. Bounds may be infinite, and broadcast to `shape`.

    `Box(0, 1)` holds a scalar, `Box(0, 1, 5)` a vector and `Box(0, 1, (2, 3))` a matrix.
    """

    lower: Array
    upper: Array
    shape: tuple[int, ...] = eqx.field(static=True)
    bounded: bool = eqx.field(static=True)

    def __init__(self, lower: Any, upper: Any, shape: int | Sequence[int] | None = None) -> None:
        bounds = numbers(lower, "lower", finite=False), numbers(upper, "upper", finite=False)
        self.shape = _common_shape(*bounds, shape)
        self.bounded = all(is_traced(bound) or np.isfinite(bound).all() for bound in bounds)
        flat = [b.__array_namespace__().broadcast_to(b, self.shape).ravel() for b in bounds]
        if not is_traced(flat):
            _check_nonempty(*flat)
        self.lower, self.upper = map(on_device, flat)

    @property
    def diameter(self) -> Array:
        return jnp.linalg.norm(self.upper - self.lower)

    @property
    def n_factors(self) -> int:
        return self.size

    @property
    def factor_of(self) -> Array:
        return namespace(self).arange(self.size, dtype=np.int32)

    @compiled_alone
    def project(self, x: Array) -> Array:
        xp = namespace(self, x)
        return xp.where(x <= self.lower, self.lower, xp.where(x >= self.upper, self.upper, x))

    def default_point(self) -> Array:
        if namespace(self) is np:
            return _place(self.lower, self.upper, 0.5, 1.0, 0.0, np)
        xp, lower, upper = workable(self.lower, self.upper)
        return on_device(_place(lower, upper, 0.5, 1.0, 0.0, xp))

    def minimize_linear(self, g: Array) -> Array:
        xp = namespace(self, g)
        return xp.where(g > 0, self.lower, xp.where(g < 0, self.upper, self.default_point()))

    def sample(self, key: Array) -> Array:
        u = jax.random.uniform(key, (self.size,), minval=jnp.finfo(float).eps)
        return _place(self.lower, self.upper, u, -jnp.log(u), jax.scipy.special.ndtri(u))

    def natural_map(self, x: Array, g: Array) -> Array:
        # Never forms x - g, in which a large x would swallow g and fake a zero.
        xp = namespace(self, x, g)
        low, high = x - self.upper, x - self.lower
        return xp.where(g >= high, high, xp.where(g <= low, low, g))

    def tangent(self, v: Array) -> Array:
        return namespace(self, v).where(self.lower < self.upper, v, 0.0)


class Orthant(Box):
    """The set x >= 0, of the given size or shape (a scalar by default)."""

    def __init__(self, shape: int | Sequence[int] = ()) -> None:
        super().__init__(0.0, np.inf, shape)


class Reals(Box):
    """All of space, of the given size or shape (a scalar by default)."""

    def __init__(self, shape: int | Sequence[int] = ()) -> None:
        super().__init__(-np.inf, np.inf, shape)


def _place(lower: Any, upper: Any, fraction: Any, offset: Any, free: Any, xp: Any = jnp) -> Any:
    """A `fraction` between two finite bounds, `offset` inside a single one, else `free`."""
    below, above = xp.isfinite(lower), xp.isfinite(upper)
    lower, upper = xp.where(below, lower, 0.0), xp.where(above, upper, 0.0)
    one_sided = xp.where(below, lower + offset, xp.where(above, upper - offset, free))
    return xp.where(below & above, lower + fraction * (upper - lower), one_sided)


def _common_shape(lower: Any, upper: Any, shape: int | Sequence[int] | None) -> tuple[int, ...]:
    wanted = () if shape is None else as_shape(shape, "shape")
    try:
        common = np.broadcast_shapes(lower.shape, upper.shape, wanted)
    except ValueError:
        common = None
    if common is None or 0 in common or (shape is not None and common != wanted):
        given = "" if shape is None else f", but `shape` is {wanted}"
        raise InputError(
            f"`lower` has shape {lower.shape} and `upper` {upper.shape}{given}. "
            "Give each bound as one number, or as one per coordinate."
        )
    return common


def _check_nonempty(lower: np.ndarray, upper: np.ndarray) -> None:
    empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
    if empty.any():
        i = int(empty.argmax())
        raise InputError(
            f"The box is empty: at coordinate {i}, `lower` is {lower[i]} and `upper` is "
            f"{upper[i]}. Give bounds with a number between them."
        )
