"""A recorded run, as the sequence of games that it met."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.analysis._results import read_only
from nashflow.analysis._traces import once_per_program
from nashflow.core import Game
from nashflow.core._affine import is_affine
from nashflow.core._arrays import concatenated, numbers, on_device
from nashflow.core._compile import compiled
from nashflow.core._function import Function
from nashflow.dynamics import Online, Run
from nashflow.dynamics._rosters import Roster
from nashflow.dynamics._run import check_run

_NUMBERS_AT_ONCE = 2**21  # A game of shared costs takes size^2 numbers to evaluate
_WIDEST_BATCH = 32


class Replay(eqx.Module):
    """Rounds counted from 0, each with its game and the strategy that was played in it.

    `view`, if given, turns a round's game and play into the game that stands for the round.
    `batches`, if given, has rows of rounds that share an affine game, and each round's place there.
    """

    first: Game
    online: Online | None
    plays: Array
    view: Callable[[Game, Array], Game] | None = eqx.field(static=True, default=None)
    batches: tuple[Array, Array] | None = None

    @staticmethod
    def of(run: Run) -> Replay:
        if run.game.refine_every is not None:
            raise InputError("This run's game added actions as it went. Play it with fixed ones.")
        if "x" not in run.history or not run.steps or len(run.history["x"]) != run.steps:
            raise InputError('Regret needs every play. Call `play` with record="x" and at=1.')
        replay = Replay(run.game, run.online, on_device(run.history["x"]))
        return replay if run.online is None else replace(replay, batches=_batches(replay))

    def game(self, k: Array, like: Array | None = None) -> Game:
        """The game of round `k`. If round `like` is known to have met the same, that is read."""
        j = k if like is None else like
        game = self.first if self.online is None else self.online.game_at(j + 1, self.plays[j])
        return game if self.view is None else self.view(game, self.plays[k])

    def each(self, function: Callable[..., Any], *rows: Array) -> Any:
        """`function(game, play, *row)` for each round, stacked. A lone row serves all rounds."""

        def one(k: Array, like: Array | None = None) -> Any:
            own = (row[k % len(row)] for row in rows)
            return function(self.game(k, like), self.plays[k], *own)

        def together(batches: Array, places: Array | slice) -> Any:
            """One matrix serves a whole batch, so it multiplies all of its rounds at once."""
            found = jax.lax.map(lambda ks: jax.vmap(one, (0, None))(ks, ks[0]), batches)
            return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:])[places], found)

        rounds, size = self.plays.shape
        if self.batches is not None:
            return together(*self.batches)
        if self.online is not None or not is_affine(self.game(jnp.array(0))):
            return jax.lax.map(one, jnp.arange(rounds))
        count = min(rounds, -(-rounds * size**2 // _NUMBERS_AT_ONCE))
        padded = jnp.arange(count * -(-rounds // count)).clip(max=rounds - 1)
        return together(padded.reshape(count, -1), slice(rounds))

    def negligible(self) -> Array:
        """For each round, the rounding error of the largest losses so far.

        As play converges to 0, F may shrink to pure rounding, which no quadrature can resolve.
        """
        sizes = self.each(lambda game, x: jnp.abs(game(x)) @ jnp.abs(x))
        return 8 * jnp.finfo(float).eps * jax.lax.cummax(jnp.where(sizes < jnp.inf, sizes, 0))

    @property
    def affine(self) -> bool:
        """Whether every round's map is known to be affine."""
        return _is_affine(self)

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """One round for each game that is known to recur, and each round's place among them."""
        if self.online is None:
            return np.zeros(1, int), np.zeros(len(self.plays), int)
        labels = np.asarray(_labels(self))
        _, rounds, places = np.unique(labels, True, True, axis=0 if labels.shape[1] > 1 else None)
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
        return self.plays if given == "played" else on_device(concatenated([plays[:1], plays[:-1]]))


def each_run[**Arguments, Result](
    function: Callable[Concatenate[Run, Arguments], Result],
) -> Callable[Concatenate[Run, Arguments], Result]:
    """Let a function of one run take a batch too, giving its read-only results an axis of runs."""

    @wraps(function)
    def batched(run: Run, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        check_run(run)
        if run.runs is None:
            return read_only(function(run, *arguments, **options))
        results = [function(_member(run, k), *arguments, **options) for k in range(run.runs)]
        return read_only(jax.tree.map(lambda *leaves: np.stack(leaves), *results))

    return batched


def _member(run: Run, k: int) -> Run:
    history = {name: rows if name == "step" else rows[k] for name, rows in run.history.items()}
    return replace(run, x=run.x[k], average=run.average[k], history=history, runs=None)


def _batches(replay: Replay) -> tuple[Array, Array] | None:
    """`Replay.batches` for a list of affine games that recur often. Its shape ignores the order."""
    online, (rounds, size) = replay.online, replay.plays.shape
    if online is None or online.present is not None or not isinstance(online.games, Roster):
        return None
    listed = len(online.games.row)
    width = min(_WIDEST_BATCH, rounds // (4 * listed), _NUMBERS_AT_ONCE // size**2)
    if width < 4 or not replay.affine:
        return None
    games = replay.distinct()[1]
    order, padding = games.argsort(kind="stable"), -np.bincount(games) % width
    places = np.empty(rounds, int)
    places[order] = np.arange(rounds) + (padding.cumsum() - padding)[games[order]]
    table = np.zeros((rounds // width + listed, width), int)
    table.flat[places] = np.arange(rounds)
    return on_device(table), on_device(places)


@once_per_program
def _is_affine(replay: Replay) -> bool:
    return is_affine(replay.game(jnp.array(0)))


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
    return jnp.column_stack(labels or [0 * rounds])
