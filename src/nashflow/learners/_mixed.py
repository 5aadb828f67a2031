"""Different learners sharing one game."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Blocks, Box, Remap, Simplices
from nashflow.core._arrays import is_traced
from nashflow.learners import _blocks
from nashflow.learners._base import AbstractLearner, Setting
from nashflow.learners._mirror import AbstractMirrorLearner
from nashflow.learners.steps import Constant, Decaying, Rates


class Mixed(eqx.Module):
    """Several learners in one game: player (or population) i follows `learners[choice[i]]`.

    Without `choice` there is one learner for each player, and a plain list means the same.
    Learners of one kind that differ only in rate and decay cost no more than one of them.
    """

    learners: tuple[AbstractLearner, ...]
    choice: np.ndarray

    def __init__(self, learners: Sequence[AbstractLearner], choice: Any = None) -> None:
        self.learners = tuple(_checked(learner) for learner in learners)
        count = len(self.learners)
        self.choice = np.arange(count) if choice is None else np.array(choice)
        whole = self.choice.ndim == 1 and self.choice.dtype.kind in "iu"
        if not count or not whole or not np.isin(self.choice, np.arange(count)).all():
            raise InputError(
                f"`choice` must give each player the index of one of the {count} learners."
            )

    def prepare(self, setting: Setting) -> AbstractLearner:
        """One learner for the joint set."""
        game, space = setting.game, setting.space
        n_players = space.n_factors if game is None else game.n_players
        if len(self.choice) != n_players:
            raise InputError(
                f"Learners were given for {len(self.choice)} players, but there are {n_players}. "
                "Give one learner for all, or one for each."
            )
        owner = space.factor_of if game is None else game.owner
        which = jnp.asarray(self.choice)[owner]
        if not isinstance(space, Blocks):
            return _sharing(self.learners, which, setting)
        parts = zip(space.factors, space.split(which), strict=True)
        return _Apart(tuple(self._on_factor(w, setting._replace(space=s)) for s, w in parts))

    def _on_factor(self, which: Array, setting: Setting) -> AbstractLearner:
        used, which = np.unique(np.asarray(which), return_inverse=True)  # type: ignore[assignment]
        return _sharing([self.learners[k] for k in used], which, setting)


Learners = AbstractLearner | Mixed | Sequence[AbstractLearner]


def prepare(learner: Learners, setting: Setting) -> AbstractLearner:
    """What a caller passed as `learner`, checked and ready to play."""
    if isinstance(learner, list | tuple):
        learner = Mixed(learner)
    # Layouts stay concrete even when the caller is being traced.
    with jax.ensure_compile_time_eval():
        return (learner if isinstance(learner, Mixed) else _checked(learner)).prepare(setting)


class JointState(NamedTuple):
    x: Array
    states: tuple[Any, ...]


class _Overlaid(AbstractLearner):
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


class _Apart(AbstractLearner):
    """One learner for each factor of a product of unlike sets."""

    learners: tuple[AbstractLearner, ...]

    def init(self, space: Blocks, x: Array) -> JointState:
        parts = zip(self.learners, space.factors, space.split(x), strict=True)
        return self._joined(space, [learner.init(s, part) for learner, s, part in parts])

    def update(self, space: Blocks, state: JointState, loss: Array, t: Array) -> JointState:
        parts = zip(self.learners, space.factors, state.states, space.split(loss), strict=True)
        return self._joined(space, [a.update(s, own, part, t) for a, s, own, part in parts])

    def remap(self, space: Blocks, state: JointState, remap: Remap) -> JointState:
        raise InputError("Mixed learners follow a refining game only on simplices.")

    def step_size(self, space: Blocks, state: JointState) -> Array:
        parts = zip(self.learners, space.factors, state.states, strict=True)
        sizes = [jnp.zeros(s.size) + _blocks.spread(s, a.step_size(s, own)) for a, s, own in parts]
        return jnp.concatenate(sizes)

    def _joined(self, space: Blocks, states: list[Any]) -> JointState:
        parts = zip(self.learners, space.factors, states, strict=True)
        return JointState(jnp.concatenate([a.strategy(s, own) for a, s, own in parts]), (*states,))


def _checked(learner: Any) -> AbstractLearner:
    if not isinstance(learner, AbstractLearner):
        raise InputError(
            f"`learner` is {learner!r}. Give a learner such as nf.Hedge() or nf.OMoD(), or a list "
            "with one for each player. `nf.parse_learner` makes one from text."
        )
    return learner


def _sharing(learners: Sequence[AbstractLearner], which: Any, setting: Setting) -> AbstractLearner:
    """The learner that gives coordinate i to `learners[which[i]]`, with one part for each kind."""
    by_rate = isinstance(setting.space, Simplices | Box)
    kinds: dict[Hashable, list[int]] = {}
    for k, learner in enumerate(learners):
        kinds.setdefault(_kind(learner, by_rate), []).append(k)
    kind, place = np.zeros((2, len(learners)), np.int32)
    for number, members in enumerate(kinds.values()):
        kind[members], place[members] = number, range(len(members))
    places = _per_simplex(setting.space, jnp.asarray(place)[which])
    parts = [_merged([learners[k] for k in members], places) for members in kinds.values()]
    prepared = tuple(part.prepare(setting) for part in parts)
    return prepared[0] if len(prepared) == 1 else _Overlaid(prepared, jnp.asarray(kind)[which])


def _has_rate(learner: Any) -> bool:
    return isinstance(learner, AbstractMirrorLearner) and type(learner.step) in (Constant, Decaying)


def _kind(learner: Any, by_rate: bool) -> Hashable:
    """Learners of one kind are equal, or if `by_rate`, equal but for their rate and decay."""
    ignored = learner.step if by_rate and _has_rate(learner) else None
    leaves, tree = jax.tree.flatten(learner, is_leaf=lambda node: ignored is node is not None)
    kept = [leaf for leaf in leaves if leaf is not ignored]
    return tree, *(id(a) if is_traced(a) else np.asarray(a).tobytes() for a in kept)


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
