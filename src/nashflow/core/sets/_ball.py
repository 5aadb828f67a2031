"""Euclidean balls."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced, numbers, on_device, workable
from nashflow.core._compile import compiled_alone

from ._base import AbstractSet, as_shape


class Ball(AbstractSet):
    """The set |x - center| <= radius. `Ball(3)` is the unit ball in three dimensions."""

    center: Array
    radius: Array
    shape: tuple[int, ...] = eqx.field(static=True)

    def __init__(self, shape: int | Sequence[int], radius: Any = 1.0, center: Any = 0.0) -> None:
        self.shape = as_shape(shape, "shape")
        radius, center = numbers(radius, "radius"), numbers(center, "center")
        if radius.shape or (not is_traced(radius) and radius < 0):
            raise InputError(f"`radius` is {radius}. Give one number >= 0, or the ball is empty.")
        if center.shape not in ((), self.shape):
            raise InputError(
                f"`center` has shape {center.shape}, but the ball has shape {self.shape}. "
                "Give one number, or one per coordinate."
            )
        xp, center = workable(center)
        self.center = on_device(xp.broadcast_to(center, self.shape).ravel())
        self.radius = on_device(radius)

    @property
    def bounded(self) -> bool:
        return True

    @property
    def diameter(self) -> Array:
        return 2 * self.radius

    @compiled_alone
    def project(self, x: Array) -> Array:
        offset = x - self.center
        outside = offset @ offset > self.radius**2
        return jnp.where(outside, self.center + self.radius * _direction(offset), x)

    def default_point(self) -> Array:
        return self.center

    def minimize_linear(self, g: Array) -> Array:
        return self.center - self.radius * _direction(g)

    def sample(self, key: Array) -> Array:
        # A uniform point of the sphere in n + 2 dimensions, less two coordinates, fills the ball.
        return self.center + self.radius * _direction(jax.random.normal(key, (self.size + 2,)))[2:]


def _direction(v: Array) -> Array:
    """v / |v|, and zero with a finite derivative at zero."""
    square = v @ v
    return v / jnp.sqrt(jnp.where(square > 0, square, 1.0))
