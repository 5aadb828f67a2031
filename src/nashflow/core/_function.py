"""Users' functions, held so that a game stays a pytree of arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from nashflow._errors import InputError


class Function(eqx.Module):
    """A callable whose arrays, if it is a pytree, are leaves; the rest of it is static."""

    arrays: list[Any]
    rest: tuple[Any, ...] = eqx.field(static=True)
    tree: Any = eqx.field(static=True)

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        if not callable(function):
            raise InputError(f"{name} is {function!r}. Give a function.")
        leaves, self.tree = jax.tree.flatten(function)
        self.arrays = [leaf if eqx.is_array(leaf) else None for leaf in leaves]
        self.rest = tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves)

    def __call__(self, *arguments: Any, parameters: Any = None) -> Any:
        """Call the function, with `parameters` as a last argument if there are any."""
        leaves = [a if r is None else r for a, r in zip(self.arrays, self.rest, strict=True)]
        extra = () if parameters is None else (parameters,)
        return jax.tree.unflatten(self.tree, leaves)(*arguments, *extra)


def as_parameters(parameters: Any) -> Any:
    """A pytree of numbers with every leaf a JAX array. A list of numbers is one array."""

    def is_vector(node: Any) -> bool:
        return isinstance(node, list) and all(isinstance(item, int | float) for item in node)

    def convert(leaf: Any) -> jax.Array:
        return jnp.asarray(leaf, dtype=float if isinstance(leaf, float) else None)

    try:
        return jax.tree.map(convert, parameters, is_leaf=is_vector)
    except (TypeError, ValueError) as error:
        raise InputError(f"`parameters` must hold only numbers and arrays: {error}") from None


def blank(size: int) -> jax.ShapeDtypeStruct:
    """A stand-in for a vector of floats."""
    return jax.ShapeDtypeStruct((size,), jnp.result_type(float))


@contextmanager
def _checked_indices() -> Iterator[None]:
    """Refuse a constant index past an array's end, where JAX would read the last entry."""
    before = jax.config.values[option := "jax_check_static_indices"]
    jax.config.update(option, True)
    try:
        yield
    finally:
        jax.config.update(option, before)


def traced_output(
    call: Callable[..., Any], arguments: list[Any], name: str, usage: str, remedy: str = ""
) -> Any:
    """The shapes that `call` returns when traced, or an error that blames `name`."""
    try:
        with _checked_indices():
            return jax.eval_shape(lambda *given: call(*given), *arguments)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise InputError(
            f"JAX cannot trace {name} ({type(error).__name__}). Use jax.numpy in place of NumPy "
            f"and math, and jnp.where in place of `if`{remedy}."
        ) from error
    except (TypeError, ValueError, IndexError, KeyError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Calling {name} as {usage} raised {type(error).__name__}: {cause}. "
            f"Check its arguments and their shapes against the sets{remedy}."
        ) from error


def check_scalar(call: Callable[..., Any], arguments: list[Any], name: str, usage: str) -> None:
    """Raise unless `call` traces to one real number."""
    output = traced_output(call, arguments, name, usage)
    if getattr(output, "shape", None) != ():
        got = f"shape {output.shape}" if hasattr(output, "shape") else type(output).__name__
        raise InputError(f"Expected a scalar from {name}, but got {got}. Return one number.")
