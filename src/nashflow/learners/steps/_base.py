"""What a step-size rule is."""

from abc import abstractmethod
from typing import Any, NamedTuple

import jax
from jax import Array

from nashflow.core import Remap
from nashflow.core._compile import Extensible
from nashflow.learners import _blocks
from nashflow.learners._base import Setting, Space
from nashflow.learners.geometry import AbstractGeometry


class Round(NamedTuple):
    """What a rule sees of round `t`. `surprise` is the loss less the learner's forecast of it."""

    t: Array
    x: Array
    loss: Array
    surprise: Array


class AbstractStep(Extensible):
    """A rule for step sizes. Its state has a field `size`: a number, or one for each simplex."""

    def prepare(self, setting: Setting, geometry: AbstractGeometry) -> AbstractStep:
        """Settle what depends on the set or the horizon. Runs once, on the host."""
        return self

    @abstractmethod
    def init(self, space: Space, x: Array) -> Any:
        """The state before the first round."""

    @abstractmethod
    def update(self, space: Space, state: Any, seen: Round) -> Any:
        """The state that holds this round's step."""

    def push(self, space: Space, state: Any, loss: Array) -> Array:
        """This round's step times its loss."""
        return _blocks.spread(space, state.size) * loss

    def shrink(self, before: Any, after: Any) -> Array | None:
        """The ratio of this step to the last, if the rule's guarantee needs stabilised steps."""
        return None

    def remap(self, space: Space, state: Any, remap: Remap) -> Any:
        """The state after a refinement. By default it holds nothing for single coordinates."""
        return jax.tree.map(lambda values: _blocks.follow(remap, values), state)
