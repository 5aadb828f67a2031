"""The compiled half of the search: scoring pairs of points, and moving them downhill."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import Game
from nashflow.core._compile import compiled

# How far rounding may move a computed value, relative to the sizes that went into it.
ROUNDING = 1e4 * float(jnp.finfo(float).eps)
# How far the search may stray on an unbounded set, in units of `Scales.spread`.
_REACH = 1e4

# These programs run for milliseconds, so compiling them well would cost more than it saves.
quick_jit = partial(compiled, optimize=False)


class Scales(NamedTuple):
    """The set's centre, and typical sizes of each coordinate's range, of F and of each cost."""

    center: Any
    spread: Any
    field: Any
    costs: Any


class Trials(NamedTuple):
    """Pairs (x, y) that differ only where `moving`, each with weights for the terms."""

    pair: Any
    moving: Any
    weights: Any


class Scored(NamedTuple):
    """Feasible pairs, their terms with bounds on their rounding, and their weighted sums.

    A negative score is a violation that rounding cannot explain.
    """

    pair: Any
    terms: Any
    rounding: Any
    score: Any


Terms = Callable[[Game, Array, Array, Scales], tuple[Array, Array]]


def drawn_in(x: Any, y: Any, share: float) -> tuple[Any, Any]:
    """The pair with each end moved a `share` of the way to the other."""
    return x + share * (y - x), y - share * (y - x)


@partial(quick_jit, static_argnums=0)
def score(terms: Terms, game: Game, scales: Scales, trials: Trials, leeway: float) -> Scored:
    """Project each pair onto the set and score it, forgiving `leeway` of the terms' size."""

    def one(trial: Trials) -> Scored:
        return _score(terms, game, scales, trial, leeway, _feasible(game, trial, trial.pair))[1]

    return jax.vmap(one)(trials)


@partial(quick_jit, static_argnums=0)
def descend(
    terms: Terms, game: Game, scales: Scales, trials: Trials, leeway: float, noise: Array
) -> Array:
    """Lower each pair's score, by one attempted move for each row of `noise`.

    Four moves take turns, each with a step that grows on success: shift the pair against the
    gradient, stretch it against the gradient, jostle it, and keep one half of it. Gradients do not
    see a jump, but halving closes in on one.
    """

    def one(trial: Trials) -> Array:
        gradient = jax.grad(partial(_score, terms, game, scales, trial, leeway), has_aux=True)

        def attempt(state: tuple[Array, ...], turn: tuple[Array, Array]) -> tuple[Any, None]:
            (pair, value, slope, steps), (move, noise) = state, turn
            moved = _move(pair, slope, steps, noise, trial.moving, scales.spread)[move]
            new_slope, new = gradient(_feasible(game, trial, moved))
            better = new.score < value
            steps = jnp.minimum(steps * jnp.where(jnp.arange(4) == move, 0.5 + 1.5 * better, 1), 2)
            kept = (new.pair, new.score, jnp.nan_to_num(new_slope))
            return (*jax.tree.map(partial(jnp.where, better), kept, state[:3]), steps), None

        start = trial.pair, jnp.array(jnp.inf), jnp.zeros_like(trial.pair), jnp.full(4, 0.1)
        return jax.lax.scan(attempt, start, (jnp.arange(len(noise)) % 4, noise))[0][0]

    return jax.vmap(one)(trials)


def _move(
    pair: Array, slope: Array, steps: Array, noise: Array, moving: Array, spread: Array
) -> Array:
    """Where each of the four moves would take the pair."""
    x, y = pair
    length = jnp.linalg.norm((y - x) / spread)
    shift = _unit(slope.sum(0) * spread) * spread * (1 + length)
    stretch = _unit((slope[1] - slope[0]) * moving * spread) * spread * length
    jostle = noise * spread * length / jnp.sqrt(x.size)
    shifted, stretched = pair - steps[0] * shift[None], steps[1] * jnp.stack([stretch, -stretch])
    half = jnp.where(noise[0] > 0, jnp.stack([x, (x + y) / 2]), jnp.stack([(x + y) / 2, y]))
    return jnp.stack([shifted, pair + stretched / 2, jnp.stack([x, y + steps[2] * jostle]), half])


def _unit(v: Array) -> Array:
    return jnp.nan_to_num(v / jnp.linalg.norm(v))


def _feasible(game: Game, trial: Trials, pair: Array) -> Array:
    x, y = pair
    return jax.vmap(game.space.project)(jnp.stack([x, jnp.where(trial.moving, y, x)]))


def _score(
    terms: Terms, game: Game, scales: Scales, trial: Trials, leeway: float, pair: Array
) -> tuple[Array, Scored]:
    x, y = pair
    values, rounding = terms(game, x, y, scales)
    rounding = jax.lax.stop_gradient(rounding)
    total = trial.weights @ values + jnp.abs(trial.weights) @ (rounding + leeway * jnp.abs(values))
    distance = jnp.maximum(jnp.abs(x - scales.center), jnp.abs(y - scales.center))
    valid = jnp.all((trial.moving | (x == y)) & (distance <= _REACH * scales.spread))
    return total, Scored(
        pair, values, rounding, jnp.where(valid & jnp.isfinite(total), total, jnp.inf)
    )
