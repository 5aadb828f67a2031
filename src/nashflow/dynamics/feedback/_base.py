"""What the players get to see."""

from abc import abstractmethod
from typing import Any, NamedTuple

from jax import Array

from nashflow.core import Game
from nashflow.core._compile import Extensible


class Turn(NamedTuple):
    """What a feedback has to work with in round `t`.

    Attributes:
        draws: What its `draw` gave for this round.
        noise: For `game.observe`, or None if there is none.
        memory: What its `init`, or the round before, left it.
    """

    t: Array
    game: Game
    x: Array
    draws: Any
    noise: Array | None
    memory: Any

    def look(self, x: Array) -> Array:
        """F(x) under this round's noise."""
        return self.game(x) if self.noise is None else self.game.observe(x, self.noise)


class AbstractFeedback(Extensible):
    """Turns a round's play into the loss vector that the learner is given."""

    def prepare(self, game: Game) -> AbstractFeedback:
        """Refuse a game that cannot give this feedback, and settle what depends on its set."""
        return self

    def init(self, game: Game) -> Any:
        """What to remember before the first round. It does not follow a game that refines."""
        return None

    def draw(self, game: Game, key: Array) -> Any:
        """A round's random numbers. They do not depend on play, so many are drawn at once."""
        return None

    @abstractmethod
    def observe(self, turn: Turn) -> tuple[Array, Any]:
        """The round's loss, and what to remember."""


class Full(AbstractFeedback):
    """Every player sees its whole part of F(x)."""

    def observe(self, turn: Turn) -> tuple[Array, None]:
        return turn.look(turn.x), None
