"""Constraints beyond the players' sets, and the game in which multipliers enforce them."""

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Game, Product
from nashflow.core._arrays import numbers
from nashflow.core._explicit import Dense
from nashflow.core._function import as_parameters, blaming, blank
from nashflow.core._sparse import as_matrix
from nashflow.core._untraced import Untraced


class AbstractConstraint(eqx.Module):
    """Rows g(x) <= 0, or g(x) = 0 if `equality`, on the joint strategy or on one `player`'s."""

    if TYPE_CHECKING:  # Type checkers would take an `AbstractVar` for a field

        @property
        def player(self) -> int | None: ...

        @property
        def equality(self) -> bool: ...

    else:
        player: eqx.AbstractVar[int | None]
        equality: eqx.AbstractVar[bool]

    @abc.abstractmethod
    def rows(self, game: Game, x: Array) -> Array:
        """g at the joint strategy `x`, as a vector."""


class Linear(AbstractConstraint):
    """The polyhedron `matrix @ x <= bound`, or `matrix @ x == bound` with `equality`.

    `x` is the flat joint strategy, or the flat strategy of `player` if one is named. The matrix
    may be one row, dense or SciPy sparse.
    """

    matrix: Any
    bound: Array
    player: int | None = eqx.field(static=True)
    equality: bool = eqx.field(static=True)

    def __init__(
        self, matrix: Any, bound: Any, *, equality: bool = False, player: int | None = None
    ) -> None:
        matrix, bound = as_matrix(matrix), numbers(bound, "bound")
        matrix = matrix if matrix.ndim > 1 else matrix.reshape(1, -1)
        if matrix.ndim != 2 or bound.shape not in ((), matrix.shape[:1]):
            raise InputError(
                f"`matrix` has shape {matrix.shape} and `bound` {bound.shape}. "
                "Give one row and one bound per constraint."
            )
        self.matrix, self.bound = jax.device_put((matrix, bound))
        self.player, self.equality = player, equality

    @property
    def is_plain(self) -> bool:
        """Whether it is a dense matrix on the joint strategy."""
        return self.player is None and isinstance(self.matrix, Array)

    def rows(self, game: Game, x: Array) -> Array:
        own = x if self.player is None else game.join(game.split(x)[self.player])
        return self.matrix @ own - self.bound


class Inequality(AbstractConstraint):
    """The set `function(x) <= 0`, for a smooth convex JAX function with one or many outputs.

    `x` is the flat joint strategy or, if `player` is named, that player's strategy in its own
    shape. `parameters`, if given, are passed as a last argument.
    """

    function: Untraced
    parameters: Any
    player: int | None = eqx.field(static=True)

    def __init__(
        self, function: Callable[..., Any], *, player: int | None = None, parameters: Any = None
    ) -> None:
        self.function = Untraced(function)
        self.parameters, self.player = as_parameters(parameters), player

    @property
    def equality(self) -> bool:
        return False

    def rows(self, game: Game, x: Array) -> Array:
        own = x if self.player is None else game.split(x)[self.player]
        return game.join(self.function(own, *[self.parameters][: self.parameters is not None]))


class Lagrangian(Game):
    """The game of (x, multipliers) with map (F(x) + g'(x)' multipliers, -g(x)).

    It is monotone if F is and g is convex, and its equilibria are the variational ones of `game`.
    """

    game: Game
    constraints: tuple[AbstractConstraint, ...]
    space: AbstractSet
    counts: tuple[int, ...] = eqx.field(static=True)

    def __call__(self, z: Array) -> Array:
        rows, prices = self.rows_and_prices(z)
        return jnp.concatenate([self.game(z[: self.game.size]) + prices, -rows])

    @property
    def explicit_form(self) -> Dense | None:
        parts: Any = self.constraints
        plain = all(isinstance(c, Linear) and c.is_plain for c in parts)
        if not plain or (form := self.game.explicit_form) is None:
            return None
        matrix, offset = form.dense()
        rows = np.vstack([c.matrix for c in parts])
        bounds = [np.broadcast_to(c.bound, c.matrix.shape[:1]) for c in parts]
        blocks = [[matrix, rows.T], [-rows, np.zeros((len(rows),) * 2)]]
        return Dense(np.block(blocks), np.concatenate([offset, *bounds]))

    def rows_and_prices(self, z: Array) -> tuple[Array, Array]:
        """g(x), and what the multipliers add to each coordinate of F."""
        x, multipliers = jnp.split(z, [self.game.size])
        rows, pull_back = jax.vjp(self.rows, x)
        return rows, pull_back(multipliers)[0]

    def multipliers(self, z: Array) -> tuple[Array, ...]:
        """One vector for each constraint."""
        return tuple(jnp.split(z[self.game.size :], np.cumsum(self.counts[:-1], dtype=int)))

    def rows(self, x: Array) -> Array:
        """g(x), over all constraints."""
        return jnp.concatenate([constraint.rows(self.game, x) for constraint in self.constraints])


def own_game(game: Game) -> Game:
    """The user's game, without the multipliers of its constraints."""
    return game.game if isinstance(game, Lagrangian) else game


def constrain(
    game: Game, constraints: Sequence[AbstractConstraint], space: AbstractSet | None = None
) -> Lagrangian:
    """`game` under `constraints`, with x in `space` if that replaces the game's own set."""
    counts = tuple(_count_rows(game, constraint, i) for i, constraint in enumerate(constraints))
    lower = np.repeat([-np.inf if c.equality else 0.0 for c in constraints], counts)
    joint = Product(game.space if space is None else space, Box(lower, np.inf))
    return Lagrangian(game, tuple(constraints), joint, counts)


def _count_rows(game: Game, constraint: AbstractConstraint, index: int) -> int:
    name = f"`constraints[{index}]`"
    if not isinstance(constraint, AbstractConstraint):
        raise InputError(f"{name} is {constraint!r}. Give an nf.Linear or an nf.Inequality.")
    if constraint.player is not None and constraint.player not in range(game.n_players):
        raise InputError(
            f"{name} names player {constraint.player}. Name one from 0 to {game.n_players - 1}."
        )
    if (
        isinstance(constraint, Linear)
        and constraint.is_plain
        and constraint.matrix.shape[1] == game.size
    ):
        return len(constraint.matrix)
    whose = "the joint" if constraint.player is None else f"player {constraint.player}'s"
    usage = f"a function of {whose} strategy"
    with blaming(name, usage):
        return jax.eval_shape(lambda x: constraint.rows(game, x), blank(game.size)).size
