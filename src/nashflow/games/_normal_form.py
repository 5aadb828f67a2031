"""Finite games, played in mixed strategies."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Game, Players, Simplices
from nashflow.core._arrays import numbers, on_device
from nashflow.core._explicit import Bilinear

from ._checks import parameter


class AbstractFiniteGame(Game):
    """F holds each action's expected cost, so a player's cost is linear in its own strategy."""

    def deviation_costs(self, y: Array, x: Array) -> Array:
        return jnp.stack([part.sum() for part in self.split(y * self(x))])

    def costs(self, x: Array) -> Array:
        return self.deviation_costs(x, x)

    @property
    def smooth_convex(self) -> bool:
        return True


class ZeroSum(AbstractFiniteGame):
    """The row player pays x' `matrix` y to the column player."""

    matrix: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        rows, columns = self.split(x)
        return jnp.concatenate([self.matrix @ columns, -(rows @ self.matrix)])

    @property
    def affine_form(self) -> tuple[Array, Array]:
        return _bimatrix_form(self.matrix, -self.matrix)

    @property
    def zero_sum_matrix(self) -> Array:
        return self.matrix

    @property
    def explicit_form(self) -> Bilinear:
        return Bilinear(np.asarray(self.matrix))


class NormalForm(AbstractFiniteGame):
    """Player i pays `tables[i, a1, ..., aN]` when the players take actions a1, ..., aN."""

    tables: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        strategies = self.split(x)
        return jnp.concatenate([self._expected(i, strategies) for i in range(len(strategies))])

    @property
    def affine_form(self) -> tuple[Array, Array] | None:
        return _bimatrix_form(*self.tables) if len(self.tables) == 2 else None

    @property
    def explicit_form(self) -> Bilinear | None:
        """A constant sum of costs shifts F across the simplices, which changes nothing on them."""
        if len(self.tables) != 2:
            return None
        first, second = np.asarray(self.tables)
        rounding = 2 * np.finfo(first.dtype).eps * np.ptp(first)
        return Bilinear(first) if np.ptp(first + second) <= rounding else None

    def _expected(self, player: int, strategies: list[Array]) -> Array:
        table = jnp.moveaxis(self.tables[player], player, 0)
        for other in reversed(strategies[:player] + strategies[player + 1 :]):
            table = table @ other
        return table


def zero_sum(matrix: Any) -> Game:
    """The matrix game in which the row player minimises x' A y and the column player maximises it.

    It is monotone with modulus 0. `game.costs(x)[0]` is the value at an equilibrium x.
    """
    matrix = parameter(matrix, "matrix", 2)
    return ZeroSum(
        matrix=matrix,
        space=Simplices.of_sizes(matrix.shape),
        players=Players.of_shapes(matrix.shape),
    )


def normal_form(
    costs: Sequence[Any] | None = None, *, payoffs: Sequence[Any] | None = None
) -> Game:
    """A finite game of any number of players. It is rarely monotone; `classify` tells.

    Args:
        costs: One table per player, each with one axis per player, indexed by their actions.
        payoffs: In place of `costs`, tables that the players maximise.
    """
    if (costs is None) == (payoffs is None):
        raise InputError("Give either `costs` or `payoffs`: one table per player.")
    name = "costs" if payoffs is None else "payoffs"
    tables = numbers(costs, name) if payoffs is None else -numbers(payoffs, name)
    if tables.ndim < 2 or tables.size == 0 or len(tables) != tables.ndim - 1:
        raise InputError(
            f"`{name}` has shape {tables.shape}. Give one table per player, each with one axis per "
            "player: two m x n matrices for two players."
        )
    actions = tables.shape[1:]
    players = Players.of_shapes(actions)
    return NormalForm(tables=on_device(tables), space=Simplices.of_sizes(actions), players=players)


def _bimatrix_form(first: Array, second: Array) -> tuple[Array, Array]:
    m, n = first.shape
    return jnp.block([[jnp.zeros((m, m)), first], [second.T, jnp.zeros((n, n))]]), jnp.zeros(m + n)
