"""Checks of the catalogue's parameters. Traced parameters pass unchecked."""

from typing import Any

import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import numbers, on_device

_KINDS = {0: "one number", 1: "a list of numbers", 2: "a matrix"}


def parameter(value: Any, name: str, shape: int | tuple[int, ...] = (), **limits: Any) -> Array:
    """`checked`, as a JAX array."""
    return on_device(checked(value, name, shape, **limits))


def checked(
    value: Any,
    name: str,
    shape: int | tuple[int, ...] = (),
    *,
    above: float = -np.inf,
    least: float = -np.inf,
    most: float = np.inf,
    finite: bool = True,
) -> Any:
    """`value` as an array of `shape`, which one number fills; or with `shape` axes, if an int."""
    array = numbers(value, name, finite=finite)
    if isinstance(shape, int):
        if array.ndim != shape or array.size == 0:
            raise InputError(f"`{name}` has shape {array.shape}. Give {_KINDS[shape]}.")
        shape = array.shape
    if array.shape not in ((), shape):
        wanted = f"one number, or an array of shape {shape}" if shape else "one number"
        raise InputError(f"`{name}` has shape {array.shape}. Give {wanted}.")
    if not isinstance(array, np.ndarray):
        return array + np.zeros(shape)
    _check_range(array, name, above, least, most)
    return array if array.shape == shape else np.full(shape, array)


def _check_range(array: np.ndarray, name: str, above: float, least: float, most: float) -> None:
    if max(above, least) > -np.inf and ((lowest := array.min()) <= above or lowest < least):
        bound = f"above {above:g}" if above > least else f"of at least {least:g}"
        raise InputError(f"`{name}` holds {lowest:g}. Give a number {bound}.")
    if most < np.inf and array.max() > most:
        raise InputError(f"`{name}` holds {array.max():g}. Give a number of at most {most:g}.")
