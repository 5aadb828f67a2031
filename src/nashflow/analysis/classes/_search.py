"""Settling one inequality over pairs of points: by spectrum, then sampling, then optimisation."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.analysis._spectrum import LARGEST_SPECTRUM, Hull, Spectrum, spectrum
from nashflow.analysis._traces import own_kinks
from nashflow.core import AbstractSet, Game
from nashflow.core._compile import users_objects
from nashflow.core._game import deviation_gradient
from nashflow.core._kinks import kinks
from nashflow.core.forms import BlackBoxGame

from ._descent import ROUNDING, Scales, Scored, Terms, Trials, descend, drawn_in, quick_jit, score
from ._verdict import Status

_SAMPLED_COORDINATES = 2**21
_KINKED_COORDINATES = 2**16
_LARGEST_KINKED = 100
_MOST_PLAYERS = 256
# How many pairs are sampled, how many of them are improved, and by how many moves.
_THOROUGH, _SPARING = (2048, 32, 240), (512, 6, 120)
_JACOBIANS, _LARGEST_SAMPLED_JACOBIAN = 16, 200
_COMPARED_GRADIENTS = 4


class Inequality(NamedTuple):
    """weights . terms(x, y) >= 0. For a short pair it reads v' matrix(x, weights) v >= 0.

    `constant` says that the matrix is the same everywhere. If the terms speak of a pair that is
    `drawn_in`, `inset` says by how much.
    """

    terms: Terms
    matrix: Callable[[Game, Any, Any], Any] | None = None
    constant: bool = False
    inset: float = 0.0


class Finding(NamedTuple):
    """An inequality's status, its least value, and the pairs that were tried, worst first."""

    status: Status
    least: float
    tried: Any = None

    @property
    def witness(self) -> dict[str, Any]:
        return dict(zip("xy", self.tried.pair[0], strict=True))


