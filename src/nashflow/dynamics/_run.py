"""What `play` returns."""

from typing import Any

import equinox as eqx
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.dynamics._online import Online
from nashflow.dynamics.feedback import AbstractFeedback


class Run(eqx.Module):
    """The outcome of play. In a batch, strategies and records have one row for each run first.

    Attributes:
        x: The strategy after `steps` updates.
        average: The mean of the strategies played in rounds 1 to `steps`.
        steps: How many rounds were played.
        status: "finished", "interrupted" or "diverged". None of them claims an equilibrium.
        game: The game that `x` belongs to: the latest one if it refines, the first one if online.
        history: For each name in `record`, one row for each round in `history["step"]`.
        measures: What a refining game measured, after each number of updates in `measures["step"]`.
        runs: The number of runs, or None for a single one.
        learner: The learner as it was given.
        online: The changing game, if there was one.
        feedback: What the players saw.
        noise: The deviation of the noise on it, or None.
        start: The first strategy as it was given, or None for the default.
        state: What `play(resume=run)` goes on from.
        resumed_at: How many of the rounds came from a checkpoint; 0 if the run started afresh.
    """

    x: Array
    average: Array
    steps: int = eqx.field(static=True)
    status: str = eqx.field(static=True)
    game: Game
    history: dict[str, Any]
    measures: dict[str, Any]
    runs: int | None = eqx.field(static=True)
    learner: Any
    online: Online | None
    feedback: AbstractFeedback
    noise: Array | None
    start: Array | None
    state: Any
    resumed_at: int = eqx.field(static=True, default=0)

    def game_at(self, t: Array, x: Array) -> Game:
        """The game of round `t`, in which `x` was played. Pure, so `vmap` can replay the run."""
        return self.game if self.online is None else self.online.game_at(t, x)

    def __repr__(self) -> str:
        batch = "" if self.runs is None else f", runs={self.runs}"
        recorded = sorted((self.history.keys() | self.measures.keys()) - {"step"})
        return f"Run({self.status}, steps={self.steps}{batch}, recorded={recorded}, x={self.x})"


def check_run(run: Any) -> None:
    if not isinstance(run, Run):
        raise InputError(f"`run` is a {type(run).__name__}. Give the result of `play`.")
