"""Reading any learner's run as a perturbed replicator."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Simplices
from nashflow.core._compile import compiled
from nashflow.dynamics._run import Run
from nashflow.learners import _blocks

_NEEDED = ("x", "loss", "step_size")
_FEWEST_ROUNDS = 100
_WINDOWS = 64
_BLOCK_NUMBERS = 2**18
_ROUNDING = 1e-9
_FALLEN = 0.75


class Condition(NamedTuple):
    """Whether a run is consistent with a condition, the figure that says so, and what that is."""

    met: bool
    value: float
    meaning: str


@dataclass(frozen=True)
class Perturbation:
    """How a run differs from the replicator, and whether it looks like an AREP.

    The conditions are limits, so a finite run can only be consistent with them.

    Attributes:
        values: Row t - 1 is U in x_{t+1} = x_t + step_t * (replicator_field(x_t) + U).
        conditions: By name: "feasible", "shared steps", "steps fall", "steps sum to infinity",
            "perturbation vanishes" and "discounted regret vanishes".
    """

    values: np.ndarray
    conditions: dict[str, Condition]

    @property
    def consistent(self) -> bool:
        """Whether every condition is met."""
        return all(condition.met for condition in self.conditions.values())

    def __str__(self) -> str:
        return "\n".join(
            f"{name:<27}{'yes' if met else 'no':<5}{value:<11.3g}{meaning}"
            for name, (met, value, meaning) in self.conditions.items()
        )


def perturbation(run: Run, window: float | None = None) -> Perturbation:
    """Extract the perturbation of a single run on simplices, and test the AREP conditions.

    "Vanishes" means that the figure late in the run is at rounding level, or under 3/4 of what it
    was after a hundredth of the rounds.

    Args:
        run: Played for 100 rounds or more with `record=("x", "loss", "step_size")`.
        window: The sum of steps over which perturbations are added up. By default it is a quarter
            of the steps of the run's second half, and at most 1 / (the typical spread of losses).
    """
    space = _blocks.simplices(run.game.space, "`perturbation`")
    _check(run)
    steps = run.history["step_size"].reshape(run.steps, -1)
    read = _read(space, run, steps)
    choosing = np.asarray(_choosing(space))
    if steps.shape[1] > 1 and choosing.any():
        steps = steps[:, choosing]
    clock, mass, unit = steps.max(axis=1), float(np.max(space.mass)), read.unit or 1.0
    span = window or min(clock[run.steps // 2 :].sum() / 4, 1 / unit)
    leak, sums = read.leak / mass, _window_sums(read.moves, clock, span) / mass
    conditions = {
        "feasible": Condition(leak < _ROUNDING, leak, "largest share that a step adds or removes"),
        **_step_conditions(steps),
        "perturbation vanishes": _vanishes(sums, "largest sum of step * U over a late window"),
        "discounted regret vanishes": _vanishes(
            read.regrets / (unit * mass), "relative to the spread of losses"
        ),
    }
    read.values.flags.writeable = False
    return Perturbation(read.values, conditions)


class _Reading(NamedTuple):
    """`moves` are step * U, and `unit` is the typical spread of losses."""

    values: np.ndarray
    moves: np.ndarray
    leak: float
    unit: float
    regrets: np.ndarray


def _read(space: Simplices, run: Run, steps: np.ndarray) -> _Reading:
    """All that takes a pass over the whole run, in blocks of rounds that stay in the cache."""
    x, loss, rounds = run.history["x"], run.history["loss"], run.steps
    values, moves, (spreads, leaks) = np.empty_like(x), np.empty_like(x), np.empty((2, rounds))
    length, sums = min(rounds, max(1, _BLOCK_NUMBERS // space.size)), np.zeros((2, 2, space.size))
    for first in range(0, rounds, length):
        t = np.arange(length) + min(first, rounds - length)  # Blocks overlap to keep one shape.
        part, weights = slice(t[0], t[-1] + 1), (t >= first) * (t < [[rounds // 100], [rounds]])
        after = x[part.stop] if part.stop < rounds else np.asarray(run.x)
        block = _block(space, x[part], after, loss[part], steps[part], weights)
        values[part], moves[part], spreads[part], leaks[part], weighted = map(np.asarray, block)
        sums += weighted
    regrets = np.asarray(_regrets(space, *sums))
    return _Reading(values, moves, float(leaks.max()), float(spreads.mean()), regrets)


@compiled
def _block(
    space: Simplices, x: Array, after: Array, loss: Array, steps: Array, weights: Array
) -> tuple[Array, ...]:
    """`steps` has one column, or one for each simplex. `weights` has a row for each regret."""
    sizes = steps if steps.shape[1] == 1 else jax.vmap(space.spread)(steps)
    excess = jax.vmap(_blocks.excess, (None, 0, 0))(space, x, loss)
    moves = jnp.diff(x, axis=0, append=after[None]) + sizes * x * excess
    leak = jnp.maximum(jnp.abs(jax.vmap(space.sum)(moves)).max(), -x.min())
    sums = jnp.stack(jnp.broadcast_arrays(weights @ (sizes * excess), weights @ sizes))
    return _blocks.divide(moves, sizes), moves, jnp.abs(excess).max(axis=1), leak, sums


@compiled
def _regrets(space: Simplices, excesses: Array, sizes: Array) -> Array:
    """The discounted regret for each row of sums over rounds."""
    means = _blocks.divide(excesses, sizes)
    return -(means * jax.vmap(space.minimize_linear)(means)).sum(axis=1)


@compiled
def _choosing(space: Simplices) -> Array:
    return (space.counts > 1) & (space.mass > 0)


def _check(run: Run) -> None:
    whole = all(name in run.history for name in _NEEDED) and len(run.history["step"]) == run.steps
    if not whole or run.runs is not None or run.steps < _FEWEST_ROUNDS:
        raise InputError(
            f"`perturbation` needs a single run of {_FEWEST_ROUNDS} rounds or more, played with "
            f"record={_NEEDED} at every round."
        )


def _step_conditions(steps: np.ndarray) -> dict[str, Condition]:
    tiny = np.finfo(float).tiny
    apart = float(np.max(np.ptp(steps, axis=1) / (steps.max(axis=1) + tiny)))
    late = np.arange(len(steps) // 10, len(steps))
    decay = -np.polyfit(np.log(late + 1), np.log(steps[late] + tiny), 1)[0]
    falling = decay.min() > 0.01 and (np.diff(steps[late], axis=0) <= 0).all()
    meaning = "exponent a in a fit of the late steps to t^-a"
    return {
        "shared steps": Condition(apart < _ROUNDING, apart, "largest relative difference"),
        "steps fall": Condition(bool(falling), decay.min(), f"least {meaning}"),
        "steps sum to infinity": Condition(
            bool(decay.max() <= 1 + _ROUNDING), decay.max(), f"largest {meaning}"
        ),
    }


def _window_sums(moves: np.ndarray, clock: np.ndarray, span: float) -> np.ndarray:
    """The mean, over early and over late windows, of the largest partial sum of `moves`."""
    time, rounds = np.cumsum(clock), len(clock)

    def around(first: int, last: int) -> float:
        starts = np.linspace(first, last, _WINDOWS).astype(int)
        stops = np.maximum(starts + 1, np.searchsorted(time, time[starts] + span))
        sums = np.cumsum(moves[first : stops.max()], axis=0)
        # Windows overlap, so the stretches between their ends are searched once for all.
        cuts = np.unique([starts, stops])
        highs, lows = (f.reduceat(sums, cuts[:-1] - first) for f in (np.maximum, np.minimum))
        before = sums[starts - first] - moves[starts]
        windows = zip(
            map(slice, *np.searchsorted(cuts, [starts, stops]), strict=True), before, strict=True
        )
        return np.mean([max((highs[w] - b).max(), (b - lows[w]).max()) for w, b in windows])

    return np.array([around(0, rounds // 100), around(rounds // 2, rounds * 3 // 4)])


def _vanishes(figures: np.ndarray, meaning: str) -> Condition:
    early, late = figures
    return Condition(bool(late < max(_ROUNDING, _FALLEN * early)), float(late), meaning)
