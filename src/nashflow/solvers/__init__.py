"""Equilibria and their certificates."""

from ._anarchy import Anarchy, price_of_anarchy
from ._best_responses import best_responses
from ._constraints import Inequality, Linear
from ._equilibrium import Equilibrium
from ._solve import solve

__all__ = [
    "Anarchy",
    "Equilibrium",
    "Inequality",
    "Linear",
    "best_responses",
    "price_of_anarchy",
    "solve",
]
