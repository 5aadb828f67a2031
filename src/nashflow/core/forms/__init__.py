"""The ways in which a user can write a game down."""

from ._affine import AffineGame, affine
from ._costs import from_costs, minimax
from ._crowd import aggregative
from ._finite import NormalForm, ZeroSum
from ._map import BlackBoxGame, from_map

__all__ = [
    "AffineGame",
    "BlackBoxGame",
    "NormalForm",
    "ZeroSum",
    "affine",
    "aggregative",
    "from_costs",
    "from_map",
    "minimax",
]
