"""What every learner is."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
from jax import Array

from nashflow.core import AbstractSet, Game, Remap

# The set that `prepare` accepted. A subclass narrows it to the kind that it supports.
Space = Any


class Setting(NamedTuple):
    """What a learner may know before the first round.

    Attributes:
        space: The set it plays on.
        game: The game, if there is one. Learners read its layout, and never evaluate it.
        steps: The number of rounds, if known.
        descent: Whether the losses are exact gradients of one fixed potential.
        start_given: Whether the caller chose the first strategy.
    """

    space: AbstractSet
    game: Game | None = None
    steps: int | None = None
    descent: bool = False
    start_given: bool = False


class AbstractLearner(eqx.Module):
    """An update rule: settings in fields, everything that changes in a returned state.

    `prepare` runs once, on the host. The other methods are pure, act on one run, and are called on
    the learner that `prepare` returned.

    Attributes:
        guarantees: What holds with the default step. "no-regret": average regret vanishes against
            any bounded losses on a bounded set. "last-iterate": the strategy itself converges in a
            smooth monotone game with exact feedback.
    """

    guarantees: ClassVar[frozenset[str]] = frozenset()

    def prepare(self, setting: Setting) -> "AbstractLearner":
        """Refuse a set that does not suit this learner, and settle its defaults."""
        return self

    @abstractmethod
    def init(self, space: Space, x: Array) -> Any:
        """The state whose strategy is the feasible point `x`."""

    def strategy(self, space: Space, state: Any) -> Array:
        """The strategy to play next. States keep it, so that reading it costs nothing."""
        return state.x

    @abstractmethod
    def update(self, space: Space, state: Any, loss: Array, t: Array) -> Any:
        """The state after round `t` (counted from 1), in which the strategy met `loss`."""

    @abstractmethod
    def remap(self, space: Space, state: Any, remap: Remap) -> Any:
        """The state on the refined `space`. Its strategy is `remap.strategy`."""

    def step_size(self, space: Space, state: Any) -> Array | float:
        """The step of the latest update: a number, or one for each simplex. 1 if there is none."""
        return state.step.size if hasattr(state, "step") else 1.0
