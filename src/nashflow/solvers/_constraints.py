"""Constraints beyond the players' sets, and the game in which multipliers enforce them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Game, Product
from nashflow.core._arrays import is_traced, namespace, numbers
from nashflow.core._function import Function, as_parameters, blank, check_callable
from nashflow.core._game import players_of
from nashflow.core._players import Form, flatten
from nashflow.core._sparse import SparseMatrix, as_matrix, entries
from nashflow.core._untraced import Untraced


class Linear(eqx.Module):
    """The polyhedron `matrix @ x <= bound`, or `matrix @ x == bound` with `equality`.

    `x` is the flat joint strategy, or the flat strategy of `player` if one is named. The matrix
    may be one row, dense or SciPy sparse.
    """

    matrix: Any
    bound: Any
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
        self.matrix = matrix
        self.bound = bound + np.zeros(matrix.shape[0])
        self.player = player
        self.equality = equality
        for array in jax.tree.leaves((self.matrix, self.bound)):
            if isinstance(array, np.ndarray):
                array.flags.writeable = False


class Inequality(eqx.Module):
    """The set `function(x) <= 0`, for a smooth convex JAX function with one or many outputs.

    `x` is the flat joint strategy or, if `player` is named, that player's strategy in its own
    shape. `parameters`, if given, are passed as a last argument. The function is traced by each
    call that is given the constraint, since only the game says what shape `x` has.
    """

    function: Untraced
    parameters: Any
    player: int | None = eqx.field(static=True)

    def __init__(
        self, function: Callable[..., Any], *, player: int | None = None, parameters: Any = None
    ) -> None:
        check_callable(function, "`function`")
        self.function = Untraced(function)
        self.parameters = as_parameters(parameters)
        self.player = player


type Constraints = Linear | Inequality | Sequence[Linear | Inequality]


class Curved(eqx.Module):
    """Rows `function(x[first:last])` that are not linear. They are `player`'s, or shared."""

    function: Any
    first: int = eqx.field(static=True)
    last: int = eqx.field(static=True)
    player: int | None = eqx.field(static=True)

    def __call__(self, x: Array) -> Array:
        return self.function(x[self.first : self.last])


class Rows(eqx.Module):
    """All constraints on one joint strategy, as g(x) <= 0 or, where `equality`, g(x) = 0.

    The rows of every `Linear` come first, stacked into one matrix, and then the `curved` ones.

    Attributes:
        places: The rows of each constraint, in the order in which they were given.
    """

    matrix: Any
    bound: Any
    curved: tuple[Curved, ...]
    equality: Any
    places: tuple[tuple[int, int], ...] = eqx.field(static=True, default=())

    def __call__(self, x: Array) -> Array:
        """g(x)."""
        linear = self.matrix @ x - self.bound
        return jnp.concatenate([linear, self._curved(x)]) if self.curved else linear

    def prices(self, x: Array, multipliers: Array) -> Array:
        """g'(x)' multipliers: what the constraints add to each coordinate of F."""
        count = len(self.bound)
        linear = self.matrix.T @ multipliers[:count]
        if not self.curved:
            return linear
        return linear + jax.vjp(self._curved, x)[1](multipliers[count:])[0]

    def split(self, multipliers: Any) -> tuple[Any, ...]:
        """One vector for each constraint."""
        return tuple(multipliers[first:last] for first, last in self.places)

    def _curved(self, x: Array) -> Array:
        return jnp.concatenate([rows(x) for rows in self.curved])


class Lagrangian(Game):
    """The game of (x, multipliers) with map (F(x) + g'(x)' multipliers, -g(x)).

    It is monotone if F is and g is convex, and its equilibria are the variational ones of `game`
    (Rosen 1965).
    """

    game: Game
    rows: Rows
    space: AbstractSet

    def __call__(self, z: Array) -> Array:
        x, multipliers = z[: self.game.size], z[self.game.size :]
        parts = [self.game(x) + self.rows.prices(x, multipliers), -self.rows(x)]
        return namespace(parts).concatenate(parts)


def constrain(game: Game, rows: Rows | None, space: AbstractSet | None = None) -> Game:
    """`game` under `rows`, with x in `space` if that replaces the game's own set."""
    if rows is None:
        return game
    lower = namespace(rows.equality).where(rows.equality, -np.inf, 0.0)
    return Lagrangian(game, rows, Product(space or game.space, Box(lower, np.inf)))


def own_game(game: Game) -> Game:
    """The user's game, without the multipliers of its constraints."""
    return game.game if isinstance(game, Lagrangian) else game


