"""Figures from runs, in one call each.

Each returns a Matplotlib figure and saves it to `path`, if one is given. No window opens.
"""

from ._convergence import convergence
from ._field import field
from ._routes import routes
from ._simplex import simplex

__all__ = ["convergence", "field", "routes", "simplex"]
