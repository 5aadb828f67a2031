"""Finite games from their tables."""

from collections.abc import Sequence
from typing import Any

from nashflow._errors import InputError
from nashflow.core import Game, Players, Simplices
from nashflow.core._arrays import numbers, on_device
from nashflow.core.forms import NormalForm, ZeroSum

from ._checks import parameter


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
