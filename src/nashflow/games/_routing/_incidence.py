"""The links-by-routes incidence matrix M, in the form that multiplies fastest."""

from abc import abstractmethod
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from nashflow.roads.routes._forest import Forest
from nashflow.roads.routes._products import along_routes, onto_links, spelled_out


class AbstractIncidence(eqx.Module):
    """M for the routes of `forest`, with a zero column for each padding route."""

    forest: Forest
    n_links: int = eqx.field(static=True)

    @abstractmethod
    def onto_links(self, per_route: Array) -> Array:
        """M @ per_route."""

    @abstractmethod
    def along_routes(self, per_link: Array) -> Array:
        """M' @ per_link."""

    @abstractmethod
    def of(self, forest: Forest, n_links: int) -> "AbstractIncidence":
        """The same form for other routes, with arrays of the same shape if possible."""

    @property
    def on_host(self) -> Forest:
        """The forest as NumPy arrays."""
        return Forest(*map(readable, self.forest))


class Dense(AbstractIncidence):
    """The matrix itself, for a handful of routes."""

    matrix: Array

    def __init__(self, forest: Forest, n_links: int) -> None:
        self.forest, self.n_links = forest, n_links
        matrix = np.empty((n_links, forest.leaf.size))
        along_routes(forest, np.eye(n_links), matrix)
        self.matrix = jnp.asarray(matrix)

    def onto_links(self, per_route: Array) -> Array:
        return self.matrix @ per_route

    def along_routes(self, per_link: Array) -> Array:
        return per_link @ self.matrix

    def of(self, forest: Forest, n_links: int) -> "Dense":
        return Dense(forest, n_links)


class Entries(AbstractIncidence):
    """The nonzero entries in order of route, in plain JAX: for small networks and any GPU.

    Padding entries point past the last route.
    """

    route: Array
    link: Array

    def __init__(self, forest: Forest, n_links: int, room: int = 0) -> None:
        self.forest, self.n_links = forest, n_links
        first, links = spelled_out(forest, n_links)
        if room < links.size:
            room = -(-links.size * forest.leaf.size // forest.n_routes)
        counts = np.diff(first, append=room)
        routes = np.append(np.arange(forest.n_routes, dtype=np.int32), np.int32(forest.leaf.size))
        self.route = jnp.asarray(np.repeat(routes, counts))
        self.link = jnp.asarray(np.pad(links, (0, room - links.size), mode="wrap"))

    def onto_links(self, per_route: Array) -> Array:
        values = per_route.at[self.route].get(mode="fill", fill_value=0, indices_are_sorted=True)
        return jax.ops.segment_sum(values, self.link, self.n_links, mode="promise_in_bounds")

    def along_routes(self, per_link: Array) -> Array:
        values = per_link.at[self.link].get(mode="promise_in_bounds")
        size = self.forest.leaf.size
        return jax.ops.segment_sum(values, self.route, size, indices_are_sorted=True)

    def of(self, forest: Forest, n_links: int) -> "Entries":
        same = forest.leaf.size == self.forest.leaf.size
        return Entries(forest, n_links, self.link.size if same else 0)


class Trees(AbstractIncidence):
    """Numba's passes over the prefix trees, which read and write JAX's own buffers on a CPU."""

    threads: int = eqx.field(static=True)

    def __init__(self, forest: Forest, n_links: int, threads: int) -> None:
        self.forest, self.n_links, self.threads = jax.device_put(forest), n_links, threads

    def onto_links(self, per_route: Array) -> Array:
        return self._times(per_route, transposed=False)

    def along_routes(self, per_link: Array) -> Array:
        return self._times(per_link, transposed=True)

    def of(self, forest: Forest, n_links: int) -> "Trees":
        return Trees(forest, n_links, self.threads)

    def _times(self, values: Array, transposed: bool) -> Array:
        settings = {"n_links": self.n_links, "threads": self.threads, "transposed": transposed}
        return _product.bind(jnp.asarray(values, float), *self.forest, **settings)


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
_CONSTANTS = [None] * len(Forest._fields)


def _shape(values: Any, *forest: Any, n_links: int, transposed: bool, threads: int) -> Any:
    size = Forest(*forest).leaf.size if transposed else n_links
    return jax.core.ShapedArray((*values.shape[:-1], size), values.dtype)


def _multiply(transposed: bool, threads: int, _: Any, out: Any, values: Any, *forest: Any) -> None:
    rows = (readable(a).reshape(-1, a.shape[-1]) for a in (values, out))
    (along_routes if transposed else onto_links)(Forest(*map(readable, forest)), *rows, threads)


def _call(*arguments: Array, n_links: int, transposed: bool, threads: int) -> Array:
    shape = _shape(*arguments, n_links=n_links, transposed=transposed, threads=threads)
    return buffer_callback(partial(_multiply, transposed, threads), shape)(*arguments)


def _batched(arguments: Any, axes: Any, **settings: Any) -> tuple[Array, int]:
    if any(axis is not None for axis in axes[1:]):
        raise NotImplementedError('To map over sets of routes, build games with backend="jax".')
    return _product.bind(jnp.moveaxis(arguments[0], axes[0], 0), *arguments[1:], **settings), 0


def _linear(tangent: Array, _: Array, *forest: Array, **settings: Any) -> Array:
    return _product.bind(tangent, *forest, **settings)


def _transposed(cotangent: Any, _: Any, *forest: Array, transposed: bool, **settings: Any) -> Any:
    values = ad.instantiate_zeros(cotangent)
    return _product.bind(values, *forest, transposed=not transposed, **settings), *_CONSTANTS


_product.def_abstract_eval(_shape)
_product.def_impl(jax.jit(_call, static_argnames=("n_links", "transposed", "threads")))
mlir.register_lowering(_product, mlir.lower_fun(_call, multiple_results=False))
batching.primitive_batchers[_product] = _batched
ad.defjvp(_product, _linear, *_CONSTANTS)
ad.primitive_transposes[_product] = _transposed
