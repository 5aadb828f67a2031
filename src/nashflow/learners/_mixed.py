"""Different learners sharing one game."""

from collections.abc import Iterator, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Blocks, Remap
from nashflow.core._arrays import is_traced
from nashflow.learners import _blocks
from nashflow.learners._base import AbstractLearner, JointState, Setting
from nashflow.learners._mapped import mapped
from nashflow.learners._overlaid import can_overlay, kinds_of, overlaid


class Mixed(eqx.Module):
    """Several learners in one game: player i follows its own copy of `learners[choice[i]]`.

    Without `choice` there is one learner for each player, and a plain list means the same. Players
    share nothing: each learns on its own set, from its own losses. Learners that differ only in
    their numbers are compiled once, however many there are.
    """

    learners: tuple[AbstractLearner, ...]
    _choice: bytes = eqx.field(static=True, repr=False)  # It shapes the program, so is no leaf.

    def __init__(self, learners: Sequence[AbstractLearner], choice: Any = None) -> None:
        self.learners = tuple(_checked(learner) for learner in learners)
        count = len(self.learners)
        choice = np.arange(count) if choice is None else np.asarray(choice)
        whole = choice.ndim == 1 and choice.dtype.kind in "iu"
        if not count or not whole or ((choice < 0) | (choice >= count)).any():
            raise InputError(
                f"`choice` must give each player the index of one of the {count} learners."
            )
        self._choice = choice.astype(np.int32).tobytes()

    @property
    def choice(self) -> np.ndarray:
        """The number of each player's learner."""
        return np.frombuffer(self._choice, np.int32)

    def prepare(self, setting: Setting) -> AbstractLearner:
        """One learner for the joint set."""
        parts = [_sharing(*share) for share in self.shares(setting)]
        return Apart(tuple(parts)) if isinstance(setting.space, Blocks) else parts[0]

    def shares(
        self, setting: Setting
    ) -> Iterator[tuple[Sequence[AbstractLearner], np.ndarray, Any, Setting]]:
        """For each unlike set of a product: its learners, choice, owners and setting.

        Learners and players are counted among those of that set.
        """
        game, space = setting.game, setting.space
        n_players = space.n_factors if game is None else game.n_players
        if len(self.choice) != n_players:
            raise InputError(
                f"Learners were given for {len(self.choice)} players, but there are {n_players}. "
                "Give one learner for all, or one for each."
            )
        owner = space.factor_of if game is None else game.owner
        if not isinstance(space, Blocks):
            yield self.learners, self.choice, owner, setting
            return
        for factor, (players, own) in zip(space.factors, _players(space, owner), strict=True):
            used, choice = np.unique(self.choice[players], return_inverse=True)
            yield [self.learners[k] for k in used], choice, own, setting._replace(space=factor)


Learners = AbstractLearner | Mixed | Sequence[AbstractLearner]


def checked(learner: Learners) -> AbstractLearner | Mixed:
    """What a caller passed as `learner`, with a list as a `Mixed`."""
    if isinstance(learner, list | tuple):
        return Mixed(learner)
    return learner if isinstance(learner, Mixed) else _checked(learner)


def prepare(learner: Learners, setting: Setting) -> AbstractLearner:
    """What a caller passed as `learner`, checked and ready to play."""
    # Layouts stay concrete even when the caller is being traced.
    with jax.ensure_compile_time_eval():
        return checked(learner).prepare(setting)


class Apart(AbstractLearner):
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


def _players(space: Blocks, owner: Array) -> Iterator[tuple[slice, Any]]:
    """The players of each factor, and the owner among them of each of its coordinates."""
    first = end = 0
    for factor in space.factors:
        if is_traced(owner):  # Then the game has no layout, and the set's own factors are players.
            yield slice(first, first := first + factor.n_factors), factor.factor_of
        else:
            own = np.asarray(owner)[end : (end := end + factor.size)]
            yield slice(own[0], own[-1] + 1), own - own[0]


def _sharing(
    learners: Sequence[AbstractLearner], choice: np.ndarray, owner: Any, setting: Setting
) -> AbstractLearner:
    """The learner that gives the coordinates of player i to `learners[choice[i]]`."""
    kinds = kinds_of(learners, setting.space)
    if can_overlay(kinds, setting.space):
        return overlaid(kinds, jnp.asarray(choice)[owner], setting)
    if len(choice) == 1:
        return learners[choice[0]].prepare(setting)
    return mapped(learners, choice, owner, setting)
