"""`play`'s arguments, checked and in the form that the loop takes."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._checks import number, whole
from nashflow.core._compile import compiled
from nashflow.dynamics._online import Online
from nashflow.dynamics.feedback import AbstractFeedback, Full

_PER_DECADE = 20
_MOST_ROUNDS = 2**31 - 1


def game_of(given: Any) -> tuple[Game, Online | None]:
    """The game that stands for the set and the players, and how it changes if it does."""
    if isinstance(given, Online):
        return given.first, given
    if not isinstance(given, Game):
        raise InputError(
            f"`game` is a {type(given).__name__}. Give a Game, or wrap games that change in Online."
        )
    return given, None


def last_round(steps: Any, done: int, online: Online | None) -> int:
    """The round that is `steps` after the first `done`."""
    rounds = None if online is None else online.rounds
    last = done + whole("steps", rounds - done if steps is None and rounds else steps, 0)
    if rounds is not None and last > rounds:
        raise InputError(f"`steps` goes to round {last}, but only {rounds} rounds are recorded.")
    if last > _MOST_ROUNDS:
        raise InputError(f"`steps` goes to round {last:,}, but the limit is {_MOST_ROUNDS:,}.")
    return last


def rounds_to_record(at: int | str | Sequence[int], last: int) -> np.ndarray:
    """The rounds that `at` stands for, ascending."""
    if isinstance(at, str) and at == "log":
        powers = np.arange(_PER_DECADE * np.log10(max(last, 1))) / _PER_DECADE
        return np.union1d(np.rint(10**powers), [last] if last else []).astype(int)
    if isinstance(at, int | float | np.number):
        every = whole("at", at)
        return np.minimum(np.arange(every, last + every, every), last)
    rounds = np.unique(at)
    if rounds.dtype.kind not in "iu" or ((rounds < 1) | (rounds > last)).any():
        raise InputError(f'`at` must be an interval, "log", or a list of rounds from 1 to {last}.')
    return rounds.astype(int)


def feedback_of(feedback: Any, game: Game) -> AbstractFeedback:
    if feedback is None:
        return Full()
    if not isinstance(feedback, AbstractFeedback):
        raise InputError(f"`feedback` is {feedback!r}. Give nf.Drivers(count) or nf.Bandit().")
    return feedback.prepare(game)


def noise_of(noise: Any) -> Array | None:
    """The deviation, or None if there is no noise to draw."""
    deviation = number("noise", 0 if noise is None else noise, ends="[)")
    return deviation if is_traced(deviation) or deviation > 0 else None


def chance(seed: Any, runs: Any) -> dict[str, Any]:
    """The checked seeds and numbers of the runs, of which at most one is a vector."""
    if runs is not None and np.ndim(seed):
        raise InputError("Give a batch as `runs` or as a list of seeds, not both.")
    if runs is None:
        numbers: Any = 0
    else:
        numbers = _wholes("runs", runs) if np.ndim(runs) else np.arange(whole("runs", runs))
    return {"seed": seed if is_traced(seed) else _wholes("seed", seed), "runs": numbers}


def streams(seed: Any, runs: Any, used: bool) -> Any:
    """Two words of random state for a single run, or a row of them for each run of a batch.

    Unless they will be `used` they are zeros, which spares compiling the hash.
    """
    seeds, numbers = chance(seed, runs).values()
    if used:
        return _stream(seeds, numbers)
    return np.zeros((*(np.shape(seeds) or np.shape(numbers)), 2), np.uint32)


@compiled
def _stream(seeds: Array, numbers: Array) -> Array:
    def one(seed: Array, number: Array) -> Array:
        key = jax.random.key(seed, impl="threefry2x32")
        return jax.random.key_data(jax.random.fold_in(key, number))

    return jnp.vectorize(one, signature="(),()->(2)")(*jnp.broadcast_arrays(seeds, numbers))


def _wholes(name: str, values: Any) -> np.ndarray:
    if np.ndim(values) > 1 or not np.size(values):
        raise InputError(f"`{name}` is {values!r}. Give a whole number, or a list of them.")
    return np.reshape([whole(name, v, 0) for v in np.ravel(values).tolist()], np.shape(values))
