"""The table of verdicts."""

from functools import cached_property

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._compile import stamp_of_objects

from . import _monotone, _potential, _smooth, _social, _values
from ._search import Search
from ._verdict import NO_COSTS, NO_COUNTEREXAMPLE, Verdict

_ROWS = {
    "monotone": "monotone",
    "weighted_monotone": "weighted monotone",
    "pseudo_monotone": "pseudo-monotone",
    "convex": "convex",
    "socially_convex": "socially convex",
    "smooth": "smooth",
    "potential": "potential",
}


class Classification:
    """A `Verdict` for each class of games, worked out when it is first read or printed."""

    def __init__(self, search: Search) -> None:
        self._sampled = search
        self._stamp = stamp_of_objects(search.game)

    @property
    def _search(self) -> Search:
        if stamp_of_objects(self._sampled.game) != self._stamp:
            raise InputError(
                "A method of this game or of its set reads a value that has changed since "
                "`classify` was called. Read the verdicts before changing it, or classify again."
            )
        return self._sampled

    @cached_property
    def monotone(self) -> Verdict:
        """`<F(x) - F(y), x - y>` >= 0 for all x and y."""
        return self._unless_nonconvex(_monotone.monotone(self._search))

    @cached_property
    def weighted_monotone(self) -> Verdict:
        """Monotone once each player's part of F is scaled by a positive weight."""
        return _monotone.weighted(self._search, self.monotone, self.convex)

    @cached_property
    def pseudo_monotone(self) -> Verdict:
        """`<F(x), y - x>` >= 0 implies `<F(y), y - x>` >= 0."""
        return _monotone.pseudo(self._search, self.monotone)

    @cached_property
    def convex(self) -> Verdict:
        """Each cost is convex in its player's own strategy, where its part of F is monotone."""
        if self._search.by_values:
            return self._unless_nonconvex(Verdict("unrefuted", NO_COUNTEREXAMPLE))
        return self._unless_nonconvex(_monotone.convex(self._search, self.monotone))

    @cached_property
    def socially_convex(self) -> Verdict:
        """Each cost is concave in the others' strategies, and a weighted sum of all is convex."""
        return _social.socially_convex(self._search) if self._search.game.has_costs else NO_COSTS

    @cached_property
    def smooth(self) -> Verdict:
        """sum_i C_i(y_i, x_-i) <= lambda C(y) + mu C(x) for all x and y, with C the total cost."""
        return _smooth.smooth(self._search) if self._search.game.has_costs else NO_COSTS

    @cached_property
    def potential(self) -> Verdict:
        """F is a gradient, along the set's own directions."""
        return _potential.potential(self._search)

    @cached_property
    def _nonconvexity(self) -> Verdict | None:
        return _values.nonconvexity(self._search) if self._search.game.has_costs else None

    def _unless_nonconvex(self, verdict: Verdict) -> Verdict:
        """Slopes miss a jump or a steep step in a cost, which its values show at once."""
        return (self._nonconvexity or verdict) if verdict.status == "unrefuted" else verdict

    def __repr__(self) -> str:
        verdicts = {label: getattr(self, name) for name, label in _ROWS.items()}
        return "\n".join(f"{k:<17}  {v.status:<9}  {v.summary}" for k, v in verdicts.items())


def classify(game: Game, *, seed: int = 0) -> Classification:
    """Test a game for monotonicity and its relatives. The result prints as a table.

    Affine maps and quadratic costs, declared or read off the traced functions, are settled by
    their spectra. For any other game, pairs of points and Jacobians are sampled and then improved
    by optimisation, which can refute a property but never prove it. Where a cost may have a kink
    or a jump in its player's own strategy, F proves nothing, and witnesses rest on cost values.
    """
    if not isinstance(game, Game):
        raise InputError(f"`game` is a {type(game).__name__}. Give a Game.")
    return Classification(Search(game, seed))
