"""Reading any learner's run as a perturbed replicator."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from nashflow._errors import InputError
from nashflow.core import Simplices
from nashflow.dynamics._run import Run
from nashflow.learners import _blocks, replicator_field

_NEEDED = ("x", "loss", "step_size")
_FEWEST_ROUNDS = 100
_WINDOWS = 64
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
    x, loss = run.history["x"], run.history["loss"]
    steps = run.history["step_size"].reshape(run.steps, -1) + np.zeros((1, space.n_groups))
    sizes = steps[:, np.asarray(space.group)]
    field = np.asarray(jax.vmap(replicator_field, (None, 0, 0))(space, x, loss))
    moves = np.diff(x, axis=0, append=np.asarray(run.x)[None]) - sizes * field
    values = np.divide(moves, sizes, out=np.zeros_like(moves), where=sizes > 0)

    choosing = np.asarray((space.counts > 1) & (space.mass > 0))
    steps = steps[:, choosing] if choosing.any() else steps
    clock, mass = steps.max(axis=1), float(space.mass.max())
    excess = np.asarray(jax.vmap(_blocks.excess, (None, 0, 0))(space, x, loss))
    unit = float(np.abs(excess).max(axis=1).mean()) or 1.0
    span = window or min(clock[run.steps // 2 :].sum() / 4, 1 / unit)
    conditions = {
        "feasible": _feasible(space, x, moves),
        **_step_conditions(steps),
        "perturbation vanishes": _vanishes(
            *_window_sums(moves / mass, clock, span), "largest sum of step * U over a late window"
        ),
        "discounted regret vanishes": _vanishes(
            *_regrets(space, excess / (unit * mass), sizes), "relative to the spread of losses"
        ),
    }
    return Perturbation(values, conditions)


def _check(run: Run) -> None:
    whole = all(name in run.history for name in _NEEDED) and len(run.history["step"]) == run.steps
    if not whole or run.runs is not None or run.steps < _FEWEST_ROUNDS:
        raise InputError(
            f"`perturbation` needs a single run of {_FEWEST_ROUNDS} rounds or more, played with "
            f"record={_NEEDED} at every round."
        )


def _feasible(space: Simplices, x: np.ndarray, moves: Any) -> Condition:
    leak = max(float(np.abs(jax.vmap(space.sum)(moves)).max()), -x.min()) / float(space.mass.max())
    return Condition(bool(leak < _ROUNDING), leak, "largest share that a step adds or removes")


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


def _window_sums(moves: np.ndarray, clock: np.ndarray, span: float) -> tuple[float, float]:
    """The mean, over early and over late windows, of the largest partial sum of `moves`."""
    time = np.cumsum(clock)

    def peak(first: int) -> float:
        last = max(first + 1, int(np.searchsorted(time, time[first] + span)))
        return float(np.abs(np.cumsum(moves[first:last], axis=0)).max())

    def around(first: int, last: int) -> float:
        return float(np.mean([peak(i) for i in np.linspace(first, last, _WINDOWS).astype(int)]))

    rounds = len(clock)
    return around(0, rounds // 100), around(rounds // 2, rounds * 3 // 4)


def _regrets(space: Simplices, excess: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """The discounted regret after a hundredth of the rounds, and after all."""

    def after(rounds: int) -> float:
        mean = _blocks.divide((sizes * excess)[:rounds].sum(axis=0), sizes[:rounds].sum(axis=0))
        return -float(mean @ space.minimize_linear(mean))

    return after(len(excess) // 100), after(len(excess))


def _vanishes(early: float, late: float, meaning: str) -> Condition:
    return Condition(bool(late < max(_ROUNDING, _FALLEN * early)), float(late), meaning)
