"""Games given by one cost function per player, or by a minimax objective."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core._function import Function, as_parameters, blank, scalar_function
from nashflow.core._game import Game
from nashflow.core._players import gather
from nashflow.core.sets import AbstractSet

from ._base import AbstractCostGame
from ._crowd import indexed


class CostGame(AbstractCostGame):
    """Player i pays `functions[i](x1, ..., xN)`."""

    functions: tuple[Function, ...]
    parameters: Any
    space: AbstractSet

    def deviation_costs(self, y: Array, x: Array) -> Array:
        stay, move = self.split(x), self.split(y)
        costs = [
            cost(*stay[:i], move[i], *stay[i + 1 :], parameters=self.parameters)
            for i, cost in enumerate(self.functions)
        ]
        return jnp.array(costs, float)


class MinimaxGame(Game):
    """The first player pays `objective(x, y)` to the second."""

    objective: Function
    parameters: Any
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        return jnp.where(self.owner == 0, 1, -1) * jax.grad(self.value)(self._vector(x))

    def value(self, x: Array) -> Array:
        """The objective at a joint strategy."""
        return jnp.asarray(self.objective(*self.split(x), parameters=self.parameters), float)

    def costs(self, x: Array) -> Array:
        return self.value(x) * jnp.array([1.0, -1.0])

    def deviation_costs(self, y: Array, x: Array) -> Array:
        (u, v), (moved_u, moved_v) = self.split(x), self.split(y)
        objective = partial(self.objective, parameters=self.parameters)
        return jnp.array([objective(moved_u, v), -objective(u, moved_v)], float)


def from_costs(costs: Any, spaces: Sequence[Any], parameters: Any) -> Game:
    """See `Game.from_costs`."""
    if callable(costs):
        return indexed(costs, spaces, parameters)
    space, players = gather(spaces)
    if not isinstance(costs, Sequence) or len(costs) != players.count:
        got = f"has {len(costs)} functions" if isinstance(costs, Sequence) else f"is {costs!r}"
        raise InputError(
            f"`costs` {got}, but `spaces` has {players.count} sets. Give one of each per player."
        )
    parameters = as_parameters(parameters)
    strategies = jax.eval_shape(players.split, blank(space.size))
    usage = f"cost(one strategy for each of {players.count} players)"
    functions = tuple(
        scalar_function(cost, strategies, f"the cost of player {i}", usage, parameters)
        for i, cost in enumerate(costs)
    )
    return CostGame(functions, parameters, space, players=players)


def minimax(objective: Callable[..., Any], minimizer: Any, maximizer: Any, parameters: Any) -> Game:
    """See `Game.minimax`."""
    space, players = gather([minimizer, maximizer])
    parameters = as_parameters(parameters)
    strategies = jax.eval_shape(players.split, blank(space.size))
    function = scalar_function(objective, strategies, "`objective`", "objective(x, y)", parameters)
    return MinimaxGame(function, parameters, space, players=players)
