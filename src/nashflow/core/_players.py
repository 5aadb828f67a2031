"""How a flat joint strategy divides among players."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError

from .sets import AbstractSet, Product


@dataclass(frozen=True)
class Form:
    """The pytree and array shapes in which one player's strategy is presented."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes))

    def unflatten(self, flat: Array) -> Any:
        """The strategy held in the last axis of `flat`; leading axes stay on every leaf."""
        ends = itertools.accumulate(map(math.prod, self.shapes))
        leaves = [
            flat[..., end - math.prod(shape) : end].reshape(flat.shape[:-1] + shape)
            for end, shape in zip(ends, self.shapes, strict=True)
        ]
        return jax.tree.unflatten(self.tree, leaves)


@dataclass(frozen=True)
class Players:
    """The players' forms in order, as (form, count) runs so that a crowd is cheap to hash."""

    runs: tuple[tuple[Form, int], ...]

    @staticmethod
    def of_forms(forms: Iterable[Form]) -> Players:
        return Players(tuple((form, len(list(run))) for form, run in itertools.groupby(forms)))

    @staticmethod
    def of_shapes(shapes: Iterable[int | Sequence[int]]) -> Players:
        """Players who each choose one array: `()` is a scalar and `3` a vector."""
        leaf = jax.tree.structure(0)
        return Players.of_forms(Form(leaf, (tuple(np.atleast_1d(s).tolist()),)) for s in shapes)

    @staticmethod
    def scalars(count: int) -> Players:
        """`count` players who each choose one number."""
        return Players(((Form(jax.tree.structure(0), ((),)), count),))

    @property
    def count(self) -> int:
        return sum(count for _, count in self.runs)

    @property
    def sizes(self) -> np.ndarray:
        return np.repeat([form.size for form, _ in self.runs], [count for _, count in self.runs])

    @property
    def forms(self) -> list[Form]:
        return [form for form, count in self.runs for _ in range(count)]

    def split(self, x: Array) -> list[Any]:
        forms = self.forms
        ends = itertools.accumulate(form.size for form in forms)
        return [f.unflatten(x[..., end - f.size : end]) for f, end in zip(forms, ends, strict=True)]


def flatten(strategies: Any) -> Array:
    """Every leaf of a pytree, in order, as one vector of floats."""
    return jnp.concatenate([jnp.ravel(a).astype(float) for a in jax.tree.leaves(strategies)])


def gather(spaces: Sequence[Any]) -> tuple[AbstractSet, Players]:
    """The joint set and the layout of players who each have a set, or a pytree of sets."""
    if not isinstance(spaces, Sequence) or not spaces:
        raise InputError(
            f"`spaces` must be a list with one set per player, not {type(spaces).__name__}"
            f"{' of length 0' if isinstance(spaces, Sequence) else ''}. "
            "For example: [nf.Box(0, 1), nf.Box(0, 1)]."
        )
    # A crowd is usually one set repeated, which is then described once.
    distinct = {id(space): (i, space) for i, space in reversed(list(enumerate(spaces)))}
    described = {key: _describe(*entry) for key, entry in distinct.items()}
    forms, sets = zip(*(described[id(space)] for space in spaces), strict=True)
    return Product(*sets), Players.of_forms(forms)


def _describe(player: int, space: Any) -> tuple[Form, list[AbstractSet]]:
    sets, tree = jax.tree.flatten(space, is_leaf=lambda node: isinstance(node, AbstractSet))
    if not sets or not all(isinstance(s, AbstractSet) for s in sets):
        raise InputError(
            f"The set of player {player} is {space!r}. "
            "Give a set such as nf.Box(0, 1), or a dict or tuple of sets."
        )
    return Form(tree, tuple(s.shape for s in sets)), sets
