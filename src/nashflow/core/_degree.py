"""An upper bound on a function's polynomial degree, read off its traced program."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, Literal, jaxprs_in_params

# Operations that are linear in all their varying arguments together. An index or a condition that
# varies has come through a comparison or a cast to integers, so its degree is already infinite.
LINEAR = frozenset(
    {
        *("add", "add_any", "sub", "neg", "reduce_sum", "cumsum", "select_n", "copy", "copy_p"),
        *("broadcast_in_dim", "reshape", "squeeze", "transpose", "rev", "pad", "tile"),
        *("concatenate", "stack", "unstack", "split", "slice", "dynamic_slice", "gather"),
        *("dynamic_update_slice", "scatter", "scatter-add"),
    }
)
_CALLS = frozenset({"jit", "remat2", "checkpoint"})
_PRODUCTS = frozenset({"mul", "dot_general", "bcoo_dot_general", "bcsr_dot_general"})


def degree(function: Callable[[jax.Array], Any], x: Any) -> float:
    """At most what degree `function` is a polynomial in `x`; infinite where that can't be told."""
    return max(_propagate(jax.make_jaxpr(lambda x: function(x))(x).jaxpr, [1]), default=0)


def _propagate(program: Jaxpr, inputs: Sequence[float]) -> list[float]:
    known: dict[Any, float] = dict(zip(program.invars, inputs, strict=True))

    def read(variables: Sequence[Any]) -> list[float]:
        return [0 if isinstance(v, Literal) else known.get(v, 0) for v in variables]

    for equation in program.eqns:
        arguments = read(equation.invars)
        if equation.primitive.name in _CALLS:
            results = _propagate(next(jaxprs_in_params(equation.params)), arguments)
        elif equation.primitive.name == "cond" and arguments[0] == 0:
            branches = [_propagate(b.jaxpr, arguments[1:]) for b in equation.params["branches"]]
            results = [max(options) for options in zip(*branches, strict=True)]
        else:
            results = [_result(equation, arguments)] * len(equation.outvars)
        known.update(zip(equation.outvars, results, strict=True))
    return read(program.outvars)


def _result(equation: JaxprEqn, arguments: list[float]) -> float:
    name, highest = equation.primitive.name, max(arguments, default=0)
    if highest == 0 or name in LINEAR or (name == "div" and arguments[1] == 0):
        return highest
    if name in _PRODUCTS:
        return sum(arguments)
    if name == "square":
        return 2 * highest
    if name == "integer_pow" and equation.params["y"] > 0:
        return equation.params["y"] * highest
    if name == "convert_element_type" and equation.params["new_dtype"] == jnp.result_type(float):
        return highest
    return math.inf
