"""Listed learners that keep their players apart even when they run on the whole set.

Our own learners do so on simplices, which have a step each, and on any product if their steps are
fixed in advance. A city's ragged simplices then need no padding.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet, Box, Remap, Simplices
from nashflow.core._arrays import is_traced
from nashflow.learners._base import (
    AbstractLearner,
    JointState,
    Setting,
    functions_of,
    runs_users_code,
)
from nashflow.learners._mirror import AbstractMirrorLearner
from nashflow.learners._optax import Optax
from nashflow.learners.steps import AbstractSchedule, Constant, Decaying, Rates

_MOST_KINDS = 12  # Each updates the whole strategy.

Kinds = list[dict[int, AbstractLearner]]


class Overlaid(AbstractLearner):
    """Each learner runs on the whole set, but sees and moves only the coordinates in its care."""

    learners: tuple[AbstractLearner, ...]
    which: Array

    def init(self, space: AbstractSet, x: Array) -> JointState:
        return self._joined(space, [learner.init(space, x) for learner in self.learners])

    def update(self, space: AbstractSet, state: JointState, loss: Array, t: Array) -> JointState:
        pairs = enumerate(zip(self.learners, state.states, strict=True))
        seen = [(a, s, jnp.where(self.which == k, loss, 0.0)) for k, (a, s) in pairs]
        return self._joined(space, [a.update(space, s, own, t) for a, s, own in seen])

    def remap(self, space: AbstractSet, state: JointState, remap: Remap) -> JointState:
        pairs = zip(self.learners, state.states, strict=True)
        return self._joined(space, [learner.remap(space, s, remap) for learner, s in pairs])

    def step_size(self, space: AbstractSet, state: JointState) -> Array:
        pairs = zip(self.learners, state.states, strict=True)
        which = _per_simplex(space, self.which)
        sizes = [jnp.broadcast_to(a.step_size(space, s), which.shape) for a, s in pairs]
        return jax.lax.select_n(which, *sizes)

    def _joined(self, space: AbstractSet, states: list[Any]) -> JointState:
        xs = [a.strategy(space, s) for a, s in zip(self.learners, states, strict=True)]
        return JointState(jax.lax.select_n(self.which, *xs), tuple(states))


def can_overlay(kinds: Kinds, space: AbstractSet) -> bool:
    """Whether `overlaid` gives each player the play that it would have by itself, and soon."""
    few = len(kinds) <= (_MOST_KINDS if space.n_factors > 1 else 1)
    return few and all(_keeps_players_apart(next(iter(kind.values())), space) for kind in kinds)


def overlaid(kinds: Kinds, which: Array, setting: Setting) -> AbstractLearner:
    """The learner that gives coordinate i to number `which[i]`, with one part for each kind."""
    kind, place = np.zeros((2, sum(map(len, kinds))), np.int32)
    for number, members in enumerate(kinds):
        kind[list(members)] = number
        place[list(members)] = range(len(members))
    places = _per_simplex(setting.space, jnp.asarray(place)[which])
    parts = [_merged(list(members.values()), places) for members in kinds]
    prepared = tuple(part.prepare(setting) for part in parts)
    return prepared[0] if len(prepared) == 1 else Overlaid(prepared, jnp.asarray(kind)[which])


def kinds_of(learners: Sequence[AbstractLearner], space: AbstractSet) -> Kinds:
    """The learners that can run as one, by their numbers, kind by kind."""
    by_rate = isinstance(space, Simplices | Box)
    kinds: dict[Hashable, dict[int, AbstractLearner]] = {}
    for k, learner in enumerate(learners):
        kinds.setdefault(_kind(learner, by_rate), {})[k] = learner
    return list(kinds.values())


def _keeps_players_apart(learner: Any, space: AbstractSet) -> bool:
    if type(learner) is Optax:
        return learner.elementwise
    if runs_users_code(learner):
        return False
    fixed_steps = isinstance(getattr(learner, "step", None), AbstractSchedule)
    return fixed_steps or isinstance(space, Simplices)


def _has_rate(learner: Any) -> bool:
    return isinstance(learner, AbstractMirrorLearner) and type(learner.step) in (Constant, Decaying)


def _kind(learner: Any, by_rate: bool) -> Hashable:
    """Learners of one kind are equal, or if `by_rate`, equal but for their rate and decay."""
    ignored = learner.step if by_rate and _has_rate(learner) else None
    leaves, tree = jax.tree.flatten(learner, is_leaf=lambda node: ignored is node is not None)
    kept = [leaf for leaf in leaves if leaf is not ignored]
    numbers = (id(a) if is_traced(a) else np.asarray(a).tobytes() for a in kept)
    return tree, *numbers, *(id(function.given) for function in functions_of(learner))


def _merged(learners: list[Any], places: Array) -> AbstractLearner:
    """One learner for several of a kind, of which block i follows number `places[i]`."""
    first = learners[0]
    if len({_kind(learner, by_rate=False) for learner in learners}) == 1:
        return first
    rate = jnp.asarray([a.step.rate for a in learners])
    decay = jnp.asarray([getattr(a.step, "decay", 0.0) for a in learners])
    return first.using(first.geometry, Rates(rate, decay, jnp.minimum(places, len(learners) - 1)))


def _per_simplex(space: AbstractSet, which: Array) -> Array:
    if not isinstance(space, Simplices):
        return which
    return jnp.zeros(space.n_groups, which.dtype).at[space.group].max(which)
