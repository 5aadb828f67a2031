"""What the learners that step in a geometry share."""

import copy
from typing import Any, NamedTuple, Self

from jax import Array

from nashflow.core import Remap, Simplices
from nashflow.learners import geometry as geometries
from nashflow.learners import steps
from nashflow.learners._base import AbstractLearner, Setting, Space
from nashflow.learners.geometry import AbstractGeometry, Entropy, Euclidean, Point, suited
from nashflow.learners.steps import AbstractStep, Adaptive, Responsive, Round, SecondOrder, StepSize


class AbstractMirrorLearner(AbstractLearner):
    """A learner made of a `geometry` and a `step` rule. `prepare` chooses any left as None."""

    geometry: Any
    step: Any

    def __init__(
        self,
        step_size: StepSize = None,
        *,
        decay: float | None = None,
        geometry: AbstractGeometry | str | None = None,
    ) -> None:
        self.geometry = geometries.chosen(geometry)
        self.step = steps.chosen(step_size, decay)

    def prepare(self, setting: Setting) -> Self:
        geometry = suited(self.geometry, setting.space)
        step = self.default_step(setting, geometry) if self.step is None else self.step
        return self.using(geometry, step.prepare(setting, geometry))

    def default_step(self, setting: Setting, geometry: AbstractGeometry) -> AbstractStep:
        """The rule to use when the caller names none."""
        return Adaptive()

    def using(self, geometry: AbstractGeometry, step: AbstractStep) -> Self:
        """The same learner with another geometry and step rule."""
        other = copy.copy(self)
        vars(other).update(geometry=geometry, step=step)
        return other

    def descend(self, space: Space, point: Point, before: Any, after: Any, loss: Array) -> Point:
        """Move `point` against `loss`, in a round that took the step rule `before` to `after`."""
        shrink = self.step.shrink(before, after)
        if shrink is not None:
            point = self.geometry.stabilise(space, point, shrink)
        return self.geometry.move(space, point, self.step.push(space, after, loss))


class DescentState(NamedTuple):
    point: Point
    step: Any

    @property
    def x(self) -> Array:
        return self.point.x


class AbstractMirrorDescent(AbstractMirrorLearner):
    """x <- argmin over u of step * <loss, u> + divergence(u, x)."""

    guarantees = frozenset({"no-regret"})

    def default_step(self, setting: Setting, geometry: AbstractGeometry) -> AbstractStep:
        descending = setting.descent and isinstance(setting.space, Simplices)
        if descending and isinstance(geometry, Entropy | Euclidean):
            return Responsive(additive=isinstance(geometry, Euclidean))
        return SecondOrder() if isinstance(geometry, Entropy) else Adaptive()

    def init(self, space: Space, x: Array) -> DescentState:
        return DescentState(self.geometry.point(space, x), self.step.init(space, x))

    def update(self, space: Space, state: DescentState, loss: Array, t: Array) -> DescentState:
        step = self.step.update(space, state.step, Round(t, state.x, loss, loss))
        return DescentState(self.descend(space, state.point, state.step, step, loss), step)

    def remap(self, space: Space, state: DescentState, remap: Remap) -> DescentState:
        point = self.geometry.remap(space, state.point, remap)
        return DescentState(point, self.step.remap(space, state.step, remap))
