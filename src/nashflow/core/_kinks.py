"""Where a function may fail to be differentiable, read off its traced program."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.extend import source_info_util
from jax.extend.core import JaxprEqn, Var, jaxprs_in_params

from ._trace import trace

_JUMPS = {
    **dict.fromkeys(("gt", "ge", "lt", "le", "eq", "ne"), "a comparison"),
    **dict.fromkeys(("floor", "ceil", "round", "rem"), "rounding"),
    **dict.fromkeys(("pure_callback", "io_callback"), "a callback"),
    **{name: f"`{name}`" for name in ("sign", "argmax", "argmin", "atan2", "stop_gradient")},
}
_KINKS = {
    **dict.fromkeys(("max", "reduce_max", "cummax", "scatter-max", "top_k"), "a maximum"),
    **dict.fromkeys(("min", "reduce_min", "cummin", "scatter-min"), "a minimum"),
    **dict.fromkeys(("sqrt", "cbrt", "pow"), "a root or a norm"),
    **dict.fromkeys(("eigh", "svd"), "an eigenvalue"),
    **{name: f"`{name}`" for name in ("abs", "clamp", "sort")},
}
# JAX builds these from maxima and comparisons, only to avoid overflow.
_SMOOTH = frozenset({"logaddexp", "softplus", "log_sigmoid", "softmax", "log_softmax"})


class Kink(NamedTuple):
    """An operation on the argument at which a function's slope, or its value, may jump."""

    operation: str
    place: str
    may_jump: bool

    def __str__(self) -> str:
        return f"{self.operation} at {self.place}" if self.place else self.operation


def kinks(function: Callable[..., Any], *arguments: Any) -> list[Kink]:
    """The operations that may make `function` nonsmooth in its arguments, each named once."""
    program = trace(function, *arguments)[0].jaxpr
    return list(dict.fromkeys(_walk(program, set(program.invars), "")))


def _walk(program: Any, varying: set[Var], place: str) -> Iterator[Kink]:
    for equation in program.eqns:
        varies = [isinstance(atom, Var) and atom in varying for atom in equation.invars]
        if not any(varies):
            continue
        varying.update(equation.outvars)
        if equation.params.get("name") in _SMOOTH:
            continue
        found = [kink] if (kink := _kink(equation, place)) else []
        # JAX shares a named function's program between callers, so only the call has a true place.
        caller = place or (_place(equation) if "name" in equation.params else "")
        for inner in jaxprs_in_params(equation.params):
            found += _walk(inner, _inputs(equation, inner, varies), caller)
        if not found and (unlisted := _unlisted(equation)):
            found = [Kink(unlisted, place or _place(equation), may_jump=True)]
        yield from found


def _inputs(equation: JaxprEqn, inner: Any, varies: list[bool]) -> set[Var]:
    """Which inputs of an inner program vary. In a loop that carries values, every float may."""
    varies = varies[1:] if equation.primitive.name == "cond" else varies
    if _carries(equation, inner) or len(inner.invars) != len(varies):
        return {v for v in inner.invars if _is_real(v)}
    return {v for v, flag in zip(inner.invars, varies, strict=True) if flag}


def _carries(equation: JaxprEqn, inner: Any) -> bool:
    """Whether a loop feeds an output back. The other outputs of a scan gain an axis."""
    if equation.primitive.name != "scan":
        return equation.primitive.name == "while"
    outputs: Any = zip(equation.outvars, inner.outvars, strict=True)
    return any(whole.aval.shape == one.aval.shape for whole, one in outputs)


def _unlisted(equation: JaxprEqn) -> str | None:
    """A derivative that need not be the true one, or any other step from reals to whole values."""
    if equation.primitive.name in ("custom_jvp_call", "custom_vjp_call"):
        return "a custom derivative"
    if any(jaxprs_in_params(equation.params)) or not any(map(_is_real, equation.invars)):
        return None
    return None if all(map(_is_real, equation.outvars)) else "a comparison"


def _is_real(atom: Any) -> bool:
    return jnp.issubdtype(atom.aval.dtype, jnp.inexact)


def _kink(equation: JaxprEqn, place: str) -> Kink | None:
    name = equation.primitive.name
    if name == "convert_element_type":
        source, target = equation.invars[0].aval.dtype, equation.params["new_dtype"]  # type: ignore[attr-defined]
        if jnp.issubdtype(source, jnp.inexact) and not jnp.issubdtype(target, jnp.inexact):
            name = "round"
    if name not in _JUMPS and name not in _KINKS:
        return None
    return Kink(_JUMPS.get(name) or _KINKS[name], place or _place(equation), name in _JUMPS)


def _place(equation: JaxprEqn) -> str:
    return source_info_util.summarize(equation.source_info)
