"""What a game's traced program shows, without running it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Generic, TypeVar

import jax
import jax.numpy as jnp

from nashflow.core import Game
from nashflow.core._compile import stamp_of_objects
from nashflow.core._kinks import Kink, kinks

_Tree = TypeVar("_Tree")
_Answer = TypeVar("_Answer")


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static(Generic[_Answer]):
    value: _Answer


def once_per_program(question: Callable[[_Tree], _Answer]) -> Callable[[_Tree], _Answer]:
    """Remember an answer that depends on no number, for all pytrees that trace alike."""

    @partial(jax.jit, static_argnums=1)
    def ask(tree: _Tree, stamp: str) -> _Static[_Answer]:
        return _Static(question(tree))

    @wraps(question)
    def remembered(tree: _Tree) -> _Answer:
        stamp = stamp_of_objects(tree)
        return question(tree) if stamp is None else ask.eval_shape(tree, stamp).value

    return remembered


@once_per_program
def own_kinks(game: Game) -> tuple[Kink, ...]:
    """Where a cost may be nonsmooth in its player's own strategy, so that F may not follow it."""
    if not game.has_costs or game.smooth_convex:
        return ()
    x = jnp.zeros(game.size)
    return tuple(kinks(lambda y: game.deviation_costs(y, x), x))
