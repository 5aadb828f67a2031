"""One round of one run."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game
from nashflow.dynamics._online import Online
from nashflow.dynamics._random import feedback_key, gaussian
from nashflow.dynamics._record import Played, Recorder
from nashflow.dynamics.feedback import AbstractFeedback, Full, Turn
from nashflow.learners import AbstractLearner
from nashflow.learners._blocks import masked


class Carry(NamedTuple):
    """All that one run remembers: for the learner, the records and the feedback.

    `total` already includes the strategy to be played next, which saves a copy of it each round.
    """

    state: Any
    total: Array
    sums: dict[str, Any]
    memory: Any


class Setup(eqx.Module):
    """All that stays fixed between refinements.

    Attributes:
        game: The game, or the one that stands for the set and the players of `online`.
        learner: A prepared learner.
        noise: The deviation of the Gaussian noise, or None.
    """

    game: Game
    learner: AbstractLearner
    online: Online | None = None
    feedback: AbstractFeedback = Full()
    noise: Array | None = None
    recorder: Recorder = Recorder()

    @property
    def space(self) -> AbstractSet:
        return self.game.space

    def begin(self, start: Array | None) -> Carry:
        """The carry before round 1."""
        x = self.space.default_point() if start is None else self.space.project(start)
        state = self.learner.init(self.space, x)
        total = self.learner.strategy(self.space, state)
        return Carry(state, total, self.recorder.init(x), self.feedback.init(self.game))

    def strategy(self, carry: Carry) -> Array:
        """What is played next."""
        return self.learner.strategy(self.space, carry.state)

    def average(self, carry: Carry, done: Any) -> Array:
        """The mean strategy of the first `done` rounds; the start if there were none."""
        x = self.strategy(carry)
        return jnp.where(done > 0, (carry.total - x) / jnp.maximum(done, 1), x)

    def draw(self, stream: Array, t: Array) -> tuple[Any, Array | None]:
        """Round `t`'s random numbers, which depend on nothing but `t` and the run's `stream`."""
        noise = None if self.noise is None else gaussian(stream, t, self.game.noise_size)
        return self.feedback.draw(self.game, feedback_key(stream, t)), noise

    def learn(self, carry: Carry, loss: Array, t: Array) -> Carry:
        """The carry after the learner has been told the `loss` of round `t`."""
        loss = masked(self.space, loss)
        state = self.learner.update(self.space, carry.state, loss, t)
        # A loss that is not finite spoils the total for good, so one check after many rounds does.
        total = carry.total + self.learner.strategy(self.space, state) + 0.0 * loss
        return carry._replace(state=state, total=total)

    def play(self, carry: Carry, t: Array, draws: tuple[Any, Array | None]) -> tuple[Carry, Played]:
        """Play round `t`."""
        x, (own, unit) = self.strategy(carry), draws
        game = self.game if self.online is None else self.online.game_at(t, x)
        asked = game if self.online is None else self.online.stand_in_at(t, x)
        noise = None if self.noise is None or unit is None else self.noise * unit
        seen, memory = self.feedback.observe(Turn(t, asked, x, own, noise, carry.memory))
        seen = masked(self.space, seen)
        total, carry = carry.total, self.learn(carry, seen, t)
        size = jnp.asarray(self.learner.step_size(self.space, carry.state), float)
        exact = is_exact(self.feedback, self.noise)
        played = Played(t, game, self.online, x, seen, exact, size, total, carry.sums)
        sums = self.recorder.add(played)
        return carry._replace(sums=sums, memory=memory), played._replace(sums=sums)


def is_exact(feedback: AbstractFeedback, noise: Array | None) -> bool:
    """Whether the learner sees F(x) itself."""
    return noise is None and isinstance(feedback, Full)
