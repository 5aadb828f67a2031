"""Many runs at once. They share everything but their keys, their states and their masks."""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from nashflow.dynamics._round import Setup


def over_runs(function: Callable[..., Any], setup: Setup, runs: int | None, *each: Any) -> Any:
    """`function(setup, *each)` for every run, with `each` split along its first axis.

    Where the game's `space.active` has a row for each run, a run sees the game with its own row.
    """
    if runs is None:
        return function(setup, *each)

    def one(mask: Array | None, *own: Any) -> Any:
        return function(setup if mask is None else setup.with_mask(mask), *own)

    return jax.vmap(one, axis_size=runs)(setup.masks, *each)
