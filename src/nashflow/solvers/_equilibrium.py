"""What `solve` returns."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.core._loops import unless
from nashflow.core._sparse import SparseMatrix
from nashflow.core.forms import AffineGame

from ._best_responses import responses_under
from ._constraints import Rows, constrain
from ._isolation import is_isolated

STATUSES = ("converged", "not_found", "profitable_deviation", "no_equilibrium", "infeasible")


class Evidence(NamedTuple):
    """The constraints that the referee judged under, and what it found, where it looked."""

    rows: Rows | None
    gains: Array | None
    on_kink: Array
    subgradient: Array | None


class Equilibrium(eqx.Module):
    """A joint strategy with the certificates that it is an equilibrium.

    Attributes:
        x: The flat joint strategy.
        residual: |x - project(x - F(x))|. With constraints, the same for the strategy and the
            multipliers together. At a kink, F is the average of gradients that was accepted.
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
    _evidence: Evidence = eqx.field(repr=False)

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

        if self.x.ndim > 1:
            return jax.vmap(lambda member: member.gap)(self)
        rows, subgradient = self._evidence.rows, self._evidence.subgradient
        if rows is None and subgradient is None:
            return self.game.gap(self.x)
        field, space = self.game(self.x), self.game.space
        if subgradient is not None:
            field = jnp.where(self._evidence.on_kink, subgradient, field)
        if rows is None:
            return field @ (self.x - space.minimize_linear(field))
        program = AffineGame(SparseMatrix.zeros(self.game.size), field, space)
        best = solve_under(program, rows, None, None, False)
        return jnp.where(best.converged, field @ (self.x - best.x), jnp.inf)

    @property
    def gains(self) -> Array:
        """What each player saves by its best deviation that keeps to the constraints."""
        if self.x.ndim > 1:
            return jax.vmap(lambda member: member.gains)(self)

        def search(_: object = None) -> Array:
            return responses_under(self.game, self._evidence.rows, self.x).gains

        if self._evidence.gains is None:
            return search()
        return unless(~jnp.isnan(self._evidence.gains).any(), search, self._evidence.gains)

    @property
    def isolated(self) -> bool:
        """Whether no other equilibria lie right beside this one, judged by F's slopes at it.

        If not, `x` is one of a continuum, or F is too flat there to tell. Equilibria may also be
        many and far apart, if the game is not monotone; `start` looks for those.
        """
        if is_traced(self) or self.x.ndim > 1 or not self.converged:
            raise InputError("`isolated` needs one converged result, outside jit, vmap and grad.")
        if self._evidence.on_kink:
            raise InputError(
                "`isolated` goes by F's slopes, but this equilibrium lies on a kink of a cost. "
                "Solve from other values of `start` to look for others."
            )
        rows, z = self._evidence.rows, np.asarray(self.x)
        if rows is not None:
            in_order = sorted(zip(rows.places, self.multipliers, strict=True), key=lambda p: p[0])
            z = np.concatenate([z, *(values for _, values in in_order)])
        return is_isolated(constrain(self.game, rows), z)
