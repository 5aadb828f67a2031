"""Games in which many players share one cost function, which is traced once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core._function import Function, as_parameters, blank, scalar_function
from nashflow.core._game import Game
from nashflow.core._players import Players, gather
from nashflow.core.sets import AbstractSet

from ._base import AbstractCostGame

# How many copies of the joint strategy's coordinates an indexed game holds at once.
_BATCH_COORDINATES = 2**18


class IndexedGame(AbstractCostGame):
    """Player i pays `cost(i, x)`, where `x` stacks everyone's strategy."""

    cost: Function
    parameters: Any
    space: AbstractSet

    def deviation_costs(self, y: Array, x: Array) -> Array:
        owner = self.owner
        alone = jax.checkpoint(lambda i: self.cost_of(i, jnp.where(owner == i, y, x)))
        batch = max(1, _BATCH_COORDINATES // self.size)
        return jax.lax.map(alone, jnp.arange(self.n_players), batch_size=batch)

    def cost_of(self, player: Array, x: Array) -> Array:
        """One player's cost."""
        stacked = _stack(self.players, x)
        return jnp.asarray(self.cost(player, stacked, parameters=self.parameters), float)


class AggregativeGame(AbstractCostGame):
    """Each player pays `cost(own, total)`, where `total` sums everyone's contribution."""

    cost: Function
    contribution: Function | None
    parameters: Any
    space: AbstractSet

    def deviation_costs(self, y: Array, x: Array) -> Array:
        before, after = self.contributions(x), self.contributions(y)
        # Bracketed so that all who stay see exactly the same total, which matters at a kink.
        totals = jax.tree.map(lambda a, b: a.sum(0, keepdims=True) + (b - a), before, after)
        return jnp.asarray(self._each(self.cost, _stack(self.players, y), totals), float)

    def contributions(self, x: Array) -> Any:
        """What each player adds to the total."""
        own = _stack(self.players, x)
        if self.contribution is None:
            return own
        return jax.tree.map(_floats, self._each(self.contribution, own))

    def _each(self, function: Function, *rows: Any) -> Any:
        return jax.vmap(lambda row, own: function(*row, parameters=own))(rows, self.parameters)


def indexed(cost: Callable[..., Any], spaces: Sequence[Any], parameters: Any) -> Game:
    """See `Game.from_costs`."""
    space, players = _alike(spaces)
    parameters = as_parameters(parameters)
    arguments = [0, jax.eval_shape(partial(_stack, players), blank(space.size))]
    function = scalar_function(cost, arguments, "the shared cost", "cost(i, x)", parameters)
    return IndexedGame(function, parameters, space, players=players)


def aggregative(
    cost: Callable[..., Any],
    spaces: Sequence[Any],
    parameters: Any,
    contribution: Callable[..., Any] | None,
) -> Game:
    """See `Game.aggregative`."""
    space, players = _alike(spaces)
    rows = jax.tree.map(lambda leaf: _rows(leaf, players.count), as_parameters(parameters))
    own, row = jax.eval_shape(
        lambda x, rows: jax.tree.map(lambda leaf: leaf[0], (_stack(players, x), rows)),
        blank(space.size),
        rows,
    )
    adds, total = None, own
    if contribution is not None:
        adds = Function(contribution, [own], "`contribution`", "contribution(own)", parameters=row)
        total = jax.eval_shape(lambda one: jax.tree.map(_floats, one), adds.output)
    function = scalar_function(cost, [own, total], "the shared cost", "cost(own, total)", row)
    return AggregativeGame(function, adds, rows, space, players=players)


def _floats(leaf: Array) -> Array:
    return leaf.astype(float)


def _stack(players: Players | None, x: Array) -> Any:
    """Everyone's strategy as one pytree, each leaf with one row per player."""
    assert players is not None
    [(form, count)] = players.runs
    return form.unflatten(x.reshape(count, form.size))


def _alike(spaces: Sequence[Any]) -> tuple[AbstractSet, Players]:
    space, players = gather(spaces)
    if len(players.runs) > 1:
        (first, count), (other, _) = players.runs[:2]
        raise InputError(
            f"The strategy of player {count} has shapes {other.shapes}, unlike player 0's "
            f"{first.shapes}. Players who share a cost function need strategies of one form."
        )
    return space, players


def _rows(leaf: Array, count: int) -> Array:
    if leaf.ndim and len(leaf) != count:
        raise InputError(
            f"`parameters` holds an array of shape {leaf.shape}, but there are {count} players. "
            "Give each parameter one row per player, or one number for all."
        )
    return leaf if leaf.ndim else jnp.full(count, leaf)
