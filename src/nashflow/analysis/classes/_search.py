"""Settling one inequality over pairs of points: by spectrum, then sampling, then optimisation."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.analysis._spectrum import LARGEST_SPECTRUM, Spectrum, basis, projector, spectrum
from nashflow.core import AbstractSet, Game
from nashflow.core.forms import BlackBoxGame

from ._descent import Scales, Scored, Terms, Trials, descend, quick_jit, score
from ._verdict import Status

_SAMPLED_COORDINATES = 2**21
_MOST_PLAYERS = 256
# How many pairs are sampled, how many of them are improved, and by how many moves.
_THOROUGH, _SPARING = (2048, 32, 240), (512, 6, 120)
_JACOBIANS, _LARGEST_SAMPLED_JACOBIAN = 16, 200


class Inequality(NamedTuple):
    """weights . terms(x, y) >= 0. For a short pair it reads v' matrix(x, weights) v >= 0.

    `constant` says that the matrix is the same everywhere.
    """

    terms: Terms
    matrix: Callable[[Game, Any, Any], Any] | None = None
    constant: bool = False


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
        # Each call of a black box leaves compiled code, and a large game is dear in itself.
        dear = isinstance(game, BlackBoxGame) or game.size > LARGEST_SPECTRUM
        most, self.descending, self.moves = _SPARING if dear else _THOROUGH
        self.count = int(np.clip(_SAMPLED_COORDINATES // game.size, 64, most))
        self.center = np.asarray(_default_point(game.space))

    @cached_property
    def points(self) -> np.ndarray:
        """The set's own samples, and then as many that are pulled in or pushed out."""
        widest = 1 if self.game.space.bounded else 3
        zoom = 10 ** np.random.default_rng(self.seed).uniform(-2, widest, self.count)
        zoom[: self.count // 2] = 1
        return np.asarray(_draw(self.game.space, self.seed, zoom))

    @cached_property
    def scales(self) -> Scales:
        plain = self.points[: self.count // 2]
        fields, costs = jax.device_get(_evaluate(self.game, plain))
        if not np.isfinite(fields).all(1).any():
            raise InputError("The game's map is not finite at any point tried. Check its sets.")
        spread = np.where(np.ptp(plain, axis=0) > 0, plain.std(0), 1)
        return Scales(self.center, spread, _typical(fields), _typical(costs))

    @cached_property
    def projector(self) -> np.ndarray:
        """The matrix that projects onto the set's own directions."""
        return projector(self.game.space)

    def by_player(self) -> tuple[np.ndarray, np.ndarray]:
        """For each player, a unit vector and its coordinates; for a sample, in a huge game."""
        players = np.arange(self.game.n_players)
        if self.game.size > LARGEST_SPECTRUM:
            players = np.random.default_rng(self.seed).permutation(players)[:_MOST_PLAYERS]
        units = np.equal.outer(players, np.arange(self.game.n_players)).astype(float)
        return units, np.equal.outer(players, np.asarray(self.game.owner))

    def examine(
        self, claim: Inequality, weights: Any, moving: Any = True, *, leeway: float = 0.0
    ) -> Finding:
        """Settle `claim` for each row of `weights`, on pairs that differ only where `moving`."""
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
        tried = self._try(claim.terms, Trials(pairs, moving[row], weights[row]), leeway)
        status: Status = "refuted" if tried.score[0] < 0 else "unrefuted"
        return Finding(status, least if exact else float(tried.score[0]), tried)

    def improve(self, terms: Terms, weights: Any) -> Scored:
        """The pairs with the lowest scores that can be found, whatever their sign."""
        pairs, _ = self._pairs(1, [])
        every = np.ones((self.count, self.game.size), bool)
        trials = Trials(pairs, every, np.tile(np.asarray(weights, float), (self.count, 1)))
        return self._try(terms, trials, 0.0, enough=-np.inf)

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
            block = np.s_[:, :] if moving[row].all() else np.ix_(moving[row], moving[row])
            if np.isfinite(matrix[block]).all():
                found = spectrum(matrix[block], basis(self.projector[block]), lowest=not exact)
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

    def _try(self, terms: Terms, trials: Trials, leeway: float, enough: float = 0.0) -> Scored:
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


@quick_jit
def _default_point(space: AbstractSet) -> Array:
    return space.default_point()


@quick_jit
def _draw(space: AbstractSet, seed: int, zoom: Array) -> Array:
    center = space.default_point()

    def point(key: Array, zoom: Array) -> Array:
        return space.project(center + zoom * (space.sample(key) - center))

    return jax.vmap(point)(jax.random.split(jax.random.key(seed), len(zoom)), zoom)


@quick_jit
def _evaluate(game: Game, points: Array) -> tuple[Array, Array]:
    costs = jax.vmap(game.costs)(points) if game.has_costs else jnp.zeros((len(points), 1))
    return jax.vmap(game)(points), costs


def _typical(values: np.ndarray) -> np.ndarray:
    return np.median(np.where(np.isfinite(values), np.abs(values), 0), axis=0)
