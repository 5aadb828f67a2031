"""Functions beyond arithmetic that a formula may call, under NumPy, JAX and Numba alike."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

TRACED = "custom_cost"  # the module of formulas that were written out from a trace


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


def is_from(modules: tuple[str, ...], part: object) -> bool:
    """Whether it is a function of these modules, and closes over only such and whole numbers."""
    if not (inspect.isfunction(part) and part.__module__.startswith(modules)):
        return False
    closed = (cell.cell_contents for cell in part.__closure__ or ())
    return all(type(value) is int or is_from(modules, value) for value in closed)


def reused[Made](make: Callable[..., Made]) -> Callable[..., Made]:
    """Keep what is made of a formula, unless it is a user's own, which may read changing numbers.

    Numba knows a function by its identity, so the user's is handed on as a new one each time.
    """
    kept = cache(make)

    @wraps(make)
    def made(formula: FunctionType, *more: int) -> Made:
        if is_from(("nashflow.", TRACED), formula):
            return kept(formula, *more)
        code, scope = formula.__code__, formula.__globals__
        return make(
            FunctionType(code, scope, None, formula.__defaults__, formula.__closure__), *more
        )

    return made
