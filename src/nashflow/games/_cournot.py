"""Cournot competition under a linear price."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Game
from nashflow.core._explicit import Aggregate
from nashflow.core._function import Function, blank
from nashflow.core._game import NumPyGame
from nashflow.core.forms._base import AbstractCostGame

from ._checks import checked, parameter


class Cournot(AbstractCostGame, NumPyGame):
    """Firms choose outputs, and pay their production cost less their revenue."""

    intercept: Array
    slope: Array
    marginal_costs: Array
    quadratic_costs: Array
    other_costs: Function | None
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        marginal = self.marginal_costs + 2 * self.quadratic_costs * x
        if self.other_costs is not None:
            marginal += jax.jvp(self.other_costs, (x,), (jnp.ones_like(x),))[1]
        return marginal + self.slope * x - self.price(x)

    def price(self, x: Array) -> Array:
        """The market price."""
        return self.intercept - self.slope * x.sum()

    def production_costs(self, x: Array) -> Array:
        """What each firm's output costs it to make."""
        other = 0 if self.other_costs is None else self.other_costs(x)
        return (self.marginal_costs + self.quadratic_costs * x) * x + other

    def deviation_costs(self, y: Array, x: Array) -> Array:
        return self.production_costs(y) - y * (self.price(x) - self.slope * (y - x))

    def potential(self, x: Array) -> Array:
        crowding = self.slope * (x.sum() ** 2 + x @ x) / 2
        return self.production_costs(x).sum() + crowding - self.intercept * x.sum()

    @property
    def smooth_convex(self) -> bool:
        return self.other_costs is None

    @property
    def runs_in_numpy(self) -> bool:
        return self.other_costs is None

    @property
    def explicit_form(self) -> Aggregate | None:
        if self.other_costs is not None:
            return None
        slope, diagonal = float(np.asarray(self.slope)), 2 * np.asarray(self.quadratic_costs)
        offset = np.asarray(self.marginal_costs) - np.asarray(self.intercept)
        return Aggregate(diagonal + slope, slope, offset)


def cournot(
    intercept: Any,
    slope: Any,
    marginal_costs: Any,
    *,
    quadratic_costs: Any = 0.0,
    other_costs: Callable[[Array], Array] | None = None,
    capacities: Any = np.inf,
) -> Game:
    """Firms that sell at the price `intercept - slope * total output`.

    Making x costs firm i `marginal_costs[i] * x + quadratic_costs[i] * x**2`. With convex costs
    the game has a potential and is strongly monotone, with modulus at least `slope`.

    Args:
        other_costs: Any further convex costs, as a JAX function from the vector of outputs to the
            vector of costs. Entry i may depend on output i alone.
        capacities: The largest output of every firm, or of each.
    """
    marginal_costs = parameter(marginal_costs, "marginal_costs", 1)
    firms = marginal_costs.shape
    checked(capacities, "capacities", firms, least=0, finite=False)
    return Cournot(
        intercept=parameter(intercept, "intercept"),
        slope=parameter(slope, "slope", above=0),
        marginal_costs=marginal_costs,
        quadratic_costs=parameter(quadratic_costs, "quadratic_costs", firms, least=0),
        other_costs=None if other_costs is None else _per_firm(other_costs, *firms),
        space=Box(0, capacities, firms),
    )


def _per_firm(costs: Callable[[Array], Array], firms: int) -> Function:
    function = Function(costs, [blank(firms)], "`other_costs`", "other_costs(outputs)")
    if (shape := getattr(function.output, "shape", None)) != (firms,):
        raise InputError(f"`other_costs` returns shape {shape}. Return one cost for each firm.")
    return function
