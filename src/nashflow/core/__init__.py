"""Games, feasible sets and path integrals."""

from ._game import Game
from ._path_integral import path_integral, path_integral_estimate
from ._players import Players
from ._remap import Remap
from .sets import (
    AbstractSet,
    Ball,
    Blocks,
    Box,
    Copies,
    Orthant,
    Product,
    Reals,
    Simplex,
    Simplices,
)

__all__ = [
    "AbstractSet",
    "Ball",
    "Blocks",
    "Box",
    "Copies",
    "Game",
    "Orthant",
    "Players",
    "Product",
    "Reals",
    "Remap",
    "Simplex",
    "Simplices",
    "path_integral",
    "path_integral_estimate",
]
