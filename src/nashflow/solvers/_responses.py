"""What each player could gain by deviating alone."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game

from ._problem import choose

_DESCENTS = 3
_STEPS = 60
# Each descent starts from the best of the points x + stretch * (random point - x).
_STRETCHES = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.3, -0.3, -3.0, 10.0, 100.0)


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


@jax.jit
def search(game: Game, x: Array, prices: Array, toll: Any) -> BestResponses:
    """Best responses when moving by d also costs <prices, d> + toll * |d|."""
    deviation = _Deviation(game, x, prices, toll)
    keys = jax.random.split(jax.random.key(0), _DESCENTS)
    starts = jnp.concatenate([x[None], jax.vmap(deviation.best_sample)(keys)])
    ends = jax.vmap(deviation.descend)(starts)
    winner = ends.costs.argmin(axis=0)
    y = ends.y[winner[deviation.owner], jnp.arange(x.size)]
    return BestResponses(y, jnp.maximum(deviation.costs(x) - ends.costs.min(axis=0), 0.0))


def per_player(game: Game, values: Array) -> Array:
    """Each player's sum over its coordinates."""
    if game.n_players == game.size:
        return values
    return jax.ops.segment_sum(values, game.owner, game.n_players, indices_are_sorted=True)


class _Deviation:
    def __init__(self, game: Game, x: Array, prices: Array, toll: Array) -> None:
        self.game, self.x, self.prices, self.toll = game, x, prices, toll
        self.owner = game.owner

    def costs(self, y: Array) -> Array:
        """Each player's cost of moving to its part of `y`; infinite where undefined."""
        costs = self._smooth_costs(y) + self.toll * jnp.sqrt(self._dot(y - self.x, y - self.x))
        return jnp.where(jnp.isnan(costs), jnp.inf, costs)

    def best_sample(self, key: Array) -> Array:
        space, stretches = self.game.space, jnp.array(_STRETCHES)
        samples = jax.vmap(space.sample)(jax.random.split(key, len(stretches)))
        points = jax.vmap(space.project)(
            self.x[None] + stretches[:, None] * (samples - self.x[None])
        )
        winner = lax.map(self.costs, points).argmin(axis=0)
        return points[winner[self.owner], jnp.arange(self.x.size)]

    def descend(self, y: Array) -> _Descent:
        length = 0.1 * (jnp.sqrt(self._dot(y, y)) + jnp.sqrt(self._dot(y - self.x, y - self.x)))
        unknown = jnp.full(self.game.n_players, jnp.inf, y.dtype)
        first = _Descent(y, unknown, jnp.zeros_like(y), jnp.where(length > 0, length, 0.1))
        return lax.fori_loop(0, _STEPS, lambda _, state: self._step(state), first)

    def _step(self, state: _Descent) -> _Descent:
        size = jnp.sqrt(self._dot(state.direction, state.direction))
        stride = (state.length / jnp.where(size > 0, size, 1.0))[self.owner]
        y = self.game.space.project(state.y - stride * state.direction)
        costs, slope = self.costs(y), jax.grad(lambda y: self._smooth_costs(y).sum())(y)
        slope = self.game.space.tangent(jnp.nan_to_num(slope, posinf=1e100, neginf=-1e100))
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

    def _smooth_costs(self, y: Array) -> Array:
        return self.game.deviation_costs(y, self.x) + self._dot(self.prices, y - self.x)

    def _dot(self, a: Array, b: Array) -> Array:
        return per_player(self.game, a * b)
