"""Monotonicity of a game's map, and the properties that it implies."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.analysis._spectrum import restricted, spectral_norm
from nashflow.core import Game
from nashflow.core._affine import dense_jacobian, is_affine

from ._descent import ROUNDING, Scales, drawn_in, quick_jit
from ._search import Inequality, Search
from ._values import INSET, slopes
from ._verdict import NO_COUNTEREXAMPLE, Verdict
from ._weights import positive_weights

_SPECTRUM = "the affine map's spectrum on the set's own directions"
_BY_SECANTS = ", with slopes from the values of the costs"


def monotone(search: Search) -> Verdict:
    ones, claim = np.ones(search.game.n_players), _claim(search)
    if search.game.known_monotone and not claim.constant and not search.by_values:
        return Verdict("proved", "the game is monotone by construction")
    finding = search.examine(claim, ones)
    if finding.status == "unrefuted" and search.game.n_players > 1 and not search.by_values:
        alone = search.examine(claim, ones, search.by_player()[1])
        finding = alone if alone.status == "refuted" else finding
    if finding.status == "refuted":
        reason = "<F(x) - F(y), x - y> < 0" + _BY_SECANTS * search.by_values
        return Verdict("refuted", reason, finding.witness, finding.least)
    if finding.status == "proved":
        lipschitz = spectral_norm(restricted(matrix_of(search), search.hull.basis()))
        return Verdict("proved", _SPECTRUM, modulus=finding.least, lipschitz=lipschitz)
    lipschitz = float(
        search.improve(_inner_stretch if search.by_values else _stretch, [-1]).terms[0, 0]
    )
    modulus = max(float(finding.tried.terms[0].sum()), 0.0)
    return Verdict("unrefuted", NO_COUNTEREXAMPLE, modulus=modulus, lipschitz=lipschitz)


def convex(search: Search, monotone: Verdict) -> Verdict:
    if monotone.status != "refuted":
        return _implied(monotone)
    ones = np.ones(search.game.n_players)
    finding = search.examine(_claim(search), ones, search.by_player()[1])
    if finding.status == "refuted":
        reason = "<F(x) - F(y), x - y> < 0, where one player alone moves"
        return Verdict("refuted", reason, finding.witness)
    return Verdict(finding.status, _SPECTRUM if finding.status == "proved" else NO_COUNTEREXAMPLE)


def weighted(search: Search, monotone: Verdict, convex: Verdict) -> Verdict:
    players = search.game.n_players
    if monotone.status != "refuted":
        return replace(_implied(monotone), weights=np.full(players, 1 / players))
    refutation = "over the witness pairs, <F_i(x) - F_i(y), x_i - y_i> averages <= 0, some < 0"
    if convex.witness is not None:
        pair = {name: convex.witness[name][None] for name in "xy"}
        reason = convex.reason if "player" in convex.witness else refutation
        return Verdict("refuted", reason, {**convex.witness, **pair, "share": np.ones(1)})
    refutation += _BY_SECANTS * search.by_values
    return positive_weights(search, _claim(search), _SPECTRUM, refutation)


def pseudo(search: Search, monotone: Verdict) -> Verdict:
    if monotone.status != "refuted":
        return _implied(monotone)
    claim = Inequality(_secant_reversal, inset=INSET) if search.by_values else Inequality(_reversal)
    finding = search.examine(claim, [1])
    if finding.status == "refuted":
        return Verdict("refuted", "<F(x), y - x> >= 0 > <F(y), y - x>", finding.witness)
    return Verdict("unrefuted", NO_COUNTEREXAMPLE)


def matrix_of(search: Search) -> np.ndarray:
    """An affine map's matrix."""
    return np.asarray(jacobian(search.game, search.center, np.ones(search.game.n_players)))


@quick_jit
def jacobian(game: Game, x: Array, weights: Array) -> Array:
    """The Jacobian of F, with each player's rows scaled by its weight."""
    return weights[game.owner, None] * dense_jacobian(game, x)


def _implied(monotone: Verdict) -> Verdict:
    return Verdict(monotone.status, "follows from monotonicity")


def _claim(search: Search) -> Inequality:
    if search.by_values:
        return Inequality(_secant_alignment, jacobian, inset=INSET)
    return Inequality(_alignment, jacobian, is_affine(search.game))


def _fields(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array, Array]:
    """F at both points, and a bound on the rounding of each coordinate."""
    at_x, at_y = jax.vmap(game)(jnp.stack([x, y]))
    return at_x, at_y, ROUNDING * (jnp.abs(at_x) + jnp.abs(at_y) + scales.field)


def _alignment(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """Each player's part of <F(y) - F(x), y - x> / |y - x|^2."""
    at_x, at_y, rounding = _fields(game, x, y, scales)
    move = (y - x) / jnp.sum((y - x) ** 2)
    # Projection leaves a point off its set by rounding, across which F may be steep.
    off_set = ROUNDING / 100 * jnp.abs(at_y - at_x) * jnp.abs(x) * (x != y) / jnp.sum((y - x) ** 2)
    parts = jnp.stack([(at_y - at_x) * move, rounding * jnp.abs(move) + off_set], axis=1)
    sums = jax.ops.segment_sum(parts, game.owner, game.n_players, indices_are_sorted=True)
    return sums[:, 0], sums[:, 1]


def _secant_alignment(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """An upper bound on `_alignment` from the values of the costs, if they are convex."""
    x, y = drawn_in(x, y, INSET)
    found, squared = slopes(game, x, y, scales), jnp.sum((y - x) ** 2)
    return (found.at_y - found.at_x) / squared, found.rounding / squared


def _stretch(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """|F(y) - F(x)| / |y - x|."""
    at_x, at_y, rounding = _fields(game, x, y, scales)
    parts = jnp.stack([game.space.tangent(at_y - at_x), rounding])
    sizes = jnp.linalg.norm(parts, axis=1) / jnp.linalg.norm(y - x)
    return sizes[:1], sizes[1:]


def _inner_stretch(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """`_stretch` off the boundary and off zero, where F is apt to be wrong."""
    return _stretch(game, *drawn_in(x, y, INSET), scales)


def _reversal(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """Negative just where F points along y - x at x, and against it at y."""
    at_x, at_y, rounding = _fields(game, x, y, scales)
    size = (jnp.linalg.norm(at_x) + jnp.linalg.norm(at_y)) * jnp.linalg.norm(y - x)
    value = jnp.maximum(-at_x @ (y - x), at_y @ (y - x))
    doubt = rounding @ (jnp.abs(y - x) + jnp.abs(x) / 100)
    return (value / size)[None], (doubt / size)[None]


def _secant_reversal(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """Negative just where the secants of the costs show the same reversal as F."""
    x, y = drawn_in(x, y, INSET)
    value, doubt = _reversal(game, x, y, scales)
    found = slopes(game, x, y, scales)
    size = jnp.abs(found.at_x).sum() + jnp.abs(found.at_y).sum()
    by_secants = jnp.maximum(-found.at_x.sum(), found.at_y.sum()) + found.rounding.sum()
    return jnp.maximum(value, by_secants / size), doubt
