"""Checks on the numbers that callers pass."""

import math
import numbers
from typing import Any

import jax
import numpy as np

from nashflow._errors import InputError


def number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, ends: str = "()"
) -> Any:
    """`value` as an array, so that a new one never recompiles. It must lie between the `ends`."""
    if isinstance(value, jax.core.Tracer):
        return value
    array = np.asarray(value)
    if array.shape == () and array.dtype.kind in "iuf":
        above = array >= low if ends[0] == "[" else array > low
        below = array <= high if ends[1] == "]" else array < high
        if above and below:
            return array.astype(float)
    raise InputError(
        f"`{name}` is {value!r}, but must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}."
    )


def whole(name: str, value: Any, low: int = 1) -> int:
    """`value` as an int, which must be at least `low`."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if real and low <= value < 2**63 and value == int(value):
        return int(value)
    raise InputError(f"`{name}` is {value!r}, but must be a whole number, {low} or more.")
