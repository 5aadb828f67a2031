"""What a game's traced program shows, without running it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps

import jax
import jax.numpy as jnp

from nashflow.core import Game
from nashflow.core._compile import stamp_of_objects
from nashflow.core._kinks import Kink, kinks


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static[Answer]:
    value: Answer


def once_per_program[Tree, Answer](question: Callable[[Tree], Answer]) -> Callable[[Tree], Answer]:
    """Remember an answer that depends on no number, for all pytrees that trace alike."""

    @partial(jax.jit, static_argnums=1)
    def ask(tree: Tree, stamp: str) -> _Static[Answer]:
        return _Static(question(tree))

    @wraps(question)
    def remembered(tree: Tree) -> Answer:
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