class Search:
    """A game with points drawn from its set, at many scales and on its boundary."""

    def __init__(self, game: Game, seed: int) -> None:
        self.game, self.seed = game, seed
        most, self.descending, self.moves = _effort(game)
        self.count = int(np.clip(_SAMPLED_COORDINATES // game.size, 64, most))
        self.center = np.asarray(_default_point(game.space))

    @cached_property
    def by_values(self) -> bool:
        """Whether F may not be the gradient of the costs, so that only their values count."""
        game = self.game
        if own_kinks(game):
            return True
        if not game.has_costs or game.smooth_convex or not _is_users(game):
            return False
        return bool(kinks(game, self.center)) or not self._is_gradient()

    @cached_property
    def points(self) -> np.ndarray:
        """The set's own samples, and then as many that are pulled in or pushed out.

        Where costs have kinks, some coordinates are set to zero, where fixed costs begin.
        """
        random, widest = np.random.default_rng(self.seed), 1 if self.game.space.bounded else 3
        zoom = 10 ** random.uniform(-2, widest, self.count)
        zoom[: self.count // 2] = 1
        zeros = np.zeros((self.count, self.game.size), bool)
        if own_kinks(self.game):
            last = zeros[-self.count // 8 :]
            last[:] = random.random(last.shape) < 0.5
        return np.asarray(_draw(self.game.space, self.seed, zoom, zeros))

    @cached_property
    def scales(self) -> Scales:
        plain = self.points[: self.count // 2]
        values = jax.device_get(_evaluate(self.game, plain))
        if not np.isfinite(values[0]).all(1).any():
            raise InputError("The game's map is not finite at any point tried. Check its sets.")
        signs = np.random.default_rng(self.seed).choice([-1, 1], plain.shape)
        disturbed = jax.device_get(_evaluate(self.game, plain * (1 + ROUNDING * signs)))
        spread = np.where(np.ptp(plain, axis=0) > 0, plain.std(0), 1)
        return Scales(self.center, spread, *map(_size, values, disturbed, strict=True))

    @cached_property
    def hull(self) -> Hull:
        return Hull.of(self.game.space)

    def by_player(self) -> tuple[np.ndarray, np.ndarray]:
        """For each player, a unit vector and its coordinates; for a sample, in a huge game."""
        players = np.arange(self.game.n_players)
        if self.game.size > LARGEST_SPECTRUM:
            players = np.random.default_rng(self.seed).permutation(players)[:_MOST_PLAYERS]
        units = np.equal.outer(players, np.arange(self.game.n_players)).astype(float)
        return units, np.equal.outer(players, np.asarray(self.game.owner))

    def examine(
        self,
        claim: Inequality,
        weights: Any,
        moving: Any = True,
        *,
        leeway: float = 0.0,
        thorough: bool = True,
    ) -> Finding:
        """Settle `claim` for each row of `weights`, on pairs that differ only where `moving`.

        Unless `thorough`, pairs are only sampled.
        """
        weights, moving = np.atleast_2d(weights), np.atleast_2d(moving)
        rows = max(len(weights), len(moving))
        weights = np.broadcast_to(weights, (rows, weights.shape[1])).astype(float)
        moving = np.broadcast_to(moving, (rows, self.game.size))
        exact = claim.constant and self.game.size <= LARGEST_SPECTRUM
        exact &= np.sum(moving.sum(1) ** 3.0) <= LARGEST_SPECTRUM**3
        spectra = self._spectra(claim, weights, moving, exact)
        least = min((found.least for _, _, found in spectra), default=0.0)
        if exact and len(spectra) == rows and all(found.nonnegative for _, _, found in spectra):
            return Finding("proved", least)
        pairs, row = self._pairs(rows, spectra)
        trials = Trials(pairs, moving[row], weights[row])
        tried = self._try(claim.terms, trials, leeway, enough=0.0 if thorough else np.inf)
        ends = drawn_in(tried.pair[:, 0], tried.pair[:, 1], claim.inset)
        tried = tried._replace(pair=np.stack(ends, 1))
        status: Status = "refuted" if tried.score[0] < 0 else "unrefuted"
        return Finding(status, least if exact else float(tried.score[0]), tried)

    def improve(self, terms: Terms, weights: Any) -> Scored:
        """The pairs with the lowest scores that can be found, whatever their sign."""
        pairs, _ = self._pairs(1, [])
        every = np.ones((self.count, self.game.size), bool)
        trials = Trials(pairs, every, np.tile(np.asarray(weights, float), (self.count, 1)))
        return self._try(terms, trials, 0.0, enough=-np.inf)

    def _is_gradient(self) -> bool:
        """Whether a smooth F agrees with smooth costs at a few random points, and so all over."""
        points = self.points[:_COMPARED_GRADIENTS]
        field, gradient = jax.device_get(_field_and_gradient(self.game, points))
        return np.allclose(field, gradient, rtol=0, atol=100 * ROUNDING * self.scales.field)

    def _spectra(
        self, claim: Inequality, weights: np.ndarray, moving: np.ndarray, exact: bool
    ) -> list[tuple[int, np.ndarray, Spectrum]]:
        """Row, point and spectrum: of every row at the centre if exact, else of a few anywhere."""
        if claim.matrix is None or (not exact and self.game.size > _LARGEST_SAMPLED_JACOBIAN):
            return []
        spectra = []
        for k in range(len(weights) if exact else _JACOBIANS):
            row, x = k % len(weights), self.center if exact else self.points[k]
            if not exact or k == 0 or (weights[row] != weights[row - 1]).any():
                matrix = np.asarray(claim.matrix(self.game, x, weights[row]))
            block = matrix[np.ix_(moving[row], moving[row])]
            if np.isfinite(block).all():
                found = spectrum(block, self.hull.part(moving[row]), lowest=not exact)
                directions = np.zeros((len(found.directions), x.size))
                directions[:, moving[row]] = found.directions
                spectra.append((row, x, found._replace(directions=directions)))
        return spectra

    def _pairs(self, rows: int, spectra: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Long and short pairs, and some along the spectra's lowest directions, with their rows."""
        random = np.random.default_rng(self.seed + 1)
        length = 10 ** np.minimum(random.uniform(-3, 3, (self.count, 1)), 0)
        other = self.points + length * (random.permutation(self.points) - self.points)
        pairs, row = np.stack([self.points, other], 1), random.integers(rows, size=self.count)
        seeds = [
            (k, x, x + reach * direction / np.linalg.norm(direction / self.scales.spread))
            for k, x, found in sorted(spectra, key=lambda entry: entry[2].least)
            for direction in found.directions
            for reach in (1, 1e-3)
        ]
        for slot, (k, x, y) in zip(range(0, self.count, 4), seeds, strict=False):
            row[slot], pairs[slot] = k, (x, y)
        return pairs, row

    def _try(self, terms: Terms, trials: Trials, leeway: float, enough: float) -> Scored:
        """Score the trials, and unless one is below `enough`, improve the best and a few others."""
        given = (terms, self.game, self.scales)
        tried = jax.device_get(score(*given, trials, leeway))
        if not tried.score.min() < enough:
            random, half = np.random.default_rng(self.seed + 2), self.descending // 2
            ranked = np.argsort(tried.score)
            chosen = np.concatenate([ranked[:half], random.choice(ranked[half:], half, False)])
            starts = Trials(tried.pair[chosen], trials.moving[chosen], trials.weights[chosen])
            noise = random.normal(size=(self.moves, self.game.size))
            trials.pair[chosen] = descend(*given, starts, leeway, noise)
            tried = jax.device_get(score(*given, trials, leeway))
        order = np.argsort(tried.score)
        return Scored(*(part[order] for part in tried))


def _effort(game: Game) -> tuple[int, int, int]:
    # Each call of a black box leaves compiled code, and a large game is dear in itself.
    if isinstance(game, BlackBoxGame) or game.size > LARGEST_SPECTRUM:
        return _SPARING
    if not own_kinks(game):
        return _THOROUGH
    if game.size > _LARGEST_KINKED:  # Secants take three times the evaluations
        return _SPARING
    # Few pairs cross a kink at a telling angle, and no slope leads there.
    return max(_THOROUGH[0], _KINKED_COORDINATES // game.size), *_THOROUGH[1:]


@quick_jit
def _default_point(space: AbstractSet) -> Array:
    return space.default_point()


@quick_jit
def _draw(space: AbstractSet, seed: int, zoom: Array, zeros: Array) -> Array:
    center = space.default_point()

    def point(key: Array, zoom: Array, zeros: Array) -> Array:
        return space.project(jnp.where(zeros, 0, center + zoom * (space.sample(key) - center)))

    return jax.vmap(point)(jax.random.split(jax.random.key(seed), len(zoom)), zoom, zeros)


@quick_jit
def _evaluate(game: Game, points: Array) -> tuple[Array, Array]:
    costs = jax.vmap(game.costs)(points) if game.has_costs else jnp.zeros((len(points), 1))
    return jax.vmap(game)(points), costs


@quick_jit
def _field_and_gradient(game: Game, points: Array) -> tuple[Array, Array]:
    gradient = partial(deviation_gradient, game)
    return jax.lax.map(lambda x: (game(x), gradient(x, x)), points)


def _is_users(game: Game) -> bool:
    return any(one is game for one in users_objects(game))


def _size(values: np.ndarray, disturbed: np.ndarray) -> np.ndarray:
    """The size that sets rounding errors. Far from the origin, the point's own rounding counts."""
    with np.errstate(invalid="ignore"):
        return _typical(values) + _typical(disturbed - values) / (100 * ROUNDING)


def _typical(values: np.ndarray) -> np.ndarray:
    return np.median(np.where(np.isfinite(values), np.abs(values), 0), axis=0)
