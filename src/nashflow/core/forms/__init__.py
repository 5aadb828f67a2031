"""The ways in which a user can write a game down."""

from ._affine import AffineGame, affine, as_matrix
from ._costs import from_costs, minimax
from ._crowd import aggregative
from ._map import from_map

__all__ = ["AffineGame", "affine", "aggregative", "as_matrix", "from_costs", "from_map", "minimax"]
