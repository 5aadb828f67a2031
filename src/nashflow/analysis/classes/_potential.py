"""Whether a game's map is a gradient, that is, has no circulation."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.analysis._spectrum import LARGEST_SPECTRUM
from nashflow.core import Game
from nashflow.core._affine import is_affine
from nashflow.core._path_integral import integral

from ._descent import ROUNDING, Scales, quick_jit
from ._monotone import matrix_of
from ._search import Search
from ._values import no_potential
from ._verdict import NO_COUNTEREXAMPLE, Verdict

_TRIANGLES = 20


def potential(search: Search) -> Verdict:
    game = search.game
    if game.n_players > 1 and search.by_values and (refuted := no_potential(search)):
        return refuted
    if game.has_potential or (game.has_costs and game.n_players == 1):
        return Verdict("proved", "the game is defined as a gradient")
    if search.by_values:
        return Verdict("unrefuted", NO_COUNTEREXAMPLE)
    if game.size <= LARGEST_SPECTRUM and is_affine(game) and _is_symmetric(search):
        return Verdict("proved", "the affine map is symmetric on the set's own directions")
    wide = search.points[: 3 * _TRIANGLES].reshape(_TRIANGLES, 3, -1)
    refuted = _refutation(search, wide) or _refutation(search, _most_curled(search))
    return refuted or Verdict("unrefuted", NO_COUNTEREXAMPLE)


def _is_symmetric(search: Search) -> bool:
    matrix, projector = matrix_of(search), search.hull.projector
    curl = projector @ (matrix - matrix.T) @ projector
    sizes = np.abs(projector) @ (np.abs(matrix) + np.abs(matrix.T)) @ np.abs(projector)
    return bool((np.abs(curl) <= ROUNDING / 100 * sizes).all())


def _most_curled(search: Search) -> np.ndarray:
    """Small triangles, placed and turned so that the Jacobian is as asymmetric as can be found."""
    pairs = search.improve(_asymmetry, [-1]).pair[:_TRIANGLES]
    lengths = np.resize([1e-1, 1e-2, 1e-3, 1e-4], _TRIANGLES) * search.scales.spread.min()
    return np.asarray(_triangles(search.game, pairs, lengths))


def _refutation(search: Search, triangles: np.ndarray) -> Verdict | None:
    circulation, doubt = jax.device_get(_circulate(search.game, search.scales, triangles))
    clear = np.where(np.abs(circulation) > doubt, np.abs(circulation), 0)
    if not clear.any():
        return None
    corners = dict(zip("xyz", triangles[clear.argmax()], strict=True))
    return Verdict("refuted", "the path integrals from x to y to z to x do not sum to 0", corners)


@quick_jit
def _circulate(game: Game, scales: Scales, triangles: Array) -> tuple[Array, Array]:
    starts, ends = (jnp.roll(triangles, -k, axis=1).reshape(-1, game.size) for k in (0, 1))
    sides = jax.lax.map(lambda side: integral(game, *side), (starts, ends))
    rounding = ROUNDING * (
        sides.magnitude + (jnp.abs(ends - starts) + jnp.abs(ends)) @ scales.field
    )
    doubt = 10 * sides.error + rounding
    return sides.value.reshape(-1, 3).sum(1), doubt.reshape(-1, 3).sum(1)


@quick_jit
def _triangles(game: Game, pairs: Array, lengths: Array) -> Array:
    def triangle(pair: Array, length: Array) -> Array:
        x, y = pair
        sides = jnp.stack([0 * x, y - x, _curl(game, x, y)])
        units = jnp.nan_to_num(sides / jnp.linalg.norm(sides, axis=1, keepdims=True))
        return jax.vmap(game.space.project)(x[None] + length * units)

    return jax.vmap(triangle)(pairs, lengths)


def _curl(game: Game, x: Array, y: Array) -> Array:
    """(J - J') times the direction from x to y."""
    direction = game.space.tangent(y - x) / jnp.linalg.norm(y - x)
    _, forward = jax.linearize(game, x)
    return game.space.tangent(forward(direction) - jax.linear_transpose(forward, x)(direction)[0])


def _asymmetry(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    return jnp.linalg.norm(_curl(game, x, y), keepdims=True), jnp.zeros(1)
