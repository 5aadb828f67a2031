"""Bounds on a function over a box, by interval arithmetic on its traced program.

The bounds hold up to rounding, and are seldom tight: each use of a variable is taken as free.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Literal

from nashflow.core._degree import LINEAR

# Nondecreasing in every argument that is a real number.
_RISING = (LINEAR - {"sub", "neg", "select_n"}) | {
    *("max", "min", "clamp", "reduce_max", "reduce_min", "stop_gradient", "sign", "floor", "ceil"),
    *("exp", "exp2", "expm1", "log", "log1p", "sqrt", "cbrt", "tanh", "atan", "erf", "logistic"),
}
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}
_TESTS = {"eq", "ne", "lt", "le", "gt", "ge", "and", "or", "not", "is_finite"}


class Opaque(Exception):
    """The program uses an operation that has no rule here. The message is its name."""


class Interval(NamedTuple):
    low: Array
    high: Array


def enclosure(function: Callable[[Array], Array], low: Array, high: Array) -> Interval:
    """Bounds on each output of `function` for `low` <= x <= `high`. They may be infinite."""
    program = jax.make_jaxpr(lambda x: function(x))(low)
    least, most = _ends(_run(program, [Interval(low, high)])[0])
    lost = jnp.isnan(least) | jnp.isnan(most)
    return Interval(jnp.where(lost, -jnp.inf, least), jnp.where(lost, jnp.inf, most))


def _run(program: Any, inputs: Sequence[Any]) -> list[Any]:
    """Values that do not depend on x stay plain arrays."""
    names = [*program.jaxpr.constvars, *program.jaxpr.invars]
    known = dict(zip(names, [*program.consts, *inputs], strict=True))

    def read(variables: Sequence[Any]) -> list[Any]:
        return [v.val if isinstance(v, Literal) else known[v] for v in variables]

    for equation in program.jaxpr.eqns:
        known.update(zip(equation.outvars, _apply(equation, read(equation.invars)), strict=True))
    return read(program.jaxpr.outvars)


def _apply(equation: Any, arguments: list[Any]) -> list[Any]:
    primitive, name = equation.primitive, equation.primitive.name
    if name in _CALLS:
        return _run(equation.params[_CALLS[name]], arguments)

    def exact(*values: Any) -> Any:
        return primitive.bind(*values, **equation.params)

    if not any(isinstance(argument, Interval) for argument in arguments):
        return exact(*arguments) if primitive.multiple_results else [exact(*arguments)]
    ends, result = list(map(_ends, arguments)), equation.outvars[0].aval
    if name in _TESTS and result.dtype == bool:
        return [Interval(jnp.zeros(result.shape, bool), jnp.ones(result.shape, bool))]
    # An integer that varies could be an index, in which nothing is monotone.
    cast = name == "convert_element_type" and jnp.issubdtype(result.dtype, jnp.floating)
    if name in _RISING or cast or (name == "select_n" and not isinstance(arguments[0], Interval)):
        low, high = (exact(*corner) for corner in zip(*ends, strict=True))
        many = primitive.multiple_results
        return list(map(Interval, low, high, strict=True)) if many else [Interval(low, high)]
    if name not in _RULES:
        raise Opaque(name)
    return [_RULES[name](exact, *ends)]


def _ends(value: Any) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def _hull(*values: Array) -> Interval:
    return Interval(reduce(jnp.minimum, values), reduce(jnp.maximum, values))


def _corners(f: Callable[..., Array], a: Interval, b: Interval) -> Interval:
    """For a function that is monotone in each argument when the other is held."""
    return _hull(*(f(u, v) for u in a for v in b))


def _unless(pole: Array, bounds: Interval) -> Interval:
    return Interval(jnp.where(pole, jnp.nan, bounds.low), jnp.where(pole, jnp.nan, bounds.high))


def _bent_at_zero(f: Callable[[Array], Array], a: Interval) -> Interval:
    """For a function that is monotone on each side of zero, and may have a pole there."""
    inner = f(jnp.clip(0.0, a.low, a.high))
    return _unless(jnp.isinf(inner), _hull(f(a.low), f(a.high), inner))


def _bilinear(f: Callable[..., Array], a: Interval, b: Interval) -> Interval:
    (p, r), (q, s) = (((v.low + v.high) / 2, (v.high - v.low) / 2) for v in (a, b))
    middle, radius = f(p, q), f(jnp.abs(p), s) + f(r, jnp.abs(q) + s)
    return Interval(middle - radius, middle + radius)


def _wave(f: Callable[[Array], Array], a: Interval) -> Interval:
    middle, radius = f((a.low + a.high) / 2), (a.high - a.low) / 2
    return Interval(jnp.maximum(middle - radius, -1.0), jnp.minimum(middle + radius, 1.0))


_RULES: dict[str, Callable[..., Interval]] = {
    "sub": _corners,
    "mul": _corners,
    "div": lambda f, a, b: _unless((b.low <= 0) & (b.high >= 0), _corners(f, a, b)),
    "pow": lambda f, a, b: _unless(a.low < 0, _corners(f, a, b)),
    "dot_general": _bilinear,
    "select_n": lambda f, which, *cases: _hull(*(end for case in cases for end in case)),
    **dict.fromkeys(("neg", "abs", "square", "integer_pow", "rsqrt"), _bent_at_zero),
    **dict.fromkeys(("sin", "cos"), _wave),
}
