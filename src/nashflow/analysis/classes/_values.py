"""Tests that read only the values of the costs, and so hold whatever their derivatives are.

F is what automatic differentiation makes of the costs. It does not see a jump, and at a kink or a
guarded boundary it need not even be a subgradient.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Game

from ._descent import ROUNDING, Scales
from ._search import Inequality, Search
from ._verdict import Verdict

# The length of a secant, as a share of the pair's.
_STEP = 2.0**-13
# Secants are taken this share inside the pair, so that they stay in the set.
INSET = 2 * _STEP


class Slopes(NamedTuple):
    """Each player's slope along y - x: the lower secant at x, and the higher one at y.

    If a cost is convex in its player's strategy, every subgradient lies between the secants on
    its two sides. So a negative `at_y - at_x` refutes monotonicity either way.
    """

    at_x: Array
    at_y: Array
    rounding: Array


def nonconvexity(search: Search) -> Verdict | None:
    """A refutation of convexity, if some cost lies above a chord of its player's own."""
    units, own = search.by_player()
    finding = search.examine(Inequality(bend), units, own, thorough=search.by_values)
    if finding.status != "refuted":
        return None
    player = int(_movers(search, *finding.tried.pair[0])[0])
    reason = f"{chord(player, '<')}, where player {player} alone moves"
    return Verdict("refuted", reason, {**finding.witness, "player": player})


def no_potential(search: Search) -> Verdict | None:
    """A refutation of a potential, by two players who move in turn (Monderer and Shapley)."""
    random, players = np.random.default_rng(search.seed), search.game.n_players
    first = random.integers(players, size=search.count)
    second = (first + random.integers(1, players, search.count)) % players
    weights = np.zeros((search.count, players))
    weights[np.arange(search.count), first] = 1
    weights[np.arange(search.count), second] = -1
    moving = weights[:, np.asarray(search.game.owner)] != 0
    finding = search.examine(Inequality(_interaction), weights, moving)
    if finding.status != "refuted":
        return None
    i, j = map(int, _movers(search, *finding.tried.pair[0]))
    reason = f"C(x) + C(y) - C(x_{i}, y_{j}) - C(y_{i}, x_{j}) differs between C_{i} and C_{j}"
    return Verdict("refuted", reason, {**finding.witness, "players": (i, j)})


def is_unsupported(search: Search) -> bool:
    """Whether the potential was found below one of the tangents that F draws to it."""
    return search.examine(Inequality(_height), [1]).status == "refuted"


def chord(player: int, relation: str) -> str:
    """How a player's cost at a midpoint compares with its ends."""
    return f"C_{player}(x) + C_{player}(y) {relation} 2 C_{player}((x + y) / 2)"


def bend(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """Each cost's second difference along the pair."""
    middle = (x + y) / 2
    costs = jax.vmap(game.costs)(jnp.stack([x, middle, y]))
    rounding = ROUNDING * (jnp.abs(costs).sum(0) + scales.costs)
    rounding += _blur(x, middle, y, scales) * jnp.abs(costs[2] - costs[0])
    per_length = 4 / jnp.sum((y - x) ** 2)
    return (costs[0] - 2 * costs[1] + costs[2]) * per_length, rounding * per_length


def slopes(game: Game, x: Array, y: Array, scales: Scales) -> Slopes:
    """The secants around two points that lie inside the set by `INSET`."""
    step = _STEP * (y - x)

    def around(point: Array) -> tuple[Array, Array]:
        moves = jnp.stack([point - step, point, point + step])
        costs = jax.vmap(game.deviation_costs, (0, None))(moves, point)
        rounding = ROUNDING * (jnp.abs(costs).max(0) + scales.costs)
        rounding += _blur(moves[0], point, moves[2], scales) * jnp.abs(costs[2] - costs[0])
        return jnp.diff(costs, axis=0) / _STEP, rounding / _STEP

    secants, rounding = jax.vmap(around)(jnp.stack([x, y]))
    moves = jax.ops.segment_max(x != y, game.owner, game.n_players, indices_are_sorted=True)
    return Slopes(secants[0].min(0), secants[1].max(0), jnp.where(moves, rounding.sum(0), 0))


def _interaction(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """Each cost's mixed difference, where two players move."""
    first = game.owner == game.owner[jnp.argmax(x != y)]
    corners = jnp.stack([x, y, jnp.where(first, x, y), jnp.where(first, y, x)])
    costs = jax.vmap(game.costs)(corners)
    rounding = ROUNDING * (jnp.abs(costs).sum(0) + scales.costs)
    squared = jnp.sum((y - x) ** 2)
    return (costs[0] + costs[1] - costs[2] - costs[3]) / squared, rounding / squared


def _height(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """How far the potential at y lies above its tangent from x."""
    at_x, at_y, at_center = jax.vmap(game.potential)(jnp.stack([x, y, scales.center]))
    field, squared = game(x), jnp.sum((y - x) ** 2)
    lengths = jnp.abs(y - x) + jnp.abs(x) / 100 + scales.spread
    sizes = (
        jnp.abs(jnp.stack([at_x, at_y, at_center])).sum()
        + (jnp.abs(field) + scales.field) @ lengths
    )
    return ((at_y - at_x - field @ (y - x)) / squared)[None], (ROUNDING * sizes / squared)[None]


def _blur(first: Array, middle: Array, last: Array, scales: Scales) -> Array:
    """By what share of the way rounding may misplace `middle`; infinite if it falls on an end."""
    moves = first != last
    place = jnp.where(moves, jnp.abs(middle) / scales.spread, 0).max()
    length = jnp.max(jnp.abs(last - first) / scales.spread)
    on_an_end = jnp.any(moves & ((middle == first) | (middle == last)))
    return jnp.where(on_an_end, jnp.inf, ROUNDING / 100 * place / length)


def _movers(search: Search, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.unique(np.asarray(search.game.owner)[x != y])
