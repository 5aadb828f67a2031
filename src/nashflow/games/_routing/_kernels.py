"""Calling Numba's two products from inside JAX, on JAX's own buffers."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from nashflow.roads.routes._chains import Condensed
from nashflow.roads.routes._products import along_routes, onto_links


def multiply(
    trees: Condensed, values: Array, n_links: int, threads: int, transposed: bool
) -> Array:
    """The incidence matrix, or its transpose, times `values`. Works under jit, vmap and grad."""
    settings = {"n_links": n_links, "threads": threads, "transposed": transposed}
    return _product.bind(jnp.asarray(values, float), *trees, **settings)


def readable(array: Any) -> np.ndarray:
    """An array's memory as kernels take it. They would compile again for a read-only array."""
    view = np.asarray(array)
    if view.flags.writeable:
        return view
    interface = view.__array_interface__ | {"data": (view.ctypes.data, False)}
    return np.asarray(_Memory(interface, view))


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: np.ndarray) -> None:
        self.__array_interface__, self.owner = interface, owner


# A callback has no derivative, transpose or batching rule, so it is wrapped in a primitive.
_product = Primitive("route_product")
_CONSTANTS = [None] * len(Condensed._fields)


def _shape(values: Any, *trees: Any, n_links: int, transposed: bool, threads: int) -> Any:
    size = Condensed(*trees).leaf.size if transposed else n_links
    return jax.core.ShapedArray((*values.shape[:-1], size), values.dtype)


def _multiply(transposed: bool, threads: int, _: Any, out: Any, values: Any, *trees: Any) -> None:
    given, result = (readable(a).reshape(-1, a.shape[-1]) for a in (values, out))
    product = along_routes if transposed else onto_links
    product(Condensed(*map(readable, trees)), given, result, threads)


def _call(*arguments: Array, n_links: int, transposed: bool, threads: int) -> Array:
    shape = _shape(*arguments, n_links=n_links, transposed=transposed, threads=threads)
    return buffer_callback(partial(_multiply, transposed, threads), shape)(*arguments)


def _batched(arguments: Any, axes: Any, **settings: Any) -> tuple[Array, int]:
    if any(axis is not None for axis in axes[1:]):
        raise NotImplementedError('To map over sets of routes, build games with backend="jax".')
    return _product.bind(jnp.moveaxis(arguments[0], axes[0], 0), *arguments[1:], **settings), 0


def _linear(tangent: Array, _: Array, *trees: Array, **settings: Any) -> Array:
    return _product.bind(tangent, *trees, **settings)


def _transposed(cotangent: Any, _: Any, *trees: Array, transposed: bool, **settings: Any) -> Any:
    values = ad.instantiate_zeros(cotangent)
    return _product.bind(values, *trees, transposed=not transposed, **settings), *_CONSTANTS


_product.def_abstract_eval(_shape)
_product.def_impl(jax.jit(_call, static_argnames=("n_links", "transposed", "threads")))
mlir.register_lowering(_product, mlir.lower_fun(_call, multiple_results=False))
batching.primitive_batchers[_product] = _batched
ad.defjvp(_product, _linear, *_CONSTANTS)
ad.primitive_transposes[_product] = _transposed
