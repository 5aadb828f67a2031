"""Stokes' bounds on the circulation around a triangle, by which the two regrets differ."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.analysis._spectrum import spectral_norm
from nashflow.core import Game, path_integral
from nashflow.core._affine import dense_jacobian
from nashflow.core._arrays import on_device
from nashflow.core._compile import compiled
from nashflow.core._explicit import Dense
from nashflow.dynamics import Run

from ._hindsight import minimum
from ._replay import Replay, each_run

# Where the largest derivatives are looked for: the corners, the sides' middles and the centre.
_PROBES = np.vstack([np.eye(3), (1 - np.eye(3)) / 2, np.full(3, 1 / 3)])
_ROUNDS_AT_ONCE = 256  # Few enough to stay in the cache


class CurlBounds(NamedTuple):
    """Two bounds on the size of a circulation, for a continuously differentiable F.

    A bound is infinite if a derivative that it needs is undefined at one of the points tried.

    Attributes:
        tight: Area times the largest |J - J'|, with J the Jacobian of F.
        stokes: The paper's equation 12, area times sqrt(8 (beta^2 + L gamma)), where L, beta and
            gamma bound F, J and the matrix of second derivatives.
        exact: Whether F is affine. If not, the largest values are taken over seven points of each
            triangle, so the bounds are estimates.
    """

    tight: np.ndarray
    stokes: np.ndarray
    exact: bool


def circulation(game: Game, a: Any, b: Any, c: Any) -> tuple[Array, CurlBounds]:
    """The sum of the path integrals from `a` to `b` to `c` to `a`, and bounds on its size."""
    a, b, c = (np.asarray(game.point(x, name)) for x, name in zip((a, b, c), "abc", strict=True))
    around = on_device(
        sum(np.asarray(path_integral(game, *ends)) for ends in pairwise([a, b, c, a]))
    )
    tight, stokes, exact = _by_round(Replay(game, None, on_device(b[None])), a[None], c[None])
    return around, CurlBounds(tight[0], stokes[0], exact)


@each_run
def curl_bounds(run: Run, comparator: Any = None, *, reference: Any = "previous") -> CurlBounds:
    """Running sums that bound |two_step - one_step| of `regret` with the same arguments."""
    replay = Replay.of(run)
    references = replay.references(reference)
    comparator = minimum(replay, references).x if comparator is None else comparator
    tight, stokes, exact = _by_round(replay, references, replay.points(comparator, "comparator"))
    return CurlBounds(tight.cumsum(), stokes.cumsum(), exact)


def _by_round(replay: Replay, references: Array, comparators: Array) -> CurlBounds:
    corners = np.broadcast_arrays(*map(np.asarray, (references, replay.plays, comparators)))
    affine, every = replay.affine, np.arange(len(replay.plays))
    rounds, places = replay.distinct() if affine else (every, every)
    triangles = np.stack([corner[rounds] for corner in corners], 1)
    curls = _largest_curls(replay, rounds, triangles)[places]
    pieces = [np.s_[first : first + _ROUNDS_AT_ONCE] for first in every[::_ROUNDS_AT_ONCE]]
    area = np.concatenate([_area(*(corner[piece] for corner in corners)) for piece in pieces])
    tight, stokes = area * np.where(area > 0, np.where(np.isnan(curls), np.inf, curls).T, 0)
    return CurlBounds(tight, stokes, affine)


def _area(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Half of base times height, which unlike the Gram determinant keeps thin triangles exact."""
    base, side = b - a, c - a
    square = np.vecdot(base, base)
    side -= base * (np.vecdot(base, side) / np.where(square > 0, square, 1))[:, None]
    return np.sqrt(square) * np.sqrt(np.vecdot(side, side)) / 2


def _largest_curls(replay: Replay, rounds: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """For each of `rounds`, both bounds over its triangle's area."""
    # For one large matrix, NumPy's symmetric problem saves a second over JAX's SVD.
    if replay.online is None and isinstance(form := replay.first.explicit_form, Dense):
        matrix = form.matrix
        return np.array([[spectral_norm(matrix - matrix.T), np.sqrt(8) * spectral_norm(matrix)]])
    return np.asarray(_curls(replay, rounds, triangles, replay.affine))


@partial(compiled, static_argnums=3)
def _curls(replay: Replay, rounds: Array, triangles: Array, affine: bool) -> Array:
    def one(row: tuple[Array, Array]) -> Array:
        game, points = replay.game(row[0]), (_PROBES[:1] if affine else _PROBES) @ row[1]
        jacobians = jax.vmap(partial(dense_jacobian, game))(points)
        largest = jnp.linalg.norm(jax.vmap(game)(points), axis=1).max()
        bend = 0.0 if affine else _norm(jax.vmap(partial(_bends, game))(points, jacobians))
        stokes = jnp.sqrt(8 * (_norm(jacobians) ** 2 + largest * bend))
        return jnp.stack([_norm(jacobians - jacobians.mT), stokes])

    return jax.lax.map(one, (rounds, triangles))


def _norm(matrices: Array) -> Array:
    return jnp.linalg.matrix_norm(matrices, ord=2).max()


def _bends(game: Game, x: Array, jacobian: Array) -> Array:
    """d^2 F_i / d x_j^2, by differences of J towards the set's centre, as black boxes need."""
    steps = 1e-5 * (1 + jnp.abs(x)) * jnp.where(x > game.space.default_point(), -1, 1)
    moved = jax.vmap(lambda step: jax.jvp(game, (x + step,), (step,))[1], out_axes=1)
    return (moved(jnp.diag(steps)) / steps[None] - jacobian) / steps[None]
