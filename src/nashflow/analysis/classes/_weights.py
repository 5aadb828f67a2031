"""Finding the constants that make an inequality hold, or pairs that rule all constants out.

Every pair of points is a linear constraint on the constants. A linear program proposes constants,
the search answers with pairs that break them, and so on (Kelley's cutting planes).
"""

from fractions import Fraction
from typing import Any

import numpy as np
import scipy

from ._descent import Scored
from ._search import Inequality, Search
from ._verdict import NO_COUNTEREXAMPLE, Verdict

ROUNDS = 60
# Found constants may miss the inequality by this share of its terms.
LEEWAY = 1e-7
_CUTS_A_ROUND = 48
_LEAST_WEIGHT = 1e-6
_MOST_PLAYERS = 500


def positive_weights(search: Search, claim: Inequality, proof: str, refutation: str) -> Verdict:
    """Look for positive player weights under which `claim` holds."""
    players = search.game.n_players
    weights, cuts = np.full(players, 1 / players), None
    for _ in range(ROUNDS if players <= _MOST_PLAYERS else 1):
        finding = search.examine(claim, weights, leeway=LEEWAY)
        if finding.status != "refuted":
            reason = proof if finding.status == "proved" else NO_COUNTEREXAMPLE
            return Verdict(finding.status, reason, weights=weights)
        cuts = with_cuts(cuts, finding.tried)
        rows = cuts.terms + cuts.rounding
        sizes = np.abs(rows).max(1)
        if players > _MOST_PLAYERS:
            break
        weights, margin, shares = _widest_margin(rows / sizes[:, None])
        mixture = (shares / sizes) @ rows
        if margin < 0 and mixture.max() <= 0 and mixture.min() < 0:
            lengths = np.sum(np.diff(cuts.pair, axis=1) ** 2, axis=(1, 2))
            return Verdict("refuted", refutation, witness(cuts, shares / sizes / lengths))
        if margin < -LEEWAY:
            break
    return Verdict("unrefuted", "the search found no weights, and nothing that rules all out")


def with_cuts(cuts: Scored | None, tried: Scored) -> Scored:
    """`cuts` and the worst of the pairs that broke the inequality."""
    count = min(_CUTS_A_ROUND, np.count_nonzero(tried.score < 0))
    new = [part[:count] for part in tried]
    return Scored(*(new if cuts is None else map(np.concatenate, zip(cuts, new, strict=True))))


def witness(cuts: Scored, shares: np.ndarray) -> dict[str, Any]:
    """The pairs with a positive share, one a row."""
    used = shares > 0
    return {"x": cuts.pair[used, 0], "y": cuts.pair[used, 1], "share": shares[used] / shares.sum()}


def linear_program(cost: Any, rows: np.ndarray, limits: Any, bounds: Any, **equalities: Any) -> Any:
    """Minimise cost . v subject to rows v >= limits."""
    tight = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
    return scipy.optimize.linprog(
        cost, -rows, -np.asarray(limits), bounds=bounds, options=tight, **equalities
    )


def tidy(values: Any) -> np.ndarray:
    """Values with the solver's rounding removed, where they are that near to simple fractions."""
    simple = np.array([float(Fraction(value).limit_denominator(1000)) for value in values])
    return np.where(np.abs(simple - values) < 1e-9, simple, values)


def _widest_margin(rows: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The weights that maximise the least of `rows @ weights`, that value, and each row's share."""
    count, players = rows.shape
    every = np.column_stack([np.vstack([rows, np.eye(players)]), -np.ones(count + players)])
    bounds = [(_LEAST_WEIGHT, 1)] * players + [(None, None)]
    total = {"A_eq": [[1] * players + [0]], "b_eq": [1]}
    best = linear_program([0] * players + [-1], every, np.zeros(len(every)), bounds, **total)
    if not best.success:
        return np.full(players, 1 / players), -np.inf, np.zeros(count)
    return tidy(best.x[:-1]), best.x[-1], np.maximum(-best.ineqlin.marginals[:count], 0)
