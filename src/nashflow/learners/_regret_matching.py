"""A learner on simplices with no step size at all."""

from typing import NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Remap, Simplices
from nashflow.learners import _blocks
from nashflow.learners._base import AbstractLearner, Setting


class MatchingState(NamedTuple):
    x: Array
    regret: Array


class RegretMatching(AbstractLearner):
    """Predictive regret matching+ (Farina, Kroer and Sandholm), on simplices.

    Each action sums how much it would have gained, never going below zero, and is played in
    proportion to that sum plus its latest gain. With n actions and losses that span at most L,
    regret is of order L * sqrt(n T) against any losses.

    Attributes:
        predictive: Whether to add the latest gain. Without it this is regret matching+.
    """

    guarantees = frozenset({"no-regret"})
    predictive: bool = eqx.field(default=True, static=True)

    def __check_init__(self) -> None:
        if not isinstance(self.predictive, bool):
            raise InputError(f"`predictive` is {self.predictive!r}, but must be true or false.")

    def prepare(self, setting: Setting) -> Self:
        _blocks.simplices(setting.space, "RegretMatching")
        return self

    def init(self, space: AbstractSet, x: Array) -> MatchingState:
        return MatchingState(x, jnp.zeros_like(x))

    def update(
        self, space: Simplices, state: MatchingState, loss: Array, t: Array
    ) -> MatchingState:
        gain = -_blocks.excess(space, state.x, loss)
        regret = jnp.maximum(state.regret + gain, 0.0)
        weights = jnp.maximum(regret + gain, 0.0) if self.predictive else regret
        content = space.spread(space.sum(weights)) == 0
        return MatchingState(jnp.where(content, state.x, space.normalize(weights)), regret)

    def remap(self, space: Simplices, state: MatchingState, remap: Remap) -> MatchingState:
        regret = _blocks.masked(space, remap.coordinates(state.regret, 0.0))
        return MatchingState(jnp.asarray(remap.strategy), regret)
