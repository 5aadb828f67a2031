"""What each player could gain by deviating alone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._compile import compiled

from ._problem import choose, scattered

_DESCENTS = 3
_STEPS = 60
_SAMPLES = 16  # Each descent starts from the best of this many points
_REACHES = (2.0, 2.0, 10.0, 100.0)


class BestResponses(NamedTuple):
    """`x` joins each player's best deviation found, and `gains` is what each would save."""

    x: Array
    gains: Array


def best_responses(game: Game, x: Any) -> BestResponses:
    """Search each player's set for a better strategy, while the others stay at `x`.

    The search descends from `x` and from points spread over the set. Every gain reported is
    attained, so it is a lower bound on the true one; it is tight for smooth convex costs of
    moderate conditioning.
    """
    x = game.point(x)
    return search(game, x, jnp.zeros_like(x), 0.0)


class _Descent(NamedTuple):
    """All players descend at once, each with its own cost and step length."""

    y: Array
    costs: Array
    direction: Array
    length: Array


@compiled
def search(game: Game, x: Array, prices: Array, toll: Any) -> BestResponses:
    """Best responses when moving by d also costs <prices, d> + toll * |d|."""
    deviation = _Deviation(game, x, prices, toll)
    samples = jax.vmap(deviation.best_sample)(_SAMPLES * jnp.arange(_DESCENTS))
    ends = jax.vmap(deviation.descend)(jnp.concatenate([x[None], samples]))
    winner = ends.costs.argmin(axis=0)
    y = ends.y[winner[deviation.owner], jnp.arange(x.size)]
    return BestResponses(y, jnp.maximum(game.deviation_costs(x, x) - ends.costs.min(axis=0), 0.0))


def per_player(game: Game, values: Array) -> Array:
    """Each player's sum over its coordinates."""
    if game.n_players == game.size:
        return values
    return jax.ops.segment_sum(values, game.owner, game.n_players, indices_are_sorted=True)


class _Deviation:
    def __init__(self, game: Game, x: Array, prices: Array, toll: Array) -> None:
        self.game, self.x, self.prices, self.toll = game, x, prices, toll
        self.owner, self.unknown = game.owner, jnp.full(game.n_players, jnp.inf, x.dtype)

    def best_sample(self, first: Array) -> Array:
        """Each player's best among a few points of its set, near and far."""

        def keep(k: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            reach = (1 + jnp.abs(self.x)) * jnp.array(_REACHES)[k % len(_REACHES)]
            y = scattered(self.game.space, first + k, reach)
            costs = self._charged(self._smooth_costs(y), y)
            better = costs < best[1]
            return jnp.where(better[self.owner], y, best[0]), jnp.where(better, costs, best[1])

        return lax.fori_loop(0, _SAMPLES, keep, (self.x, self.unknown))[0]

    def descend(self, y: Array) -> _Descent:
        length = 0.1 * (jnp.sqrt(self._dot(y, y)) + jnp.sqrt(self._dot(y - self.x, y - self.x)))
        first = _Descent(y, self.unknown, jnp.zeros_like(y), jnp.where(length > 0, length, 0.1))
        return lax.fori_loop(0, _STEPS, lambda _, state: self._step(state), first)

    def _step(self, state: _Descent) -> _Descent:
        size = jnp.sqrt(self._dot(state.direction, state.direction))
        stride = (state.length / jnp.where(size > 0, size, 1.0))[self.owner]
        y = self.game.space.project(state.y - stride * state.direction)
        costs, pull_back = jax.vjp(self._smooth_costs, y)
        costs, slope = self._charged(costs, y), pull_back(jnp.ones_like(costs))[0]
        slope = self.game.space.tangent(jnp.nan_to_num(slope, posinf=1e15, neginf=-1e15))
        better = costs < state.costs
        blend = self._blend(state.direction, slope)
        y, direction = choose(better[self.owner], (y, slope), (state.y, blend))
        length = state.length * jnp.where(better, 1.5, 0.35)
        return _Descent(y, jnp.minimum(costs, state.costs), direction, length)

    def _blend(self, old: Array, new: Array) -> Array:
        """The shortest mix of two slopes, which runs along a ridge that both would cross."""
        gap = self._dot(old - new, old - new)
        share = jnp.clip(self._dot(old, old - new) / jnp.where(gap > 0, gap, 1.0), 0, 1)
        mixed = old + share[self.owner] * (new - old)
        cancelled = self._dot(mixed, mixed) <= 1e-20 * self._dot(old, old)
        return jnp.where(cancelled[self.owner], old, mixed)

    def _charged(self, costs: Array, y: Array) -> Array:
        """`costs` with the toll for moving to `y`; infinite where they are undefined."""
        costs += self.toll * jnp.sqrt(self._dot(y - self.x, y - self.x))
        return jnp.where(jnp.isnan(costs), jnp.inf, costs)

    def _smooth_costs(self, y: Array) -> Array:
        return self.game.deviation_costs(y, self.x) + self._dot(self.prices, y - self.x)

    def _dot(self, a: Array, b: Array) -> Array:
        return per_player(self.game, a * b)
