"""What `solve` returns."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._loops import unless
from nashflow.core._sparse import SparseMatrix
from nashflow.core.forms import AffineGame

from ._constraints import Rows, constrain
from ._isolation import is_isolated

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
    _rows: Rows | None = eqx.field(repr=False)
    _gains: Array | None = eqx.field(repr=False)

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
        """The largest `<F(x), x - y>` over all y in the sets that keep to the constraints.

        With constraints that is a program of its own. It is infinite if that cannot be solved.
        """
        from ._solve import solve_under

        if self._rows is None:
            return self.game.gap(self.x)
        field, zero = self.game(self.x), SparseMatrix.zeros(self.game.size)
        best = solve_under(AffineGame(zero, field, self.game.space), self._rows, None, None, False)
        return jnp.where(best.converged, field @ (self.x - best.x), jnp.inf)

    @property
    def gains(self) -> Array:
        """What each player saves by its best deviation that keeps to the constraints."""
        from ._solve import responses_under

        def search(_: object = None) -> Array:
            return responses_under(self.game, self._rows, self.x).gains

        if self._gains is None:
            return search()
        judged = self.converged | (self.code == STATUSES.index("profitable_deviation"))
        return unless(judged, search, self._gains)

    @property
    def isolated(self) -> bool:
        """Whether no other equilibria lie right beside this one, judged by F's slopes at it.

        If not, `x` is one of a continuum, or F is too flat there to tell. Equilibria may also be
        many and far apart, if the game is not monotone; `start` looks for those.
        """
        if is_traced(self) or not self.converged:
            raise InputError("`isolated` needs one converged result, outside jit, vmap and grad.")
        z = np.zeros(self.game.size + sum(map(len, self.multipliers)))
        z[: self.game.size] = self.x
        if self._rows is not None:
            for place, values in zip(
                self._rows.split(z[self.game.size :]), self.multipliers, strict=True
            ):
                place[:] = values
        return is_isolated(constrain(self.game, self._rows), z)
