"""Finite games, played in mixed strategies."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core._arrays import namespace
from nashflow.core._explicit import Bilinear, Dense
from nashflow.core._game import NumPyGame
from nashflow.core.sets import AbstractSet


class AbstractFiniteGame(NumPyGame):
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
        return namespace(self, rows).concatenate([self.matrix @ columns, -(rows @ self.matrix)])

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
        expected = [self._expected(i, strategies) for i in range(len(strategies))]
        return namespace(expected).concatenate(expected)

    @property
    def affine_form(self) -> tuple[Array, Array] | None:
        return _bimatrix_form(*self.tables) if len(self.tables) == 2 else None

    @property
    def runs_in_numpy(self) -> bool:
        return len(self.tables) == 2

    @property
    def explicit_form(self) -> Bilinear | Dense | None:
        """A constant sum of costs shifts F across the simplices, which changes nothing on them."""
        if len(self.tables) != 2:
            return None
        first, second = np.asarray(self.tables)
        rounding = 2 * np.finfo(first.dtype).eps * np.ptp(first)
        if np.ptp(first + second) <= rounding:
            return Bilinear(first)
        return Dense(*_bimatrix_form(first, second))

    def _expected(self, player: int, strategies: list[Array]) -> Array:
        table = namespace(self).moveaxis(self.tables[player], player, 0)
        for other in reversed(strategies[:player] + strategies[player + 1 :]):
            table = table @ other
        return table


def _bimatrix_form(first: Any, second: Any) -> tuple[Any, Any]:
    xp = namespace(first, second)
    m, n = first.shape
    return xp.block([[xp.zeros((m, m)), first], [second.T, xp.zeros((n, n))]]), xp.zeros(m + n)
