"""What the players get to see."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
from jax import Array

from nashflow.core import Game


class AbstractFeedback(eqx.Module):
    """Turns a round's play into the loss vector that the learner is given."""

    def check(self, game: Game) -> None:
        """Refuse a game that cannot give this feedback."""

    def draw(self, game: Game, key: Array) -> Any:
        """A round's random numbers. They do not depend on play, so many are drawn at once."""
        return None

    @abstractmethod
    def observe(self, game: Game, x: Array, t: Array, draws: Any, noise: Array | None) -> Array:
        """The loss of round `t`. `noise` is for `game.observe`, and None if there is none."""


class Full(AbstractFeedback):
    """Every player sees its whole part of F(x)."""

    def observe(self, game: Game, x: Array, t: Array, draws: None, noise: Array | None) -> Array:
        return look(game, x, noise)


def look(game: Game, x: Array, noise: Array | None) -> Array:
    """F(x), under `noise` if there is any."""
    return game(x) if noise is None else game.observe(x, noise)
