"""Turning users' numbers into arrays, whether they are concrete or being traced."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nashflow._errors import InputError

from ._compile import is_eager, is_numpy


def is_traced(tree: Any) -> bool:
    """Whether any leaf is a placeholder of `jit`, `vmap` or `grad`, with no value to check."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def namespace(*trees: Any) -> Any:
    """NumPy if these hold nothing but NumPy arrays, and else `jax.numpy`.

    Code written against it runs without compiling on a game that `in_numpy` has converted.
    """
    return np if all(map(is_numpy, trees)) else jnp


def in_numpy(tree: Any) -> Any:
    """`tree` with NumPy views of its arrays."""
    return jax.tree.map(np.asarray, tree)


def segment_sum(values: Any, segments: Any, count: int) -> Any:
    """The sum of `values` over each of `count` segments."""
    if namespace(values, segments) is np:
        return np.bincount(segments, values, count).astype(values.dtype, copy=False)
    return jax.ops.segment_sum(values, segments, count)


def on_device(value: Any, dtype: Any = None) -> jax.Array:
    """As `jnp.asarray`, which would compile for each new shape. It may share `value`'s memory."""
    if isinstance(value, jax.Array) or not is_eager():
        return jnp.asarray(value, dtype)
    return jax.device_put(np.asarray(value, dtype))


def owned(value: Any) -> jax.Array:
    """`value` as a JAX array that nothing can change. It is concrete unless `value` is traced."""
    if isinstance(value, jax.Array):
        return value
    with jax.core.eval_context():
        return jax.device_put(_copy(np.asarray(value)))


def numbers(value: Any, name: str, *, finite: bool = True) -> Any:
    """`value` as floats: a checked NumPy array, or a JAX one if it is being traced."""
    if is_traced(value):
        return jnp.asarray(value, dtype=float)
    try:
        array = _copy(np.asarray(value, dtype=float))  # JAX may share the memory it is given
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be a number or an array of numbers: {error}") from None
    valid = np.isfinite(array) if finite else ~np.isnan(array)
    if not valid.all():
        where = f" at index {np.argwhere(~valid)[0].tolist()}" if array.ndim else ""
        raise InputError(f"`{name}` holds {array[~valid][0]}{where}. Replace it with a number.")
    return array


def _copy(array: np.ndarray) -> np.ndarray:
    copy = shareable(array.shape, array.dtype)
    copy[...] = array
    return copy


def shareable(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    """As `np.empty`. A large array starts on a 64-byte boundary, so that JAX need not copy it."""
    if (size := math.prod(shape) * dtype.itemsize) < 2**16:
        return np.empty(shape, dtype)
    room = np.empty(size + 63, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def concatenated(parts: list[np.ndarray], axis: int = 0) -> np.ndarray:
    """As `np.concatenate`, in memory that JAX can read without a copy."""
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    dtype = np.result_type(*{part.dtype for part in parts})
    return np.concatenate(parts, axis, out=shareable(tuple(shape), dtype))


def workable(*arrays: Any) -> tuple[Any, ...]:
    """An array library, then `arrays` as its own: NumPy, which compiles nothing, unless traced."""
    return (
        (np, *map(np.asarray, arrays)) if is_eager() and not is_traced(arrays) else (jnp, *arrays)
    )
