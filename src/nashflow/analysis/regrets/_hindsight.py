"""The best fixed strategy in hindsight."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import NotConverged
from nashflow.analysis._spectrum import LARGEST_SPECTRUM, Hull, spectrum
from nashflow.core import AbstractSet, Game
from nashflow.core._affine import dense_jacobian
from nashflow.core._arrays import on_device
from nashflow.core._compile import compiled
from nashflow.core._path_integral import integral
from nashflow.core._quadrature import Tolerance
from nashflow.dynamics import Run
from nashflow.solvers import solve

from ._local import RESOLUTION, Descent, Loss, NoMinimum, largest
from ._replay import Replay, each_run

_NONE_FOUND = (
    "No best fixed strategy was found: the loss may be undefined, or fall without end on an "
    "unbounded set. Bound the set, or pass a `comparator`."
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


def minimum(replay: Replay, references: Array, block: np.ndarray | None = None) -> Hindsight:
    """The least mean path integral from `references`.

    Args:
        block: For each coordinate, a label shared by all that it interacts with.
    """
    plays = np.asarray(replay.plays)
    whole = np.zeros(plays.shape[1], int)
    replay, references = averaged(replay, references)
    found = quadratic_minimum(replay, references, whole if block is None else block)
    if found is not None:
        return found
    loss = partial(_loss, replay, references)
    return local_minimum(loss, replay.first.space, whole, plays, [plays.mean(0), plays[-1]])


def averaged(replay: Replay, references: Array) -> tuple[Replay, Array]:
    """One round that stands for all, if the gradient is affine in the plays and the references."""
    if replay.online is not None or not replace(replay, view=None).affine:
        return replay, references
    play, reference = (
        on_device(np.asarray(rows).mean(0)[None]) for rows in (replay.plays, references)
    )
    return replace(replay, plays=play), reference


def quadratic_minimum(replay: Replay, references: Array, block: np.ndarray) -> Hindsight | None:
    """The global minimum, if the mean path integral is a convex quadratic that is not too large."""
    space = replay.first.space
    if space.size > LARGEST_SPECTRUM or not replay.affine:
        return None
    curvature, slope = jax.device_get(_quadratic(replay, references))
    hull = Hull.of(space)
    if not spectrum(curvature, hull).nonnegative:
        return None
    # In its own unit of cost, no block is lost in the tolerance of another.
    units = largest(np.abs(curvature).max(1) + np.abs(slope) / hull.units, block)[block]
    units = np.where(units > 0, units, 1)
    found = solve(Game.affine(curvature / units[:, None], slope / units, space), strict=False)
    if not found.converged:
        raise NotConverged(_NONE_FOUND, Hindsight(found.x, False))
    return Hindsight(found.x, True)


def local_minimum(
    loss: Loss,
    space: AbstractSet,
    block: np.ndarray,
    plays: np.ndarray,
    starts: Iterable[np.ndarray],
) -> Hindsight:
    """The lowest point of each block that `Descent` reaches from any of `starts`."""
    try:
        return Hindsight(on_device(Descent(loss, space, block, plays).best(starts).u), False)
    except NoMinimum as failure:
        raise NotConverged(_NONE_FOUND, Hindsight(on_device(failure.args[0]), False)) from None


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

    def one(game: Game, _: Array, reference: Array, negligible: Array) -> tuple[Array, Array]:
        tol = Tolerance(RESOLUTION, negligible)
        return jax.value_and_grad(lambda u: integral(game, reference, u, tol=tol).value)(u)

    values, gradients = replay.each(one, references, replay.negligible())
    return u, values.mean(keepdims=True), gradients.mean(0)
