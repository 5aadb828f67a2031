"""The fast step for potential games on simplices."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Remap, Simplices
from nashflow.learners import _blocks
from nashflow.learners.steps._base import AbstractStep, Round

_GROW = 1.1
_SHRINK = 0.5
_FLOOR = 0.5
_RESOLUTION = 1e-9
_ROUNDING = 16  # In units of the last place
_SHOCK = 0.2
_FORGOTTEN = -1.0  # In place of a sum of variances, until the next loss gives one


class ResponsiveState(NamedTuple):
    size: Array
    variance: Array
    excess: Array


class Responsive(AbstractStep):
    """A step for each simplex that grows while successive losses agree, and halves when not.

    With r the losses less their mean on the simplex, the step is at most
    1 / max(-min r, deviation of r) and at least 0.5 / sqrt(sum of past variances of r), and no
    logarithm of a share moves by more than 1. The rule is not no-regret, so it is the default only
    where the losses are exact gradients of a potential.

    When the game changes, the step begins again as if r had once deviated by a fifth of the mean
    loss. Near equilibrium steps swing from round to round, so the one that a change happened to
    meet would otherwise decide its outcome.

    Attributes:
        additive: Whether a push is subtracted from flows rather than from their logarithms, in
            which case it scales with the simplex's mass.
    """

    additive: bool = False

    def init(self, space: AbstractSet, x: Array) -> ResponsiveState:
        return ResponsiveState(_blocks.zeros(space), _blocks.zeros(space), jnp.zeros_like(x))

    def update(self, space: Simplices, state: ResponsiveState, seen: Round) -> ResponsiveState:
        level = _blocks.mean(space, seen.x, seen.loss)
        excess = _blocks.masked(space, seen.loss - space.spread(level))
        # A lone action's excess is rounding alone, which must not decide how its step goes on.
        rounding = _ROUNDING * jnp.finfo(excess.dtype).eps * jnp.abs(seen.loss)
        excess = jnp.where(jnp.abs(excess) < rounding, 0.0, excess)
        agreement = space.sum(seen.x * excess * state.excess)
        variance = _blocks.mean(space, seen.x, excess**2)
        gain = jnp.maximum(-space.min(excess), 0.0)
        # Differences at the level of rounding are no reason for a long step.
        blur = (_RESOLUTION * level) ** 2
        unit = space.mass if self.additive else 1.0
        cap = _blocks.divide(unit, _blocks.root(jnp.maximum(gain**2, variance) + blur))
        earlier = jnp.where(state.variance == _FORGOTTEN, (_SHOCK * level) ** 2, state.variance)
        past = earlier + variance
        floor = _blocks.divide(_FLOOR * unit, _blocks.root(jnp.maximum(past, gain**2) + blur))
        factor = jnp.where(agreement > 0, _GROW, jnp.where(agreement < 0, _SHRINK, 1.0))
        # Until a simplex has met unequal losses it has no step to carry over.
        carried = jnp.where(state.variance > 0, jnp.minimum(state.size * factor, cap), 0.0)
        return ResponsiveState(jnp.maximum(carried, floor), past, excess)

    def push(self, space: Simplices, state: ResponsiveState, loss: Array) -> Array:
        push = space.spread(state.size) * state.excess
        return push if self.additive else jnp.clip(push, -1.0, 1.0)

    def remap(self, space: AbstractSet, state: ResponsiveState, remap: Remap) -> ResponsiveState:
        size = _blocks.follow(remap, state.size)
        variance = jnp.where(remap.changed, _FORGOTTEN, _blocks.follow(remap, state.variance))
        return ResponsiveState(size, variance, remap.coordinates(state.excess, 0.0))
