"""Hedge with momentum."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Remap, Simplices
from nashflow.learners import _blocks, steps
from nashflow.learners._base import Setting
from nashflow.learners._mirror import AbstractMirrorLearner
from nashflow.learners.geometry import AbstractGeometry, Entropy, Point
from nashflow.learners.steps import AbstractStep, Responsive, Round, StepSize


class MomentumState(NamedTuple):
    point: Point
    velocity: Array
    streak: Array
    step: Any

    @property
    def x(self) -> Array:
        return self.point.x


class AcceleratedHedge(AbstractMirrorLearner):
    """Hedge with Nesterov's momentum on the logarithms, for potential games with exact feedback.

    After k rounds without a restart, a simplex keeps k / (k + 3) of its velocity. It restarts when
    the velocity points uphill. This is a heuristic: it is not no-regret, and has no proven rate.

    Args:
        step_size: A number, a step rule, or a JAX function of the round. The default adapts.
    """

    def __init__(self, step_size: StepSize = None) -> None:
        self.geometry = Entropy()
        self.step = steps.chosen(step_size)

    def prepare(self, setting: Setting) -> Self:
        prepared = super().prepare(setting)
        if not setting.descent:
            raise InputError(
                "AcceleratedHedge needs one fixed game with a potential, and exact feedback. "
                "Otherwise use Hedge, Optimistic or RegretMatching."
            )
        return prepared

    def default_step(self, setting: Setting, geometry: AbstractGeometry) -> AbstractStep:
        return Responsive()

    def init(self, space: AbstractSet, x: Array) -> MomentumState:
        point, step = self.geometry.point(space, x), self.step.init(space, x)
        return MomentumState(point, jnp.zeros_like(x), _blocks.zeros(space), step)

    def update(
        self, space: Simplices, state: MomentumState, loss: Array, t: Array
    ) -> MomentumState:
        step = self.step.update(space, state.step, Round(t, state.x, loss, loss))
        excess = _blocks.excess(space, state.x, loss)
        push = self.step.push(space, step, excess)
        uphill = space.sum(state.x * excess * state.velocity) < 0
        streak = jnp.where(uphill, 0.0, state.streak + 1)
        kept = space.spread(streak / (streak + 3))
        velocity = jnp.clip(kept * state.velocity + push, -1.0, 1.0)
        point = self.geometry.move(space, state.point, jnp.clip(push + kept * velocity, -1.0, 1.0))
        return MomentumState(point, velocity, streak, step)

    def remap(self, space: AbstractSet, state: MomentumState, remap: Remap) -> MomentumState:
        return MomentumState(
            self.geometry.remap(space, state.point, remap),
            remap.coordinates(state.velocity, 0.0),
            remap.groups(state.streak, 0.0),
            self.step.remap(space, state.step, remap),
        )
