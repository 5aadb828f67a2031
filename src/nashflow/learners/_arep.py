"""The replicator equation, in discrete time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Remap, Simplices
from nashflow.core._function import blaming
from nashflow.learners import _blocks, steps
from nashflow.learners._base import AbstractLearner, Setting
from nashflow.learners.geometry import Entropy
from nashflow.learners.steps import Round, SecondOrder, StepSize

_KEPT = 1e-3


def replicator_field(space: Simplices, x: Array, loss: Array) -> Array:
    """x * (mean loss on its simplex - loss): the velocity of the replicator equation."""
    return -x * _blocks.excess(space, x, loss)


class Moment(NamedTuple):
    """What a perturbation may depend on. `step_size` broadcasts against `x`."""

    space: Simplices
    x: Array
    loss: Array
    step_size: Array
    t: Array


class ReplicatorState(NamedTuple):
    x: Array
    step: Any


class AREP(AbstractLearner):
    """Approximate replicator dynamics (Krichene and others), on simplices.

    x <- x + step * (replicator_field + U), where U is the perturbation less its mean on each
    simplex. A move that would leave the simplex is cut short, where the first share to run out has
    a thousandth of itself left; a share at zero is only held there.

    Args:
        step_size: A number, a step rule, or a JAX function of the round. The default adapts, and
            is short enough that an unperturbed move never leaves the simplex by itself.
        decay: Makes the step `step_size * t ** -decay`.
        perturbation: A JAX function from a `Moment` (space, x, loss, step_size, t) to a vector.
            `AREP.hedge` is the one that makes this learner Hedge.
    """

    step: Any
    perturbation: Callable[[Moment], Array] | None = eqx.field(static=True)

    def __init__(
        self,
        step_size: StepSize = None,
        *,
        decay: float | None = None,
        perturbation: Callable[[Moment], Array] | None = None,
    ) -> None:
        if perturbation is not None and not callable(perturbation):
            raise InputError(f"`perturbation` is {perturbation!r}, but must be a function.")
        self.step = steps.chosen(step_size, decay) or SecondOrder()
        self.perturbation = perturbation

    @staticmethod
    def hedge(moment: Moment) -> Array:
        """The perturbation by which Hedge differs from the replicator. It is O(step)."""
        space, x, loss, size, _ = moment
        geometry = Entropy()
        after = geometry.link(space, geometry.dual(space, x) - size * loss)
        return _blocks.divide(after - x, size) - replicator_field(space, x, loss)

    @property
    def _holds_function(self) -> bool:
        return self.perturbation is not None

    def prepare(self, setting: Setting) -> Self:
        space = _blocks.simplices(setting.space, "AREP")
        if self.perturbation is not None:
            x = space.default_point()
            moment = Moment(space, x, x, x, jnp.ones((), int))
            with blaming("`perturbation`", "perturbation(moment)"):
                shape = eqx.filter_eval_shape(partial(self.perturbation, moment))
            if getattr(shape, "shape", None) != x.shape:
                raise InputError(f"`perturbation` must return a vector of shape {x.shape}.")
        return eqx.tree_at(lambda a: a.step, self, self.step.prepare(setting, Entropy()))

    def init(self, space: AbstractSet, x: Array) -> ReplicatorState:
        return ReplicatorState(x, self.step.init(space, x))

    def update(
        self, space: Simplices, state: ReplicatorState, loss: Array, t: Array
    ) -> ReplicatorState:
        step = self.step.update(space, state.step, Round(t, state.x, loss, loss))
        size = _blocks.spread(space, step.size)
        velocity = replicator_field(space, state.x, loss)
        if self.perturbation is not None:
            velocity += space.tangent(self.perturbation(Moment(space, state.x, loss, size, t)))
        return ReplicatorState(_moved(space, state.x, size * velocity), step)

    def remap(self, space: AbstractSet, state: ReplicatorState, remap: Remap) -> ReplicatorState:
        return ReplicatorState(
            jnp.asarray(remap.strategy), self.step.remap(space, state.step, remap)
        )


def _moved(space: Simplices, x: Array, move: Array) -> Array:
    worst = space.max(_blocks.divide(-move, x))
    fraction = jnp.where(worst >= 1, (1 - _KEPT) / jnp.maximum(worst, 1.0), 1.0)
    return space.normalize(jnp.maximum(x + space.spread(fraction) * move, 0.0))
