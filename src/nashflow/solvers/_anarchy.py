"""The social optimum beside the equilibrium."""

import math
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Game, Players, Simplices
from nashflow.core._arrays import is_traced
from nashflow.core._compile import compiled
from nashflow.core.forms import NormalForm

from ._constraints import Constraints, stack
from ._equilibrium import Equilibrium
from ._solve import solve_under

_MOST_CELLS = 2**16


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
    constraints: Constraints = (),
) -> Anarchy:
    """Compare the equilibrium that `solve` finds with the minimum of the players' total cost.

    The optimum passes the same checks as an equilibrium, so it is global if the total cost is
    convex, and otherwise the best that a search over the set found. A finite game's is its least
    cell.
    """
    if not game.has_costs:
        raise InputError(
            "`game` has a map but no costs to add up. Build it with `Game.from_costs`."
        )
    if game.refine_every is not None:
        raise InputError("`game` discovers its routes. Use `nf.roads.price_of_anarchy(network)`.")
    rows = stack(game, constraints)
    equilibrium = solve_under(game, rows, tol, None, True)
    planner = Planner(game, players=Players.of_shapes([game.size]))
    start = equilibrium.x
    if rows is None and (cell := _least_cell(planner)) is not None:
        start = jnp.where(planner.costs(cell) < planner.costs(start), cell, start)
    optimum = solve_under(planner, rows, tol, start, True)
    return Anarchy(equilibrium, optimum, *(planner.costs(r.x)[0] for r in (equilibrium, optimum)))


def _least_cell(planner: Planner) -> Array | None:
    """The cheapest profile of pure strategies, if the sets are simplices and they can be listed.

    A total cost that is linear in each player's strategy has its minimum there.
    """
    game, space = planner.game, planner.space
    if not isinstance(space, Simplices):
        return None
    if isinstance(game, NormalForm):
        allowed = jnp.ix_(*game.split(jnp.where(space.active, 0.0, jnp.inf)))
        totals = sum(allowed, game.tables.sum(axis=0))
        return _cell(space, totals.shape, totals.argmin())
    if is_traced(space.group):
        return None
    shape = tuple(np.bincount(space.group).tolist())
    return _least_listed(planner, shape) if 0 < math.prod(shape) <= _MOST_CELLS else None


def _cell(space: Simplices, shape: tuple[int, ...], index: Array) -> Array:
    actions = jnp.stack(jnp.unravel_index(index, shape)) + np.cumsum([0, *shape[:-1]])
    return space.project(jnp.zeros(space.size).at[actions].set(space.mass))


@partial(compiled, static_argnums=1)
def _least_listed(planner: Planner, shape: tuple[int, ...]) -> Array:
    space: Any = planner.space
    cells = jnp.arange(math.prod(shape))
    totals = jax.lax.map(lambda index: planner.costs(_cell(space, shape, index))[0], cells)
    return _cell(space, shape, jnp.nanargmin(totals))
