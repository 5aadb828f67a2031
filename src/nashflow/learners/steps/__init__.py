"""Rules for step sizes."""

from collections.abc import Callable
from typing import Any

import jax

from nashflow._errors import InputError
from nashflow.core._checks import number
from nashflow.learners.steps._adaptive import Adaptive, SecondOrder
from nashflow.learners.steps._base import AbstractStep, Round
from nashflow.learners.steps._responsive import Responsive
from nashflow.learners.steps._schedules import (
    AbstractSchedule,
    Constant,
    Custom,
    Decaying,
    Horizon,
    Rates,
)

__all__ = [
    "AbstractSchedule",
    "AbstractStep",
    "Adaptive",
    "Constant",
    "Decaying",
    "Horizon",
    "Rates",
    "Responsive",
    "Round",
    "SecondOrder",
    "StepSize",
    "chosen",
    "has_horizon",
]

StepSize = float | AbstractStep | Callable[[Any], Any] | None


def has_horizon(learners: Any) -> bool:
    """Whether a learner, or any in a pytree, plans its step for the length of the run."""
    nodes = jax.tree.leaves(learners, is_leaf=lambda node: isinstance(node, Horizon))
    return any(isinstance(node, Horizon) for node in nodes)


def chosen(step_size: StepSize, decay: float | None = None) -> AbstractStep | None:
    """The rule that a caller's arguments stand for. None leaves the choice to the learner."""
    is_rule = step_size is None or isinstance(step_size, AbstractStep) or callable(step_size)
    if decay is not None and is_rule:
        raise InputError("`decay` needs a number as `step_size` (`rate`): the first round's step.")
    if step_size is None or isinstance(step_size, AbstractStep):
        return step_size
    if callable(step_size):
        return Custom(step_size)
    rate = number("step_size", step_size)
    return Constant(rate) if decay is None else Decaying(rate, decay)
