"""A recorded run, as the sequence of games that it met."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._affine import is_affine
from nashflow.core._arrays import numbers, on_device
from nashflow.core._compile import compiled
from nashflow.core._function import Function
from nashflow.dynamics import Online, Run
from nashflow.dynamics._run import check_run

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_NUMBERS_AT_ONCE = 2**21  # A game of shared costs takes size^2 numbers to evaluate


class Replay(eqx.Module):
    """Rounds counted from 0, each with its game and the strategy that was played in it.

    `view`, if given, turns a round's game and play into the game that stands for the round.
    """

    first: Game
    online: Online | None
    plays: Array
    view: Callable[[Game, Array], Game] | None = eqx.field(static=True, default=None)

    @staticmethod
    def of(run: Run) -> "Replay":
        if run.game.refine_every is not None:
            raise InputError("This run's game added actions as it went. Play it with fixed ones.")
        if "x" not in run.history or not run.steps or len(run.history["x"]) != run.steps:
            raise InputError('Regret needs every play. Call `play` with record="x" and at=1.')
        return Replay(run.game, run.online, on_device(run.history["x"]))

    def game(self, k: Array) -> Game:
        """The game of round `k`."""
        x = self.plays[k]
        game = self.first if self.online is None else self.online.game_at(k + 1, x)
        return game if self.view is None else self.view(game, x)

    def each(self, function: Callable[..., Any], *rows: Array) -> Any:
        """`function(game, play, *row)` for each round, stacked. A lone row serves all rounds."""

        def one(k: Array) -> Any:
            return function(self.game(k), self.plays[k], *(row[k % len(row)] for row in rows))

        rounds, size = self.plays.shape
        if self.online is not None or not is_affine(self.game(jnp.array(0))):
            return jax.lax.map(one, jnp.arange(rounds))
        # One matrix serves all rounds, so it multiplies many at once. The last batch is padded.
        count = min(rounds, -(-rounds * size**2 // _NUMBERS_AT_ONCE))
        batches = jnp.arange(count * -(-rounds // count)).clip(max=rounds - 1).reshape(count, -1)
        found = jax.lax.map(jax.vmap(one), batches)
        return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[:rounds], found)

    @property
    def affine(self) -> bool:
        """Whether every round's map is known to be affine."""
        return _affine_flag.eval_shape(self, 0).size == 1

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """One round for each game that is known to recur, and each round's place among them."""
        if self.online is None:
            return np.zeros(1, int), np.zeros(len(self.plays), int)
        _, rounds, places = np.unique(_labels(self), axis=0, return_index=True, return_inverse=True)
        return rounds, places.ravel()

    def points(self, given: Any, name: str) -> Array:
        """A checked table with one point for each round, or with one row for all."""
        if not (eqx.is_array(given) and given.ndim == 2):
            return on_device(np.asarray(self.first.point(given, name))[None])
        if given.shape != self.plays.shape:
            raise InputError(
                f"`{name}` has shape {given.shape}. Give one joint strategy, or an array of shape "
                f"{self.plays.shape} with one for each round."
            )
        table = on_device(numbers(given, name))
        inside = _inside(self.first, table)
        if not inside.all():
            self.first.point(table[inside.argmin()], f"{name}[{inside.argmin()}]")
        return table

    def references(self, given: Any) -> Array:
        """The point o_t from which each round's loss is measured."""
        if not isinstance(given, str):
            return jnp.broadcast_to(self.points(given, "reference"), self.plays.shape)
        if given not in ("previous", "played"):
            raise InputError(f'`reference` is {given!r}. Give "previous", "played" or a strategy.')
        plays = np.asarray(self.plays)
        return self.plays if given == "played" else on_device(np.vstack([plays[:1], plays[:-1]]))


def each_run(
    function: Callable[Concatenate[Run, _Arguments], _Result],
) -> Callable[Concatenate[Run, _Arguments], _Result]:
    """Let a function of one run take a batch too, giving its results a first axis of runs."""

    @wraps(function)
    def batched(run: Run, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        check_run(run)
        if run.runs is None:
            return function(run, *arguments, **options)
        results = [function(_member(run, k), *arguments, **options) for k in range(run.runs)]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *results)

    return batched


def _member(run: Run, k: int) -> Run:
    history = {name: rows if name == "step" else rows[k] for name, rows in run.history.items()}
    return replace(run, x=run.x[k], average=run.average[k], history=history, runs=None)


@jax.jit
def _affine_flag(replay: Replay, k: Array) -> Array:
    """The answer as a shape, so that it is found once for each form of game, by tracing alone."""
    return jnp.zeros(int(is_affine(replay.game(k))))


@compiled
def _inside(game: Game, points: Array) -> Array:
    return jax.vmap(game.space.contains)(points)


@compiled
def _labels(replay: Replay) -> Array:
    """A row for each round, equal only between rounds that have the same game."""
    online, rounds = replay.online, jnp.arange(1, len(replay.plays) + 1)
    assert online is not None
    if isinstance(online.games, Function):
        return rounds[:, None]
    labels = [] if online.games is None else [jax.vmap(online.index_at)(rounds, replay.plays)]
    if isinstance(online.present, Function):
        labels.append(jax.vmap(online.present)(rounds))
    elif online.present is not None:
        labels.append(online.present[: len(rounds)])
    return jnp.column_stack([0 * rounds, *labels])
