"""Any Optax optimiser as a learner."""

from typing import Any, NamedTuple

import equinox as eqx
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet
from nashflow.learners._base import AbstractLearner


class OptaxState(NamedTuple):
    x: Array
    optimiser: Any


class Optax(AbstractLearner):
    """x <- project(x + the optimiser's update), with the loss as its gradient, on any set.

    It guarantees what the optimiser does, which for most is nothing in a game.

    Attributes:
        optimiser: An `optax.GradientTransformation`, such as `optax.optimistic_adam_v2(0.01)`.
        elementwise: Declares that it treats each coordinate by itself, as Adam does and clipping
            by a norm does not. Listed learners then take less memory on a road network.
    """

    optimiser: Any = eqx.field(static=True)
    elementwise: bool = eqx.field(static=True, default=False, kw_only=True)

    def __check_init__(self) -> None:
        if not (hasattr(self.optimiser, "init") and hasattr(self.optimiser, "update")):
            raise InputError(
                f"`optimiser` is {self.optimiser!r}, but must be one such as optax.adam(0.01)."
            )

    @property
    def _holds_function(self) -> bool:
        return True

    def init(self, space: AbstractSet, x: Array) -> OptaxState:
        return OptaxState(x, self.optimiser.init(x))

    def update(self, space: AbstractSet, state: OptaxState, loss: Array, t: Array) -> OptaxState:
        # A loss common to a whole simplex would otherwise swamp per-coordinate scaling.
        move, optimiser = self.optimiser.update(space.tangent(loss), state.optimiser, state.x)
        return OptaxState(space.project(state.x + move), optimiser)
