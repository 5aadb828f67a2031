"""Functions beyond arithmetic that a formula may call, under NumPy, JAX and Numba alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable


def namespace(*values: Any) -> Any:
    """`jax.numpy` if any value is a JAX array, and otherwise NumPy."""
    spaces = (v.__array_namespace__() for v in values if hasattr(v, "__array_namespace__"))
    return next((space for space in spaces if space is not np), np)


def _portable(name: str, on_numbers: Callable[..., Any]) -> Callable[..., Any]:
    def function(*values: Any) -> Any:
        return getattr(namespace(*values), name)(*values)

    overload(function, strict=False)(lambda *types: on_numbers)
    return function


exp = _portable("exp", lambda x: np.exp(x))
log = _portable("log", lambda x: np.log(x))
log1p = _portable("log1p", lambda x: np.log1p(x))
logaddexp = _portable("logaddexp", lambda x, y: np.logaddexp(x, y))
tanh = _portable("tanh", lambda x: np.tanh(x))
where = _portable("where", lambda test, yes, no: yes if test else no)


def nested(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The same formula, which another formula may now call."""
    return register_jitable(error_model="numpy")(formula)
