"""The social optimum beside the equilibrium."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Game, Players

from ._constraints import AbstractConstraint
from ._equilibrium import Equilibrium
from ._solve import solve


class Planner(Game):
    """One player who chooses everyone's strategy and pays everyone's cost."""

    game: Game

    @property
    def space(self) -> AbstractSet:
        return self.game.space

    def __call__(self, x: Array) -> Array:
        return jax.grad(lambda x: self.game.costs(x).sum())(x)

    def costs(self, x: Array) -> Array:
        return self.game.costs(x).sum(keepdims=True)


class Reassigned(AbstractConstraint):
    """A constraint that still tells the players apart after the planner has replaced them."""

    constraint: AbstractConstraint
    player: None = eqx.field(static=True, default=None)

    @property
    def equality(self) -> bool:
        return self.constraint.equality

    def rows(self, game: Any, x: Array) -> Array:
        return self.constraint.rows(game.game, x)


class Anarchy(eqx.Module):
    """An equilibrium and the social optimum, with the total cost of each."""

    equilibrium: Equilibrium
    optimum: Equilibrium
    equilibrium_cost: Array
    optimal_cost: Array

    @property
    def loss(self) -> Array:
        """The equilibrium's total cost less the optimum's."""
        return self.equilibrium_cost - self.optimal_cost

    @property
    def ratio(self) -> Array:
        """The price of anarchy, at least 1.

        For positive costs it is the equilibrium's over the optimum's. For negative ones, which are
        profits, it is the optimum's over the equilibrium's. It is infinite if a loss spans zero.
        """
        worse, better = self.equilibrium_cost, self.optimal_cost
        ratio = jnp.where(better > 0, worse / better, jnp.where(worse < 0, better / worse, jnp.inf))
        terms = jnp.abs(self.equilibrium.game.costs(self.equilibrium.x)).sum()
        return jnp.where(self.loss <= 1e-12 * terms, 1.0, ratio)


def price_of_anarchy(
    game: Game,
    tol: float | None = None,
    *,
    constraints: AbstractConstraint | Sequence[AbstractConstraint] = (),
) -> Anarchy:
    """Compare the equilibrium that `solve` finds with the minimum of the players' total cost.

    The optimum passes the same checks as an equilibrium, so it is global if the total cost is
    convex, and otherwise the best that a search over the set found.
    """
    if not game.has_costs:
        raise InputError(
            "`game` has a map but no costs to add up. Build it with `Game.from_costs`."
        )
    if game.refine_every is not None:
        raise InputError("`game` discovers its routes. Use `nf.roads.price_of_anarchy(network)`.")
    constraints = list(constraints) if isinstance(constraints, Sequence) else [constraints]
    equilibrium = solve(game, tol, constraints=constraints)
    planner = Planner(equilibrium.game, players=Players.of_shapes([equilibrium.game.size]))
    reassigned = [Reassigned(constraint) for constraint in constraints]
    optimum = solve(planner, tol, constraints=reassigned, start=equilibrium.x)
    return Anarchy(equilibrium, optimum, *(planner.costs(r.x)[0] for r in (equilibrium, optimum)))
