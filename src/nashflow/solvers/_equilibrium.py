"""What `solve` returns."""

import equinox as eqx
import numpy as np
from jax import Array

from nashflow.core import Game
from nashflow.core._arrays import is_traced

from ._responses import best_responses

STATUSES = ("converged", "not_found", "profitable_deviation", "no_equilibrium", "infeasible")


class Equilibrium(eqx.Module):
    """A joint strategy with the certificates that it is an equilibrium.

    Attributes:
        x: The flat joint strategy.
        residual: |x - project(x - F(x))|. With constraints, the same for the strategy and the
            multipliers together. It need not be small at a kink.
        multipliers: One vector for each constraint, in the order given.
        iterations: The steps taken, over all methods tried.
        converged: Whether every check passed.
        code: `status` as a number, 0 if converged, for use under `jit` and `vmap`.
        game: The game that `x` belongs to: the one given, or its refinement with more routes.
    """

    x: Array
    residual: Array
    multipliers: tuple[Array, ...]
    iterations: Array
    converged: Array
    code: Array
    game: Game = eqx.field(repr=False)

    def __repr__(self) -> str:
        status = "" if is_traced(self.code) else f", status={self.status!r}"
        return f"Equilibrium(x={self.x}, residual={self.residual}{status})"

    @property
    def status(self) -> str:
        """Either "converged", or why not.

        "not_found" and "profitable_deviation" (a rest point was found, but a player would leave
        it) prove nothing; "no_equilibrium" and "infeasible" are proved. For a batch, the status
        is that of the worst member.
        """
        return STATUSES[int(np.max(np.asarray(self.code)))]

    @property
    def strategies(self) -> list[object]:
        """Each player's strategy, in its own shape."""
        return self.game.split(self.x)

    @property
    def gap(self) -> Array:
        """The gap function at `x`, on the players' sets alone (without `constraints`)."""
        return self.game.gap(self.x)

    @property
    def gains(self) -> Array:
        """Each player's gain from a best response within its own set (without `constraints`)."""
        return best_responses(self.game, self.x).gains
