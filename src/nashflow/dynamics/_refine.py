"""Following a game that changes its coordinates as play goes on.

`game.refine(x)` is called before round 1, and whenever `game.next_refinement` says but at the end.
Returning the same game means that nothing changed. `game.change` is followed in the same way, and
`game.survey(x)` measures the final strategy. In a batch x has a row for each run, and so may the
new `space.active`, each array of the `Remap`, and each of its measures.
"""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet, Game, Remap, Simplices
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._record import Recorder
from nashflow.dynamics._round import Carry, Setup
from nashflow.dynamics._traced import arrays_of, call_compiled
from nashflow.dynamics._users import users_parts

_MAPS = ("source", "fresh", "group_source", "group_fresh", "strategy", "changed")


def is_due(game: Game, done: int) -> bool:
    """Whether `game` refines after `done` rounds."""
    return game.refine_every is not None and game.next_refinement(done) == done


def is_behind(game: Game, reached: Game, done: int) -> bool:
    """Whether `game` lacks a refinement or a change that led to `reached` in `done` rounds.

    Padding can give both one size. Which actions a game has shows in its indices and flags.
    """
    if game is reached or (game.refine_every is None and reached.refine_every is None):
        return False
    ours, theirs = ([a for a in arrays_of(g) if _is_whole(a)] for g in (game, reached))
    alike = len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs, strict=True))
    return not alike or any(step < done for step in game.change_steps)


def _is_whole(array: Any) -> bool:
    return array.dtype == bool or jnp.issubdtype(array.dtype, jnp.integer)


def follow(setup: Setup, reached: Chunk, remap: Remap, done: int, runs: int | None) -> Chunk:
    """What was `reached` after `done` rounds, in the coordinates of the refined `setup`."""
    maps = {name: np.asarray(getattr(remap, name)) for name in _MAPS}
    setup = dataclasses.replace(setup.without_schedule(), recorder=Recorder())
    users = bool(users_parts(setup))
    return call_compiled(_follow, setup, reached, maps, np.asarray(done), runs, users=users)


def _follow(setup: Setup, old: Chunk, maps: dict[str, Any], done: Any, runs: int | None) -> Any:
    def one(setup: Setup, old: Chunk, own: dict[str, Any]) -> Chunk:
        space, remap = setup.space, Remap(**(maps | own))
        state = setup.learner.remap(space, old.carry.state, remap)
        sums = {name: sums.remap(space, remap) for name, sums in old.carry.sums.items()}
        x, average = setup.learner.strategy(space, state), _average(space, old.average, remap)
        carry = Carry(state, done * average + x, sums, old.carry.memory)
        return Chunk(carry, x, average, {}, jnp.array(True))

    return over_runs(one, setup, runs, old, {k: a for k, a in maps.items() if a.ndim == 2})


def _average(space: AbstractSet, average: Array, remap: Remap) -> Array:
    """What was played on dropped actions is shared among those that stay."""
    if not isinstance(space, Simplices):
        return remap.coordinates(average, remap.strategy)
    kept = remap.coordinates(average)
    return space.normalize(jnp.where(space.spread(space.sum(kept)) > 0, kept, remap.strategy))
