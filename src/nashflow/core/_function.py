"""Users' functions, held so that a game stays a pytree of arrays and never goes stale."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError

from ._arrays import owned
from ._trace import fingerprint, trace, without_numbers


class Program:
    """A traced function without its numbers. Two are equal if they compute the same."""

    def __init__(self, body: Any, output: Any, source: tuple[Any, ...]) -> None:
        self.body = body
        self.output = output
        self.tree: Any = jax.tree.structure(output)
        self.fingerprint = fingerprint(body)
        self._source = source

    @staticmethod
    def of(
        function: Callable[..., Any], arguments: Sequence[Any]
    ) -> tuple[Program, np.ndarray, list[Any]]:
        """The program of `function`, and the scalars and arrays that it takes first."""
        blanks = jax.tree.map(_blank_like, tuple(arguments))
        traced, output = trace(function, *blanks)
        body, scalars, arrays = without_numbers(traced)
        return Program(body, output, (function, blanks)), scalars, arrays

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Program):
            return NotImplemented
        return self.fingerprint == other.fingerprint and self.tree == other.tree

    def __hash__(self) -> int:
        return hash(self.fingerprint.digest)

    def __repr__(self) -> str:
        return f"Program({self.fingerprint.digest[:32]})"

    def __deepcopy__(self, _: object) -> Program:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A trace cannot be pickled, so another process traces the function again."""
        return _retrace, (*self._source, self.fingerprint.digest)


class Function(eqx.Module):
    """What a user's JAX function computes at this moment, for arguments of fixed shapes.

    The function is traced once, here. Every number that it reads becomes a leaf, and the rest is a
    static program. So nothing that happens later changes it, and a function that differs only in
    its numbers reuses compiled code.

    Args:
        arguments: Values, or `jax.ShapeDtypeStruct`s, like those that it will be called with.
        name: How errors name the function.
        usage: How errors show the call that was tried.
        parameters: Passed as a last argument, unless None.
        remedy: A further way out for errors to offer, starting with a comma.
    """

    scalars: Array
    arrays: list[Array]
    program: Program = eqx.field(static=True)

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        name: str,
        usage: str,
        *,
        parameters: Any = None,
        remedy: str = "",
    ) -> None:
        check_callable(function, name)
        with blaming(name, usage, remedy):
            program, scalars, arrays = Program.of(function, _with(arguments, parameters))
        self.program = program
        self.scalars = owned(scalars)
        self.arrays = [owned(array) for array in arrays]

    @property
    def output(self) -> Any:
        """The shapes that it returns."""
        return self.program.output

    @property
    def given(self) -> Callable[..., Any]:
        """The function that was traced."""
        return self.program._source[0]

    def __call__(self, *arguments: Any, parameters: Any = None) -> Any:
        """Call the function, with `parameters` as a last argument if there are any."""
        body = self.program.body
        given = jax.tree.leaves(_with(arguments, parameters))
        values = [*(jnp.unstack(self.scalars) if self.scalars.size else ()), *self.arrays, *given]
        inputs = [_fitted(v, slot.aval) for v, slot in zip(values, body.invars, strict=True)]
        outputs = jax.core.eval_jaxpr(body, (), *inputs)
        return jax.tree.unflatten(self.program.tree, outputs)


def _retrace(function: Callable[..., Any], blanks: Sequence[Any], digest: str) -> Program:
    program = Program.of(function, blanks)[0]
    if program.fingerprint.digest != digest:
        raise InputError(
            f"The function {getattr(function, '__name__', function)!r} has changed by more than "
            "its numbers since an object was built from it, so that object cannot go to another "
            "process. Build it again, or give each object a function of its own."
        )
    return program


def _with(arguments: Sequence[Any], parameters: Any) -> tuple[Any, ...]:
    return tuple(arguments) if parameters is None else (*arguments, parameters)


def _blank_like(value: Any) -> jax.ShapeDtypeStruct:
    like = value if isinstance(value, jax.ShapeDtypeStruct) else jax.typeof(value)
    return jax.ShapeDtypeStruct(like.shape, like.dtype, weak_type=like.weak_type)


def _fitted(value: Any, slot: Any) -> Any:
    if jnp.shape(value) != slot.shape:
        raise InputError(
            f"A function that was built for shape {slot.shape} was given {jnp.shape(value)}. "
            "Build the game again with the new shapes."
        )
    return value if getattr(value, "dtype", None) == slot.dtype else jnp.asarray(value, slot.dtype)


def check_callable(function: Any, name: str) -> None:
    """Raise unless `function` can be called."""
    if not callable(function):
        raise InputError(f"{name[0].upper()}{name[1:]} is {function!r}. Give a function.")


def as_parameters(parameters: Any) -> Any:
    """A pytree of numbers with every leaf its own JAX array. A list of numbers is one array."""

    def is_vector(node: Any) -> bool:
        return isinstance(node, list) and all(isinstance(item, int | float) for item in node)

    def convert(leaf: Any) -> jax.Array:
        return jnp.array(leaf, dtype=float if isinstance(leaf, float) else None)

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


@contextmanager
def blaming(name: str, usage: str, remedy: str = "") -> Iterator[None]:
    """Turn what goes wrong in tracing a user's function into an error that names it."""
    try:
        with _checked_indices():
            yield
    except InputError:
        raise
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


def scalar_function(
    function: Callable[..., Any], arguments: Sequence[Any], name: str, usage: str, parameters: Any
) -> Function:
    """A `Function` that must return one number."""
    traced = Function(function, arguments, name, usage, parameters=parameters)
    output = traced.output
    if getattr(output, "shape", None) != ():
        got = f"shape {output.shape}" if hasattr(output, "shape") else type(output).__name__
        raise InputError(f"Expected a scalar from {name}, but got {got}. Return one number.")
    return traced
