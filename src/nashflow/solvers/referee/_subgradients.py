"""The first-order test at a kink, where F jumps and no residual vanishes.

A player is at rest if some average of its cost's gradients, taken within a hair of its strategy,
passes the ordinary test (Goldstein 1977). For a convex cost that average is a subgradient, but for
the hair, so the test is sound. Wolfe's (1976) nearest-point method looks for the average, for all
players at once. Each keeps a few atoms: gradients, and normals to its set.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._compile import compiled
from nashflow.core._game import deviation_gradient
from nashflow.solvers._constraints import own_game, rows_of
from nashflow.solvers._problem import Problem, finite, norm

from ._players import Seats
from ._rest import Rest

_ROUNDING = float(jnp.finfo(jnp.result_type(float)).eps)
_HAIR = max(1e-11, 100 * _ROUNDING)
_PROBE = max(1e-7, 1e4 * _ROUNDING)  # The move that shows which way the set blocks
_MOST_ATOMS = 66
_MOST_NUMBERS = 3e7


class _Corral(NamedTuple):
    """One player's atoms as rows. Weight 0 marks a free slot. While `dropping` it takes no more."""

    atoms: Array
    is_gradient: Array
    weights: Array
    dropping: Array


def is_affordable(game: Game) -> bool:
    """Whether the test's memory is."""
    widest = Seats.widest_of(game)
    return game.n_players * widest * min(widest + 2, _MOST_ATOMS) <= _MOST_NUMBERS


@compiled
def check_kink(problem: Problem, z: Array) -> tuple[Rest, Array]:
    """The first-order test with averaged gradients in place of F, and those averages."""
    game, rows, units = own_game(problem.game), rows_of(problem.game), problem.units
    n, seats = game.size, Seats(game)
    x = z[:n]
    prices = 0.0 if rows is None else rows.prices(x, z[n:])
    reach = seats.mean(units.length[:n]) + seats.norm(x)

    def gradient(direction: Array) -> Array:
        y = game.space.project(x + seats.resized(direction, _HAIR * reach))
        return units.gain * (deviation_gradient(game, y, x) + prices)

    mean, steepest = _least_average(game, x, gradient, reach, problem.tol / units.weight.max())
    field = jnp.concatenate([mean, problem(z)[n:]])
    # Rounding places a point on a kink to about the root of the precision, relative to the jump.
    excused = units.ceiling > problem.tol * units.gain
    excuse = jnp.where(excused, 10 * problem.tol * norm(steepest), 0.0)
    distance = norm(problem.step(z, field))
    passed = distance <= problem.tol + jnp.minimum(excuse, 10 * units.ceiling)
    residual = norm(problem.space.natural_map(z, field / units.gain))
    return Rest(passed & jnp.isfinite(z).all(), distance, residual), mean / units.gain - prices


def _least_average(
    game: Game, x: Array, gradient: Callable[[Array], Array], reach: Array, goal: Array
) -> tuple[Array, Array]:
    """Each player's average of gradients that is nearest to rest, and its longest gradient."""
    seats = Seats(game)
    slots = min(seats.widest + 2, _MOST_ATOMS)
    centre = game.space.default_point() - x
    first = gradient(jnp.where(centre < 0, -1.0, 1.0))
    scale = seats.norm(first) + goal

    def average(corrals: _Corral, with_normals: bool) -> Array:
        return seats.flat(jax.vmap(_average, (0, None))(corrals, with_normals) * scale[:, None])

    def advance(state: tuple[_Corral, Array, Array, Array]) -> tuple[_Corral, Array, Array, Array]:
        corrals, _, steepest, count = state
        mean = average(corrals, True)
        length = seats.norm(mean)
        probe = seats.resized(mean, _PROBE * reach)
        along = game.space.natural_map(x, probe)
        normal, slope = along - probe, gradient(-along)
        # The test of each atom is by how much it would shorten the average at once.
        by_normal = seats.norm(normal) / (_PROBE * reach) * length
        by_slope = jnp.nan_to_num(length**2 - seats.dot(slope, mean), nan=-jnp.inf) / scale
        is_gradient = (by_slope > by_normal) | (by_normal < 1e-6 * length)
        atom = jnp.where(
            is_gradient[:, None],
            seats.table(finite(slope)) / scale[:, None],
            seats.table(seats.resized(normal, jnp.ones_like(reach))),
        )
        wanted = (length > 1e-2 * goal) & (~is_gradient | (by_slope * scale > 1e-6 * length**2))
        wanted &= ~is_gradient | jnp.isfinite(seats.norm(slope))
        corrals, busy = jax.vmap(_improve)(corrals, atom, is_gradient, wanted)
        steepest = jnp.maximum(steepest, seats.norm(finite(slope)))
        return corrals, busy.any(), steepest, count + 1

    only_first = jnp.tile(jnp.arange(slots) == 0, (game.n_players, 1))
    atoms = only_first[:, :, None] * (seats.table(first) / scale[:, None])[:, None]
    start = _Corral(atoms, only_first, only_first * 1.0, jnp.zeros(game.n_players, bool))
    corrals, _, steepest, _ = lax.while_loop(
        lambda state: state[1] & (state[3] < 40 * slots),
        advance,
        (start, jnp.array(True), scale, jnp.array(0)),
    )
    return average(corrals, False), steepest


def _average(corral: _Corral, with_normals: bool) -> Array:
    of_gradients = corral.weights * corral.is_gradient
    return (corral.weights if with_normals else of_gradients) @ corral.atoms / of_gradients.sum()


def _improve(
    corral: _Corral, atom: Array, is_gradient: Array, wanted: Array
) -> tuple[_Corral, Array]:
    """Take `atom` in, unless still dropping others. Also says whether there is more to do."""
    atoms, gradients, weights, dropping = corral
    slot, slots = weights.argmin(), jnp.arange(len(weights))
    adds = wanted & ~dropping & (weights[slot] == 0)
    new = adds & (slots == slot)
    atoms = jnp.where(new[:, None], atom[None], atoms)
    gradients = jnp.where(new, is_gradient, gradients)
    held = (weights > 0) | new
    # The least squares of Lawson and Hanson: atoms that cancel, with gradients' weights near 1.
    system = jnp.vstack([atoms.T * held[None], (gradients & held)[None], jnp.diag(~held)])
    q, r = jnp.linalg.qr(system)
    best = jnp.where(held, jax.scipy.linalg.solve_triangular(r, q[atoms.shape[1]]), 0.0)
    room = jnp.where(held & (best <= 0), weights / (weights - best + 1e-300), jnp.inf)
    blocked = room.min() <= 1
    moved = weights + jnp.minimum(room.min(), 1) * (best - weights)
    moved = jnp.where(blocked & (slots == room.argmin()), 0.0, jnp.maximum(moved, 0.0))
    sound = jnp.isfinite(moved).all() & (moved @ gradients > 0) & (room.min() > 0)
    busy = sound & (adds | dropping)
    return _Corral(atoms, gradients, jnp.where(busy, moved, weights), busy & blocked), busy
