"""Smoothness (Roughgarden): D(x, y) = sum_i C_i(y_i, x_-i) <= lambda C(y) + mu C(x)."""

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax import Array

from nashflow.analysis._spectrum import LARGEST_SPECTRUM, Hull, spectrum
from nashflow.core import Game

from ._descent import ROUNDING, Scales, Scored, quick_jit
from ._search import Inequality, Search
from ._social import has_quadratic_costs
from ._verdict import NO_COUNTEREXAMPLE, Verdict
from ._weights import LEEWAY, ROUNDS, linear_program, tidy, with_cuts, witness

_FIRST_CUTS = 64


def smooth(search: Search) -> Verdict:
    tried = search.improve(_shares, [1, 0, 0, 0])
    positive = bool(tried.score[0] >= 0)
    finite = np.flatnonzero(np.isfinite(tried.score))
    cuts = Scored(*(part[finite[:: max(1, len(finite) // _FIRST_CUTS)]] for part in tried))
    for _ in range(ROUNDS):
        rows = cuts.terms[:, :3]
        constants = _least_anarchy(rows) if positive else None
        constants = _plainest(rows) if constants is None else constants
        if constants is None:
            return _refutation(cuts)
        finding = search.examine(Inequality(_shares), [*constants, -1, 0], leeway=LEEWAY)
        if finding.status != "refuted":
            return _verdict(search, constants, positive)
        cuts = with_cuts(cuts, finding.tried)
    return _UNSETTLED


_UNSETTLED = Verdict("unrefuted", "the search found no constants, and nothing that rules all out")


def _verdict(search: Search, constants: np.ndarray, positive: bool) -> Verdict:
    on_deviation, on_outcome = map(float, constants)
    anarchy = on_deviation / (1 - on_outcome) if positive and on_outcome < 1 else None
    proved = _holds_everywhere(search, constants)
    return Verdict(
        "proved" if proved else "unrefuted",
        "the spectrum of the quadratic costs" if proved else NO_COUNTEREXAMPLE,
        smoothness=(on_deviation, on_outcome),
        price_of_anarchy=anarchy,
    )


def _least_anarchy(rows: np.ndarray) -> np.ndarray | None:
    """Minimise lambda / (1 - mu). In it and in 1 / (1 - mu), the constraints are linear."""
    at_y, at_x, deviation = rows.T
    columns = np.column_stack([at_y, at_x - deviation])
    best = linear_program([1, 0], columns, at_x, [(1, None), (1e-6, 1e6)])
    return tidy([best.x[0] / best.x[1], 1 - 1 / best.x[1]]) if best.success else None


def _plainest(rows: np.ndarray) -> np.ndarray | None:
    """Minimise |lambda - 1| + |mu|, each written as a difference of two nonnegative numbers."""
    rows = 1e4 * rows  # Small constants miss a row by less than the solver's absolute tolerance
    columns = np.column_stack([rows[:, :2], -rows[:, :2]])
    best = linear_program(np.ones(4), columns, rows[:, 2] - rows[:, 0], (0, None))
    return tidy(best.x[:2] - best.x[2:] + [1, 0]) if best.success else None


def _refutation(cuts: Scored) -> Verdict:
    """Mix pairs so that both total costs cancel and D stays positive (Farkas)."""
    at_y, at_x, deviation, scale = cuts.terms.T
    cancel = {"A_eq": [at_y, at_x, np.ones(len(scale))], "b_eq": [0, 0, 1]}
    best = linear_program(-deviation, np.zeros((0, len(scale))), [], (0, None), **cancel)
    if not best.success or -best.fun < LEEWAY + best.x @ cuts.rounding[:, 2]:
        return _UNSETTLED
    reason = "over the witness pairs, C(x) and C(y) average 0 but sum_i C_i(y_i, x_-i) > 0"
    return Verdict("refuted", reason, witness(cuts, best.x * scale))


def _holds_everywhere(search: Search, constants: np.ndarray) -> bool:
    """Whether the slack is a quadratic that is nowhere negative on the set's affine hull."""
    if 2 * search.game.size > LARGEST_SPECTRUM or not has_quadratic_costs(search):
        return False
    forms = np.asarray(_forms(search.game, search.center))
    weights = np.append(constants, -1)
    projector, units = search.hull
    hull = Hull(scipy.linalg.block_diag(projector, projector, 1), np.r_[units, units, 1])
    slack, sizes = np.tensordot(weights, forms, 1), np.tensordot(np.abs(weights), np.abs(forms), 1)
    return spectrum(slack, hull, sizes).nonnegative


@quick_jit
def _forms(game: Game, center: Array) -> Array:
    """The three totals as quadratic forms in (x - center, y - center, 1)."""

    def homogeneous(v: Array) -> Array:
        x, y = center[None] + v[:-1].reshape(2, -1) / v[-1]
        return _costs(game, x, y).sum(1) * v[-1] ** 2

    return jax.hessian(homogeneous)(jnp.append(jnp.zeros(2 * game.size), 1.0))


def _costs(game: Game, x: Array, y: Array) -> Array:
    return jnp.stack([game.costs(y), game.costs(x), game.deviation_costs(y, x)])


def _shares(game: Game, x: Array, y: Array, scales: Scales) -> tuple[Array, Array]:
    """C(y), C(x) and D, scaled to a size of about 1; then the scale."""
    costs = _costs(game, x, y)
    typical = scales.costs.sum() + jnp.finfo(float).tiny ** 0.25
    scale = 1 / (jnp.abs(costs).sum() + 1e-3 * typical)
    rounding = ROUNDING * (jnp.abs(costs).sum(1) + typical)
    return jnp.append(costs.sum(1), 1) * scale, jnp.append(rounding, 0) * scale
