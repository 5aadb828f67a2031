"""Cartesian products, collapsed to as few vectorised sets as possible."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced, namespace, on_device
from nashflow.core._compile import compiled_alone

from ._base import AbstractSet
from ._box import Box
from ._simplices import Simplices


def Product(*sets: AbstractSet | Sequence[AbstractSet]) -> AbstractSet:
    """The product of sets, given one by one or as a list, with coordinates in that order.

    Neighbouring boxes merge into one `Box`, simplices into one `Simplices`, and other sets of
    one kind and shape into `Copies`. If several sets remain, the result is `Blocks`.
    """
    given = [s for item in sets for s in (item if isinstance(item, Sequence) else [item])]
    if not given or not all(isinstance(s, AbstractSet) for s in given):
        raise InputError(f"`Product` takes one or more sets, such as Box(0, 1), not {given!r}.")
    flat = [part for s in given for part in (s.factors if isinstance(s, Blocks) else [s])]
    merged = [_merge(list(run)) for _, run in itertools.groupby(flat, _kind)]
    return merged[0] if len(merged) == 1 else Blocks(tuple(merged))


class Blocks(AbstractSet):
    """A product of unlike sets. Build it with `Product`."""

    factors: tuple[AbstractSet, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(s.size for s in self.factors),)

    @property
    def bounded(self) -> bool:
        return all(s.bounded for s in self.factors)

    @property
    def diameter(self) -> Array:
        return jnp.linalg.norm(jnp.stack([s.diameter for s in self.factors]))

    @property
    def n_factors(self) -> int:
        return sum(s.n_factors for s in self.factors)

    @property
    def factor_of(self) -> Array:
        firsts = itertools.accumulate((s.n_factors for s in self.factors), initial=0)
        return namespace(self).concatenate(
            [s.factor_of + k for s, k in zip(self.factors, firsts, strict=False)]
        )

    def split(self, x: Array) -> list[Array]:
        """The part of `x` that belongs to each of `factors`."""
        return namespace(self, x).split(x, np.cumsum([s.size for s in self.factors[:-1]]))

    @compiled_alone
    def project(self, x: Array) -> Array:
        return self._each("project", self.split(x))

    def default_point(self) -> Array:
        return namespace(self).concatenate([s.default_point() for s in self.factors])

    def minimize_linear(self, g: Array) -> Array:
        return self._each("minimize_linear", self.split(g))

    def sample(self, key: Array) -> Array:
        return self._each("sample", jax.random.split(key, len(self.factors)))

    def natural_map(self, x: Array, g: Array) -> Array:
        return self._each("natural_map", self.split(x), self.split(g))

    def tangent(self, v: Array) -> Array:
        return self._each("tangent", self.split(v))

    def _each(self, method: str, *parts: Any) -> Array:
        rows = zip(self.factors, *parts, strict=True)
        results = [getattr(s, method)(*own) for s, *own in rows]
        return namespace(results).concatenate(results)


class Copies(AbstractSet):
    """A product of `count` sets of one kind and shape, with their numbers stacked in `stacked`."""

    stacked: AbstractSet
    count: int = eqx.field(static=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count * self.stacked.size,)

    @property
    def bounded(self) -> bool:
        return self.stacked.bounded

    @property
    def diameter(self) -> Array:
        return jnp.linalg.norm(self._each(lambda s: s.diameter))

    @property
    def n_factors(self) -> int:
        return self.count

    @property
    def factor_of(self) -> Array:
        return jnp.arange(self.size, dtype=jnp.int32) // self.stacked.size

    @compiled_alone
    def project(self, x: Array) -> Array:
        return self._each(type(self.stacked).project, x.reshape(self.count, -1))

    def default_point(self) -> Array:
        return self._each(type(self.stacked).default_point)

    def minimize_linear(self, g: Array) -> Array:
        return self._each(type(self.stacked).minimize_linear, g.reshape(self.count, -1))

    def sample(self, key: Array) -> Array:
        return self._each(type(self.stacked).sample, jax.random.split(key, self.count))

    def tangent(self, v: Array) -> Array:
        return self._each(type(self.stacked).tangent, v.reshape(self.count, -1))

    def _each(self, method: Callable[..., Array], *rows: Array) -> Array:
        return jax.vmap(method, axis_size=self.count)(self.stacked, *rows).ravel()


def _kind(space: AbstractSet) -> Any:
    """Sets of equal kind can merge."""
    if isinstance(space, Box | Simplices):
        return isinstance(space, Box)
    return id(space) if isinstance(space, Copies) else str(jax.tree.structure(space))


def _merge(sets: list[Any]) -> AbstractSet:
    first = sets[0]
    if len(sets) == 1:
        return first
    if isinstance(first, Box):
        box = Box(_join([s.lower for s in sets]), _join([s.upper for s in sets]))
        # Traced bounds cannot be inspected, but each factor knew whether it was bounded.
        object.__setattr__(box, "bounded", all(s.bounded for s in sets))
        return box
    if isinstance(first, Simplices):
        firsts = np.cumsum([0] + [s.n_groups for s in sets[:-1]])
        group = _join([_groups(s) for s in sets]) + np.repeat(firsts, [s.size for s in sets])
        return Simplices(group, _join([s.mass for s in sets]), _join([s.active for s in sets]))
    if isinstance(first, Copies):
        return Copies(jax.tree.map(lambda *a: _join(a), *[s.stacked for s in sets]), _count(sets))
    stacked = jax.tree.map(lambda *a: on_device(_join(a, "stack")), *sets)
    return Copies(stacked, len(sets))


def _count(sets: list[Copies]) -> int:
    return sum(s.count for s in sets)


def _groups(space: Simplices) -> Any:
    """`group`, rebuilt where possible so that it is concrete even under `jit`."""
    return space.group if space.width is None else np.arange(space.size) // space.width


def _join(arrays: Sequence[Any], how: str = "concatenate") -> Any:
    """Join on the host where possible: XLA is slow to compile thousands of operands."""
    if is_traced(arrays):
        return getattr(jnp, how)(arrays)
    return getattr(np, how)([np.asarray(a) for a in arrays])
