"""Learners that look one step ahead, and so converge where plain descent cycles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Remap
from nashflow.learners._mirror import AbstractMirrorLearner
from nashflow.learners.geometry import Point
from nashflow.learners.steps import Round


class LookaheadState(NamedTuple):
    x: Array
    base: Point
    forecast: Array
    step: Any


class AbstractLookahead(AbstractMirrorLearner):
    """Keeps a base point, and plays where the last loss would take it."""

    def init(self, space: AbstractSet, x: Array) -> LookaheadState:
        base = self.geometry.point(space, x)
        return LookaheadState(x, base, jnp.zeros_like(x), self.step.init(space, x))

    def remap(self, space: AbstractSet, state: LookaheadState, remap: Remap) -> LookaheadState:
        base = self.geometry.remap(space, state.base, remap)
        # A new action has no forecast, so its first loss must not count as a surprise.
        forecast = remap.coordinates(state.forecast, jnp.nan)
        return LookaheadState(base.x, base, forecast, self.step.remap(space, state.step, remap))

    def stepped(self, space: AbstractSet, state: LookaheadState, loss: Array, t: Array) -> Any:
        """The step rule's state after this round."""
        surprise = jnp.where(jnp.isnan(state.forecast), 0.0, loss - state.forecast)
        return self.step.update(space, state.step, Round(t, state.x, loss, surprise))


class Optimistic(AbstractLookahead):
    """Optimistic mirror descent (Popov; Rakhlin and Sridharan), with one loss per round.

    The base point steps against the loss, and the strategy is one more such step from there. It is
    no-regret, and in a monotone game with an L-Lipschitz map the last strategy converges for
    Euclidean steps below 1 / (2 L). The default step finds such a size by itself.

    Args:
        step_size: A number, a step rule, or a JAX function of the round t = 1, 2, ...
        decay: Makes the step `step_size * t ** -decay`.
        geometry: "euclidean", "entropy", "smoothed" or a geometry. The default is entropy on
            simplices and Euclidean elsewhere.
    """

    guarantees = frozenset({"no-regret", "last-iterate"})

    def update(
        self, space: AbstractSet, state: LookaheadState, loss: Array, t: Array
    ) -> LookaheadState:
        step = self.stepped(space, state, loss, t)
        base = self.descend(space, state.base, state.step, step, loss)
        ahead = self.geometry.move(space, base, self.step.push(space, step, loss))
        return LookaheadState(ahead.x, base, loss, step)


class Extragradient(AbstractLookahead):
    """Extragradient (Korpelevich), or mirror-prox (Nemirovski) in another geometry.

    An iteration takes two rounds, since it needs two losses. An odd round plays the base point and
    steps ahead from it; the next plays that trial point, and its loss moves the base. In a monotone
    game with an L-Lipschitz map the strategy converges for Euclidean steps below 1 / L. It ignores
    half of the losses, so it is not no-regret against an adversary. Arguments are as for
    `Optimistic`.
    """

    guarantees = frozenset({"last-iterate"})

    def update(
        self, space: AbstractSet, state: LookaheadState, loss: Array, t: Array
    ) -> LookaheadState:
        step = self.stepped(space, state, loss, t)
        moved = self.descend(space, state.base, state.step, step, loss)
        base = jax.tree.map(lambda a, b: jnp.where(t % 2 == 0, a, b), moved, state.base)
        return LookaheadState(moved.x, base, loss, step)
