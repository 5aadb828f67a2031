"""Many runs at once. They share everything but their keys, their states and their masks."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
from jax import Array

from nashflow.core import Simplices
from nashflow.dynamics._round import Setup


def over_runs(function: Callable[..., Any], setup: Setup, runs: int | None, *each: Any) -> Any:
    """`function(setup, *each)` for every run, with `each` split along its first axis.

    Where the game's `space.active` has a row for each run, a run sees the game with its own row.
    """
    if runs is None:
        return function(setup, *each)
    space = setup.space
    masks = space.active if isinstance(space, Simplices) and space.active.ndim == 2 else None

    def one(mask: Array | None, *own: Any) -> Any:
        if mask is None:
            return function(setup, *own)
        return function(eqx.tree_at(lambda s: s.game.space.active, setup, mask), *own)

    return jax.vmap(one, axis_size=runs)(masks, *each)
