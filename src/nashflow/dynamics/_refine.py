"""Following a game that changes its coordinates as play goes on.

`game.refine(x)` is called before round 1, after every `game.refine_every` rounds, and once more
at the end for its measures alone, so it must leave the game that it is called on usable. Returning
that same game means that nothing changed. In a batch x has a row for each run, and so may the new
`space.active`, each array of the `Remap`, and each of its measures.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow.core import Game, Remap, Simplices
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._round import Carry, Setup
from nashflow.learners import AbstractLearner

_MAPS = ("source", "fresh", "group_source", "group_fresh", "strategy")


def is_due(game: Game, done: int) -> bool:
    """Whether `game` refines after `done` rounds."""
    return game.refine_every is not None and done % game.refine_every == 0


def refined(
    setup: Setup,
    carry: Carry,
    game: Game,
    remap: Remap,
    prepare: Callable[[Game], AbstractLearner],
    done: int,
    runs: int | None,
) -> tuple[Setup, Carry, Array]:
    """The setup, the carry and the strategy on the refined `game`."""
    setup = dataclasses.replace(setup, game=game, learner=prepare(game))
    maps = {name: getattr(remap, name) for name in _MAPS}
    return setup, *_follow(setup, carry, maps, jnp.asarray(done), runs)


@eqx.filter_jit
def _follow(
    setup: Setup, carry: Carry, maps: dict[str, Array], done: Array, runs: int | None
) -> Any:
    own = {name: a for name, a in maps.items() if a.ndim == 2}

    def one(setup: Setup, carry: Carry, own: dict[str, Array]) -> tuple[Carry, Array]:
        space, remap = setup.space, Remap(**(maps | own))
        state = setup.learner.remap(space, carry.state, remap)
        sums = {name: sums.remap(space, remap) for name, sums in carry.sums.items()}
        carry = Carry(state, _total(space, carry.total, remap, done), sums)
        return carry, setup.strategy(carry)

    return over_runs(one, setup, runs, carry, own)


def _total(space: Any, total: Array, remap: Remap, done: Array) -> Array:
    """The sum of past plays. What was played on dropped actions is shared among those that stay."""
    if not isinstance(space, Simplices):
        return remap.coordinates(total, done * remap.strategy)
    total = remap.coordinates(total)
    return done * space.normalize(
        jnp.where(space.spread(space.sum(total)) > 0, total, remap.strategy)
    )
