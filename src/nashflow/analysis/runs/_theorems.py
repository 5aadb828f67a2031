"""The bounds of mirror descent, as formulas in one party's constants."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from nashflow.core._compile import compiled
from nashflow.learners import DualAveraging
from nashflow.learners.steps import AbstractSchedule, Constant, Decaying

from ._parties import NoBound, Party

_ROUNDS_AT_ONCE = 2**14
_ENTROPY = (
    "entropy's divergences are unbounded, so under a decaying step Hedge can have linear regret. "
    'Use DSMD("smoothed") or DSMD("euclidean")'
)


class _Sums(NamedTuple):
    """A schedule in each round asked for, and the sums of it and of its square up to there."""

    step: np.ndarray
    total: np.ndarray
    squares: np.ndarray


def regret(party: Party, t: np.ndarray) -> np.ndarray:
    """G / (2 modulus) * sum of steps + D / step, and what luck adds under noise."""
    constants, sums = party.constants, _sums(party.schedule, t)
    lazy = isinstance(party.learner, DualAveraging)
    steady = isinstance(party.schedule, Constant)
    reach = _first_divergence(party) if lazy or steady else _divergence(party)
    # Dual averaging plays round s with the step of round s - 1.
    total = sums.total + (_steps(party.schedule, np.ones(1, int)) - sums.step if lazy else 0)
    return _stability(party) * total + reach / sums.step + constants.luck.sum() * np.sqrt(t)


def discounted_regret(party: Party, t: np.ndarray) -> np.ndarray:
    """(D from the start + G / (2 modulus) * sum of squared steps) / sum of steps, and luck."""
    if isinstance(party.learner, DualAveraging) and not isinstance(party.schedule, Constant):
        raise NoBound("DualAveraging weighs all rounds alike. Bound its 'average_regret'")
    sums = _sums(party.schedule, t)
    luck = party.constants.luck.sum() * np.sqrt(sums.squares)
    return (_first_divergence(party) + _stability(party) * sums.squares + luck) / sums.total


def excess_potential(party: Party, t: np.ndarray) -> np.ndarray:
    """One party's terms of the DSMD bound."""
    step = party.schedule
    if isinstance(party.learner, DualAveraging):
        raise NoBound("the last strategy's bound is for mirror descent. Bound the average's")
    if not isinstance(step, Decaying) or not 0 < step.decay < 1:
        raise NoBound("the DSMD bound needs steps rate * t^-decay, with 0 < decay < 1")
    return dsmd(t, step.rate, step.decay, _divergence(party), 2 * _stability(party))


def dsmd(t: Any, rate: Any, decay: Any, divergence: Any, moment_over_modulus: Any) -> np.ndarray:
    """(1 + H_t) (D / (rate t^(1 - decay)) + rate G / (2 modulus (1 - decay) t^decay))."""
    harmonic = _sums(Decaying(1.0, 1.0), np.asarray(t)).total
    noise = rate * moment_over_modulus / (2 * (1 - decay) * t**decay)
    return (1 + harmonic) * (divergence / (rate * t ** (1 - decay)) + noise)


THEOREMS: dict[str, Callable[[Party, np.ndarray], np.ndarray]] = {
    "regret": regret,
    "average_regret": lambda party, t: regret(party, t) / t,
    "discounted_regret": discounted_regret,
    "excess_potential": excess_potential,
}


def _stability(party: Party) -> float:
    constants = party.constants
    if not (constants.modulus > 0).all():
        raise NoBound("the geometry is not strongly convex on this set")
    return float(np.sum(party.scale * constants.second_moment / (2 * constants.modulus)))


def _divergence(party: Party) -> float:
    if not np.isfinite(party.constants.divergence).all():
        raise NoBound(_ENTROPY)
    return float(np.sum(party.constants.divergence / party.scale))


def _first_divergence(party: Party) -> float:
    if not np.isfinite(party.constants.first_divergence).all():
        raise NoBound("an action that starts with no share is never played. Start inside the set")
    return float(np.sum(party.constants.first_divergence / party.scale))


_compiled_steps = compiled(lambda schedule, rounds: jax.vmap(schedule)(rounds))


def _steps(schedule: AbstractSchedule, rounds: np.ndarray) -> np.ndarray:
    padded = np.pad(rounds, (0, _ROUNDS_AT_ONCE - rounds.size), "edge")
    return np.asarray(_compiled_steps(schedule, padded))[: rounds.size]


def _sums(schedule: AbstractSchedule, t: np.ndarray) -> _Sums:
    """Summed in pieces, so that memory does not grow with the rounds. `t` ascends."""
    found, before = np.empty((3, t.size)), np.array([np.inf, 0.0, 0.0])
    for first in range(1, int(t[-1]) + 1, _ROUNDS_AT_ONCE):
        steps = _steps(schedule, np.arange(first, min(first + _ROUNDS_AT_ONCE, t[-1] + 1)))
        if steps.ndim > 1 or not (steps > 0).all() or (np.diff(steps, prepend=before[0]) > 0).any():
            raise NoBound("the theorems need one positive step a round, which never grows")
        table = np.stack([steps, before[1] + steps.cumsum(), before[2] + (steps**2).cumsum()])
        here = slice(*np.searchsorted(t, [first, first + steps.size]))
        found[:, here], before = table[:, t[here] - first], table[:, -1]
    return _Sums(*found)
