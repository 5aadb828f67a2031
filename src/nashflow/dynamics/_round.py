"""One round of one run."""

import dataclasses
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, cast

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet, Game, Simplices
from nashflow.dynamics._online import Online
from nashflow.dynamics._random import feedback_key, gaussian
from nashflow.dynamics._record import Played, Recorder
from nashflow.dynamics._traced import Traced
from nashflow.dynamics.feedback import AbstractFeedback, Full, Turn
from nashflow.learners import AbstractLearner
from nashflow.learners._blocks import masked

Draws = tuple[Any, Array | None]


class Carry(NamedTuple):
    """All that one run remembers: for the learner, the records and the feedback.

    `total` already includes the strategy to be played next, which saves a copy of it each round.
    """

    state: Any
    total: Array
    sums: dict[str, Any]
    memory: Any


def _traceable[Method: Callable[..., Any]](method: Method) -> Method:
    """Marks a method of `Setup` that may run a user's code. Its trace, if any, takes its place."""

    @wraps(method)
    def call(self: Setup, *arguments: Any) -> Any:
        return self.traces.get(method.__name__, method)(self.untraced(), *arguments)

    return cast(Method, call)


class Setup(eqx.Module):
    """All that stays fixed between refinements.

    Attributes:
        game: The game, or the one that stands for the set and the players of `online`.
        space: Its set.
        learner: A prepared learner.
        feedback: None if the losses come from outside.
        noise: The deviation of the Gaussian noise, or None.
        traces: By name, the methods that run a user's code, as they were when play began.
    """

    game: Game
    space: AbstractSet
    learner: AbstractLearner
    online: Online | None = None
    feedback: AbstractFeedback | None = None
    noise: Array | None = None
    recorder: Recorder = Recorder()
    traces: dict[str, Traced] = eqx.field(default_factory=dict)

    def begin(self, start: Array | None) -> Carry:
        """The carry before round 1."""
        state = self.first_state(start)
        x = self.strategy(state)
        return Carry(state, x, self.recorder.init(x), self.first_memory())

    def play(self, carry: Carry, t: Array, draws: Draws) -> tuple[Carry, Played]:
        """Play round `t`."""
        x = self.strategy(carry.state)
        seen, memory = self.observe(t, x, draws, carry.memory)
        after = self.learn(carry, seen, t)
        size = self.step_size(after.state) if self.recorder.needs_step_size else None
        played = Played(t, x, seen, size, carry.total, carry.sums)
        sums = self.sums(played) if carry.sums else {}
        return after._replace(sums=sums, memory=memory), played._replace(sums=sums)

    def learn(self, carry: Carry, loss: Array, t: Array) -> Carry:
        """The carry after the learner has been told the `loss` of round `t`."""
        state, loss = self.update(carry.state, loss, t)
        # A loss that is not finite spoils the total for good, so one check after many rounds does.
        total = carry.total + self.strategy(state) + 0.0 * loss
        return carry._replace(state=state, total=total)

    def average(self, carry: Carry, done: Any) -> Array:
        """The mean strategy of the first `done` rounds; the start if there were none."""
        x = self.strategy(carry.state)
        return jnp.where(done > 0, (carry.total - x) / jnp.maximum(done, 1), x)

    # The learner's part

    @_traceable
    def first_state(self, start: Array | None) -> Any:
        x = self.space.default_point() if start is None else self.space.project(start)
        return self.learner.init(self.space, x)

    @_traceable
    def strategy(self, state: Any) -> Array:
        return self.learner.strategy(self.space, state)

    @_traceable
    def update(self, state: Any, loss: Array, t: Array) -> tuple[Any, Array]:
        """The next state, and the part of the loss that counted."""
        loss = masked(self.space, loss)
        return self.learner.update(self.space, state, loss, t), loss

    @_traceable
    def step_size(self, state: Any) -> Array:
        return jnp.asarray(self.learner.step_size(self.space, state), float)

    # The game's part

    @_traceable
    def first_memory(self) -> Any:
        return None if self.feedback is None else self.feedback.init(self.game)

    @_traceable
    def draw(self, stream: Array, t: Array) -> Draws:
        """Round `t`'s random numbers, which depend on nothing but `t` and the run's `stream`."""
        assert self.feedback is not None
        noise = None if self.noise is None else gaussian(stream, t, self.game.noise_size)
        if type(self.feedback) is Full:
            return None, noise
        return self.feedback.draw(self.game, feedback_key(stream, t)), noise

    @_traceable
    def observe(self, t: Array, x: Array, draws: Draws, memory: Any) -> tuple[Array, Any]:
        """What the players see in round `t`, and what the feedback remembers."""
        assert self.feedback is not None
        own, unit = draws
        game = self.game if self.online is None else self.online.stand_in_at(t, x)
        noise = None if self.noise is None or unit is None else self.noise * unit
        seen, memory = self.feedback.observe(Turn(t, game, x, own, noise, memory))
        return masked(self.space, seen), memory

    # The recorder's part

    @_traceable
    def sums(self, played: Played) -> dict[str, Any]:
        return self.recorder.add(self._in_its_game(played))

    @_traceable
    def row(self, played: Played) -> dict[str, Array]:
        return self.recorder.row(self._in_its_game(played))

    def _in_its_game(self, played: Played) -> Played:
        game = self.game if self.online is None else self.online.game_at(played.t, played.x)
        exact = is_exact(self.feedback, self.noise)
        return played._replace(game=game, online=self.online, exact=exact)

    def untraced(self) -> Setup:
        return dataclasses.replace(self, traces={})

    def without_schedule(self) -> Setup:
        """Less what only the host needs of a refining game, if that game can leave it out."""
        if not hasattr(self.game, "without_schedule"):
            return self
        return dataclasses.replace(self, game=self.game.without_schedule())

    # Batches

    @property
    def masks(self) -> Array | None:
        """The actions that each run of a batch knows, where they differ."""
        own = isinstance(self.space, Simplices) and self.space.active.ndim == 2
        return self.space.active if own else None  # type: ignore[attr-defined]

    def with_mask(self, mask: Any) -> Setup:
        """The setup of the run that knows the actions in `mask`."""
        return eqx.tree_at(lambda s: (s.game.space.active, s.space.active), self, (mask, mask))

    def pooled(self) -> Setup:
        """The setup of a run that knows every action that any run of the batch does."""
        return self if self.masks is None else self.with_mask(np.asarray(self.masks).any(axis=0))


def is_exact(feedback: AbstractFeedback | None, noise: Array | None) -> bool:
    """Whether the learner sees F(x) itself."""
    return noise is None and type(feedback) is Full