def rows_of(game: Game) -> Rows | None:
    """The constraints that `game` holds multipliers for."""
    return game.rows if isinstance(game, Lagrangian) else None


def stack(game: Game, constraints: Constraints) -> Rows | None:
    """A user's constraints, checked against `game`; None if there are none."""
    given = list(constraints) if isinstance(constraints, Sequence) else [constraints]
    if not given:
        return None
    if game.refine_every is not None:
        raise InputError(
            "`constraints` need fixed coordinates, but this game discovers new ones as it is "
            "played. Build it with fixed routes."
        )
    spans = _spans(game, given)
    linear = {i: c for i, c in enumerate(given) if isinstance(c, Linear)}
    curved = {i: _traced(game, c, i, spans[i]) for i, c in enumerate(given) if i not in linear}
    counts = {i: len(c.bound) for i, c in linear.items()}
    counts |= {i: rows.function.output.size for i, rows in curved.items()}
    ends = dict(zip(counts, np.cumsum(list(counts.values())).tolist(), strict=True))
    equality = [i in linear and linear[i].equality for i in counts]
    return Rows(
        _stacked([(c.matrix, spans[i][0]) for i, c in linear.items()], game.size),
        _joined([np.zeros(0), *(c.bound for c in linear.values())]),
        tuple(curved.values()),
        np.repeat(equality, list(counts.values())),
        tuple((ends[i] - counts[i], ends[i]) for i in range(len(given))),
    )


def _spans(game: Game, constraints: Sequence[Any]) -> list[tuple[int, int]]:
    """The coordinates on which each constraint acts."""
    private = any(getattr(c, "player", None) is not None for c in constraints)
    firsts = [0, *players_of(game).sizes.cumsum().tolist()] if private else []
    spans = []
    for i, c in enumerate(constraints):
        if not isinstance(c, Linear | Inequality):
            raise InputError(f"`constraints[{i}]` is {c!r}. Give an nf.Linear or an nf.Inequality.")
        if c.player is not None and c.player not in range(len(firsts) - 1):
            raise InputError(
                f"`constraints[{i}]` names player {c.player}. Name one from 0 to {len(firsts) - 2}."
            )
        first, last = (0, game.size) if c.player is None else firsts[c.player : c.player + 2]
        if isinstance(c, Linear) and c.matrix.shape[1] != last - first:
            raise InputError(
                f"`constraints[{i}]` has {c.matrix.shape[1]} columns, but {_whose(c)} strategy has "
                f"{last - first} coordinates. Make the shapes agree, or name a `player`."
            )
        spans.append((first, last))
    return spans


def _whose(constraint: Linear | Inequality) -> str:
    return "the joint" if constraint.player is None else f"player {constraint.player}'s"


def _traced(game: Game, constraint: Any, index: int, span: tuple[int, int]) -> Curved:
    player = constraint.player
    form = None if player is None else players_of(game).forms[player]
    function = Function(
        partial(_flat_rows, constraint, form),
        [blank(span[1] - span[0])],
        f"`constraints[{index}]`",
        f"a function of {_whose(constraint)} strategy",
    )
    return Curved(function, *span, player)


def _flat_rows(constraint: Inequality, form: Form | None, own: Array) -> Array:
    extra = () if constraint.parameters is None else (constraint.parameters,)
    return flatten(constraint.function(own if form is None else form.unflatten(own), *extra))


def _stacked(blocks: Sequence[tuple[Any, int]], width: int) -> Any:
    """Matrices one below another, each starting at its own column. Dense ones stay dense."""
    if all(not isinstance(m, SparseMatrix) and m.shape[1] == width for m, _ in blocks):
        return _joined([np.zeros((0, width)), *(matrix for matrix, _ in blocks)])
    heights = [matrix.shape[0] for matrix, _ in blocks]
    rows, columns, values = zip(*(entries(matrix) for matrix, _ in blocks), strict=True)
    sizes = [len(part) for part in values]
    above = np.repeat(np.cumsum([0, *heights[:-1]]), sizes)
    before = np.repeat([first for _, first in blocks], sizes)
    places = _joined(rows) + above, _joined(columns) + before
    return SparseMatrix.of_entries(*places, _joined(values), (sum(heights), width))


def _joined(parts: Sequence[Any]) -> Any:
    """Join on the host where possible: XLA is slow to compile thousands of operands."""
    return (jnp if is_traced(parts) else np).concatenate(parts)
