"""The best fixed strategy in hindsight."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from nashflow._errors import NotConverged
from nashflow.analysis._spectrum import LARGEST_SPECTRUM, basis, projector, spectrum
from nashflow.core import Game
from nashflow.core._affine import dense_jacobian
from nashflow.core._arrays import on_device
from nashflow.core._compile import compiled
from nashflow.core._path_integral import integral
from nashflow.dynamics import Run
from nashflow.solvers import solve

from ._replay import Replay, each_run

Loss = Callable[[np.ndarray], tuple[Array, Array, Array]]

_MAX_ITERATIONS = 2000
_RESOLUTION = 1e-8
_LARGEST_POLISHED = 20
_NONE_FOUND = (
    "No best fixed strategy was found: on an unbounded set the loss may fall without end. "
    "Bound the set, or pass a `comparator`."
)


class Hindsight(NamedTuple):
    """A best fixed strategy `x`. It is a global minimum if `exact`, and otherwise a local one."""

    x: Array
    exact: bool


@each_run
def best_fixed(run: Run, *, reference: Any = "previous") -> Hindsight:
    """The strategy u that minimises the sum over rounds of the path integral from o_t to u.

    That is equation 15 of Gemp and Mahadevan, and maximises the two-step regret. With
    `reference="played"` it maximises the one-step regret. It is exact where the maps are affine
    and monotone on average, as the sum is then a convex quadratic.

    Args:
        run: Played with `record="x"`.
        reference: o_t, as for `regret`.

    Raises:
        NotConverged: No minimum was found, as happens for a rotation on an unbounded set.
    """
    replay = Replay.of(run)
    return minimum(replay, replay.references(reference))


def minimum(replay: Replay, references: Array) -> Hindsight:
    """The least mean path integral from `references`."""
    plays = np.asarray(replay.plays)
    starts = [plays.mean(0), plays[-1]]
    if replay.online is None and replace(replay, view=None).affine:
        # The gradient is then affine in the plays and the references, so their means will do.
        replay, references = (
            replace(replay, plays=on_device(starts[0][None])),
            on_device(np.mean(np.asarray(references), 0)[None]),
        )
    space = replay.first.space
    if replay.affine and space.size <= LARGEST_SPECTRUM:
        curvature, slope = jax.device_get(_quadratic(replay, references))
        if spectrum(curvature, basis(projector(space))).nonnegative:
            found = solve(Game.affine(curvature, slope, space), strict=False)
            if not found.converged:
                raise NotConverged(_NONE_FOUND, Hindsight(found.x, False))
            return Hindsight(found.x, True)
    loss = partial(_loss, replay, references)
    size = float(np.abs(replay.plays).max()) or 1.0
    ends = [_descend(loss, start, size) for start in starts]
    return Hindsight(jnp.asarray(_polish(loss, *min(ends, key=lambda end: end[0]), size)), False)


@compiled
def _quadratic(replay: Replay, references: Array) -> tuple[Array, Array]:
    """S and c such that the mean path integral has the gradient S u + c."""

    def add(sums: tuple[Array, Array], k: Array) -> tuple[tuple[Array, Array], None]:
        game, reference = replay.game(k), references[k]
        matrix = dense_jacobian(game, reference)
        slope = game(reference) - (matrix @ reference + reference @ matrix) / 2
        return (sums[0] + matrix, sums[1] + slope), None

    rounds, size = references.shape
    start = jnp.zeros((size, size)), jnp.zeros(size)
    (matrix, slope), _ = jax.lax.scan(add, start, jnp.arange(rounds))
    return (matrix + matrix.T) / (2 * rounds), slope / rounds


@compiled
def _loss(replay: Replay, references: Array, u: Array) -> tuple[Array, Array, Array]:
    """The nearest feasible point to `u`, with the mean path integral and its gradient there."""
    u = replay.first.space.project(u)

    def one(game: Game, _: Array, reference: Array) -> tuple[Array, Array]:
        return jax.value_and_grad(lambda u: integral(game, reference, u, tol=_RESOLUTION).value)(u)

    values, gradients = replay.each(one, references)
    return u, values.mean(), gradients.mean(0)


def _descend(loss: Loss, start: np.ndarray, size: float) -> tuple[float, np.ndarray]:
    """Projected gradient descent with Barzilai-Borwein steps, cut back until the loss falls."""
    u, value, gradient = jax.device_get(loss(start))
    step = 0.1 * size / (np.abs(gradient).max() or 1.0)
    for _ in range(_MAX_ITERATIONS):
        moved, lower, slope = jax.device_get(loss(u - step * gradient))
        move = moved - u
        if not np.isfinite(value) or np.abs(moved).max() > 1e12 * size:
            break
        if np.abs(move).max() <= _RESOLUTION * size:
            return value, u
        if lower < value:
            bend = move @ (slope - gradient)
            u, value, gradient = moved, lower, slope
            step = min(move @ move / bend, 100 * step) if bend > 0 else 4 * step
        else:
            step /= 4
    raise NotConverged(_NONE_FOUND, Hindsight(jnp.asarray(u), False))


def _polish(loss: Loss, value: float, u: np.ndarray, size: float) -> np.ndarray:
    """Where descent stalled on a slope, at a kink or a jump of F, go on without the gradient."""
    gradient = np.asarray(loss(u)[2])
    probe = u - 1e-3 * size * gradient / (np.abs(gradient).max() or 1.0)
    nearest, _, beyond = jax.device_get(loss(probe))
    smooth = np.abs(gradient @ (nearest - u)) <= 1e-2 * np.abs((beyond - gradient) @ (nearest - u))
    if smooth or u.size > _LARGEST_POLISHED or np.abs(nearest - u).max() <= _RESOLUTION * size:
        return u
    simplex = np.vstack([u, u + 1e-2 * size * np.eye(u.size)])
    options = {"initial_simplex": simplex, "xatol": 1e-6 * size, "fatol": np.inf, "maxfev": 400}
    found = scipy.optimize.minimize(
        lambda v: float(loss(v)[1]), u, method="Nelder-Mead", options=options
    )
    return np.asarray(loss(found.x)[0]) if found.fun < value else u
