"""Checks on the parameters that a cost family is given."""

from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats


def numbers(name: str, values: Any, least: float = -np.inf, above: float = -np.inf) -> Floats:
    """`values` as finite floats, each `least` or more and strictly `above` a bound."""
    try:
        array = np.asarray(values, np.float64)
    except TypeError, ValueError:
        raise InputError(f"`{name}` is not an array of numbers. Give one for each link.") from None
    bad = ~(np.isfinite(array) & (array >= least) & (array > above))
    if bad.any():
        bound = f" of {least:g} or more" if least > above else f" above {above:g}"
        wanted = "finite numbers" + (bound if max(least, above) > -np.inf else "")
        raise InputError(f"`{name}` holds {array[bad][0]:g}. Give {wanted}.")
    return array


def settle(cost: object, name: str, least: float = -np.inf, above: float = -np.inf) -> None:
    """Check a field of a cost that is being made, and store it as an array."""
    object.__setattr__(cost, name, numbers(name, getattr(cost, name), least, above))
