"""Steps that are fixed before play begins."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet
from nashflow.core._checks import number
from nashflow.core._function import Function
from nashflow.learners import _blocks
from nashflow.learners._base import Setting
from nashflow.learners.geometry import AbstractGeometry
from nashflow.learners.steps._base import AbstractStep, Round


class Size(NamedTuple):
    size: Array


class AbstractSchedule(AbstractStep):
    """A step that depends on the round alone. Calling it gives the step of round `t`."""

    def __call__(self, t: Array) -> Array:
        raise NotImplementedError

    def _exercise(self) -> Array:
        return self(jnp.ones((), int))

    def init(self, space: AbstractSet, x: Array) -> Size:
        return Size(self(jnp.ones((), int)))

    def update(self, space: AbstractSet, state: Size, seen: Round) -> Size:
        return Size(self(seen.t))


class Constant(AbstractSchedule):
    """The same step in every round."""

    rate: Array

    def __call__(self, t: Array) -> Array:
        return jnp.asarray(self.rate)


class Planned(Constant):
    """A `Horizon`'s step. A run keeps the one that it began with, if it is resumed or refined."""

    def update(self, space: AbstractSet, state: Size, seen: Round) -> Size:
        return state


class Decaying(AbstractSchedule):
    """The step rate * t^-decay in round t = 1, 2, ... It is no-regret for 0 < decay < 1."""

    rate: Array
    decay: Array

    def __init__(self, rate: float, decay: float = 0.5) -> None:
        self.rate = number("rate", rate)
        self.decay = number("decay", decay, 0, 1, ends="[]")

    def __call__(self, t: Array) -> Array:
        return self.rate * jnp.asarray(t, float) ** -self.decay


class Custom(AbstractSchedule):
    """The caller's own function of the round, as it was when this was built."""

    function: Function

    def __init__(self, function: Callable[[Array], Array]) -> None:
        t = jax.ShapeDtypeStruct((), jnp.result_type(int))
        self.function = Function(function, [t], "`step_size`", "step_size(t)")

    def __call__(self, t: Array) -> Array:
        return jnp.asarray(self.function(t), float)


class Rates(AbstractSchedule):
    """Several decaying steps, of which simplex (or coordinate) i takes number `which[i]`."""

    rate: Array
    decay: Array
    which: Array

    def __call__(self, t: Array) -> Array:
        return (self.rate * jnp.asarray(t, float) ** -self.decay)[self.which]


class Horizon(AbstractStep):
    """The constant step with the least regret bound over the run's T rounds.

    It is sqrt(2 * modulus * D / T) / loss_bound, where D is the divergence to cover: radius^2 / 2
    if `radius` is given, and else the geometry's own. In the Euclidean geometry that is
    radius / (loss_bound * sqrt(T)), and regret is at most radius * loss_bound * sqrt(T).

    Args:
        loss_bound: A bound on the root mean square of the losses' dual norm.
        radius: A bound on the distance from the start to the comparator.
    """

    loss_bound: Array
    radius: Array | None

    def __init__(self, loss_bound: float, radius: float | None = None) -> None:
        self.loss_bound = number("loss_bound", loss_bound)
        self.radius = None if radius is None else number("radius", radius)

    def prepare(self, setting: Setting, geometry: AbstractGeometry) -> Constant:
        if setting.steps is None:
            raise InputError("A Horizon step needs the number of rounds. Pass `steps`.")
        if self.radius is None and not setting.space.bounded:
            raise InputError("A Horizon step on an unbounded set needs `radius`.")
        geometry.check_constants(setting.space)
        reach = geometry.reach(setting.space) if self.radius is None else self.radius**2 / 2
        scale = 2 * geometry.modulus(setting.space) * reach / jnp.maximum(setting.steps, 1)
        return Planned(_blocks.root(scale) / self.loss_bound)

    def init(self, space: AbstractSet, x: Array) -> Size:
        raise TypeError("Call `prepare` first.")

    def update(self, space: AbstractSet, state: Size, seen: Round) -> Size:
        raise TypeError("Call `prepare` first.")
