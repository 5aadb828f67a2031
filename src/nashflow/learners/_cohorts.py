"""Each player's own part of a joint set, for many players at once."""

from collections.abc import Iterator
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Copies, Simplices
from nashflow.core._arrays import is_traced, on_device
from nashflow.core._compile import users_objects

_LEAST_PADDED_SIZE = 4


class Cohort(eqx.Module):
    """Players whose sets have one form, so that one program serves them all.

    Attributes:
        coordinates: A row for each player. Padding points past the joint set's end.
        n_groups: How many simplices each has, if the set is of simplices.
    """

    coordinates: Array
    bounded: bool = eqx.field(static=True)
    n_groups: int = eqx.field(static=True)

    def own_set(self, space: Any, row: Array) -> AbstractSet:
        """The set of the player who has this `row` of `coordinates`."""
        if isinstance(space, Box):
            box = Box(take(space.lower, row), take(space.upper, row))
            object.__setattr__(box, "bounded", self.bounded)  # Traced bounds cannot tell.
            return box
        if isinstance(space, Simplices):
            return self._own_simplices(space, row)
        copies = row[:: space.stacked.size] // space.stacked.size
        stacked = jax.tree.map(lambda a: take(a, copies), space.stacked)
        if len(copies) > 1:
            return Copies(stacked, len(copies))
        return jax.tree.map(lambda a: a[0], stacked)

    def _own_simplices(self, space: Simplices, row: Array) -> Simplices:
        first = take(space.group, row[0])
        mass = take(space.mass, first + jnp.arange(self.n_groups))
        if self.n_groups == 1:
            return Simplices(np.zeros(len(row), np.int32), mass, take(space.active, row))
        group = take(space.group, row) - first
        mass = jnp.where(jnp.arange(self.n_groups) <= group[-1], mass, 0.0)
        return Simplices(group, mass, take(space.active, row))


def take(values: Any, index: Array) -> Array:
    """`values[index]`, with zeros for padding."""
    return jnp.asarray(values).at[index].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def cohorts_of(
    space: AbstractSet, owner: Any, kind: np.ndarray, refines: bool
) -> Iterator[tuple[np.ndarray, Cohort]]:
    """The players of each `kind` and form of set, with their cohort."""
    if isinstance(space, Simplices) and space.width and is_traced(owner):
        owner = np.arange(space.size) // space.width
    if refines or is_traced(owner):
        rows = _padded_rows(space, len(kind))
        for players in _alike(kind):
            yield players, Cohort(on_device(rows[players]), True, 1)
        return
    ends = np.searchsorted(np.asarray(owner), np.arange(len(kind) + 1))
    _check_separate(space, ends)
    present = np.flatnonzero(np.diff(ends))
    first = ends[present]
    size = ends[present + 1] - first
    bounded, n_groups = _bounded(space, first), _n_groups(space, first, size)
    for members in _alike(kind[present], size, bounded, n_groups):
        k = members[0]
        rows = on_device(first[members, None] + np.arange(size[k]), np.int32)
        yield present[members], Cohort(rows, bool(bounded[k]), int(n_groups[k]))


def own_sets(
    space: AbstractSet, owner: Any, n_players: int, refines: bool = False
) -> dict[int, AbstractSet]:
    """The set of each player who has a coordinate, one by one."""
    if n_players == 1:
        return {0: space}
    return {
        int(player): cohort.own_set(space, row)
        for players, cohort in cohorts_of(space, owner, np.zeros(n_players, int), refines)
        for player, row in zip(players, cohort.coordinates, strict=True)
    }


def _alike(*keys: np.ndarray) -> list[np.ndarray]:
    """The positions that agree in all `keys`, set by set."""
    order = np.lexsort(keys[::-1])
    changes = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def _check_separate(space: AbstractSet, ends: np.ndarray) -> None:
    if isinstance(space, Copies):
        separate = not (ends % space.stacked.size).any()
    elif users_objects(space):
        separate = False
    elif isinstance(space, Simplices) and not is_traced(space.group):
        edges = np.flatnonzero(np.diff(np.asarray(space.group), prepend=-1, append=-1))
        separate = bool(np.isin(ends, edges).all())
    else:
        separate = isinstance(space, Box | Simplices)
    if not separate:
        raise InputError(
            f"Several players share one set, a {type(space).__name__}, so none can learn by "
            "itself. Give one learner for all, or give the game a list with each player's set."
        )


def _bounded(space: AbstractSet, first: np.ndarray) -> np.ndarray:
    if not isinstance(space, Box) or is_traced(space):
        return np.full(first.size, space.bounded)
    return np.logical_and.reduceat(np.isfinite(space.lower) & np.isfinite(space.upper), first)


def _n_groups(space: AbstractSet, first: np.ndarray, size: np.ndarray) -> np.ndarray:
    if not isinstance(space, Simplices):
        return np.ones_like(size)
    if space.width:
        return size // space.width
    if is_traced(space.group):
        return size  # The most there can be. The spare ones get no mass.
    group = np.asarray(space.group)
    return group[first + size - 1] - group[first] + 1


def _padded_rows(space: AbstractSet, n_players: int) -> Any:
    """A row for each simplex, where their sizes change as play goes on or cannot be known."""
    if not isinstance(space, Simplices) or n_players != space.n_groups:
        raise InputError("These learners follow a refining game only with one simplex a player.")
    if is_traced((space.group, space.active)):
        ends: Any = jnp.searchsorted(space.group, jnp.arange(n_players + 1))
        width = space.size
    else:
        used = np.asarray(space.group)[: np.flatnonzero(space.active).max(initial=0) + 1]
        ends = np.searchsorted(used, np.arange(n_players + 1)).astype(np.int32)
        # A new width compiles anew, so widths are powers of two.
        width = max(1 << int(np.diff(ends).max() - 1).bit_length(), _LEAST_PADDED_SIZE)
    rows = ends[:-1, None] + np.arange(width, dtype=np.int32)[None]
    return rows.__array_namespace__().where(rows < ends[1:, None], rows, space.size)
