"""Deviations that keep to the constraints, while the other players stay where they are."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._sparse import entries
from nashflow.solvers._constraints import Curved, Rows

from ._players import Seats

_SLACK = 1e-11  # By how far, relative to its size, a deviation may lie outside
_MOST_STEPS = 400
_MOST_WORK = 3e6


class _Cuts(NamedTuple):
    """Linearised constraints, each on one player alone: `value` + entries @ move <= 0, or = 0."""

    cut: Array
    column: Array
    entry: Array
    value: Array
    equality: Array
    player: Array


class Unilateral:
    """What `rows` leave to each player at `x`. A row that `x` breaks may stay as broken."""

    def __init__(self, game: Game, rows: Rows, x: Array) -> None:
        self._space, self._rows, self._x, self._seats = game.space, rows, x, Seats(game)
        row, self._column, self._entry = map(jnp.asarray, entries(rows.matrix))
        # A row shared by several players is one cut for each of them.
        players, size = self._seats.count, max(len(row), 1)
        pairs = jnp.append(row.astype(int) * players + self._seats.owner[self._column], 0)
        pairs, cut = jnp.unique(pairs, size=size + 1, return_inverse=True)
        self._cut, self._player = cut[:-1], pairs % players
        value = jnp.append(rows.matrix @ x - rows.bound, 0.0)[pairs // players]
        linear = jnp.append(jnp.asarray(rows.equality)[: len(rows.bound)], False)
        self._equality = linear[pairs // players]
        self._room = jnp.where(self._equality, 0.0, jnp.minimum(value, 0.0))

    def retract(self, y: Array) -> tuple[Array, Array]:
        """A nearby point at which each player keeps to its constraints, and which players do."""

        def again(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            y, _, count = state
            cuts = self._cuts(y)
            inside = self._inside(cuts, y)
            moved = jnp.where(inside[self._seats.owner] | (count == rounds), y, self._onto(cuts, y))
            return moved, inside, count + 1

        rounds = 30 if self._rows.curved else 2
        start = self._space.project(y), jnp.zeros(self._seats.count, bool), jnp.array(0)
        return lax.while_loop(lambda s: ~s[1].all() & (s[2] <= rounds), again, start)[:2]

    def _cuts(self, y: Array) -> _Cuts:
        moves = self._entry * (y - self._x)[self._column]
        value = self._room + jax.ops.segment_sum(moves, self._cut, len(self._room))
        parts = [_Cuts(self._cut, self._column, self._entry, value, self._equality, self._player)]
        for rows in self._rows.curved:
            part = self._linearised(rows, y)
            parts.append(part._replace(cut=part.cut + sum(len(p.value) for p in parts)))
        cuts = jax.tree.map(lambda *pieces: jnp.concatenate(pieces), *parts)
        size = jnp.sqrt(jax.ops.segment_sum(cuts.entry**2, cuts.cut, len(cuts.value)))
        size = jnp.where(size > 0, size, 1.0)
        return cuts._replace(entry=cuts.entry / size[cuts.cut], value=cuts.value / size)

    def _linearised(self, rows: Curved, y: Array) -> _Cuts:
        owner, x, shared = self._seats.owner, self._x, rows.player is None
        players = jnp.arange(self._seats.count) if shared else jnp.array([rows.player])

        def alone(y: Array) -> tuple[Array, Array]:
            values = jax.vmap(lambda i: rows(jnp.where(owner == i, y, x)))(players)
            return values.sum(axis=0), values

        slopes, values = jax.jacrev(alone, has_aux=True)(y)
        values = (values - jnp.maximum(rows(x), 0.0)[None]).T
        row, column = jnp.indices((len(slopes), rows.last - rows.first)).reshape(2, -1)
        column += rows.first
        cut = row * len(players) + shared * owner[column]
        equality, player = jnp.zeros(values.size, bool), jnp.tile(players, len(values))
        return _Cuts(cut, column, slopes[row, column], values.ravel(), equality, player)

    def _inside(self, cuts: _Cuts, y: Array) -> Array:
        beyond = jnp.where(cuts.equality, abs(cuts.value), cuts.value)
        worst = jax.ops.segment_max(
            jnp.nan_to_num(beyond, nan=jnp.inf), cuts.player, self._seats.count
        )
        return worst <= _SLACK * (self._seats.norm(y) + self._seats.norm(self._x))

    def _onto(self, cuts: _Cuts, y: Array) -> Array:
        """The projection onto the cuts, by accelerated ascent on their multipliers, restarted."""

        def by_cut(v: Array) -> Array:
            return jax.ops.segment_sum(v, cuts.cut, len(cuts.value))

        def by_column(v: Array) -> Array:
            return jax.ops.segment_sum(v, cuts.column, y.size)

        def point(prices: Array) -> Array:
            return self._space.project(y - by_column(cuts.entry * prices[cuts.cut]))

        curvature = by_cut(abs(cuts.entry) * by_column(abs(cuts.entry))[cuts.column])
        rate = 1 / jnp.where(curvature > 0, curvature, jnp.inf)
        precise = 1e-3 * _SLACK * (self._seats.norm(y) + self._seats.norm(self._x))[cuts.player]

        def ascend(state: tuple[Array, ...]) -> tuple[Array, ...]:
            prices, ahead, age, _, count = state
            raised = ahead + rate * (
                cuts.value + by_cut(cuts.entry * (point(ahead) - y)[cuts.column])
            )
            raised = jnp.where(cuts.equality, raised, jnp.maximum(raised, 0.0))
            turn = jax.ops.segment_sum((raised - ahead) * (raised - prices), cuts.player, len(age))
            age = jnp.where(turn < 0, 0, age + 1)
            onwards = raised + (age / (age + 3))[cuts.player] * (raised - prices)
            return raised, onwards, age, jnp.any(abs(raised - ahead) > precise), count + 1

        steps = max(50, min(_MOST_STEPS, int(_MOST_WORK / len(cuts.value))))
        zero, age = jnp.zeros_like(cuts.value), jnp.zeros(self._seats.count, int)
        start: tuple[Array, ...] = zero, zero, age, jnp.array(True), jnp.array(0)
        return point(lax.while_loop(lambda s: s[3] & (s[4] < steps), ascend, start)[0])
