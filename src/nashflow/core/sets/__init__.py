"""Closed convex sets. Each acts on one flat vector."""

from ._ball import Ball
from ._base import AbstractSet
from ._box import Box, Orthant, Reals
from ._product import Blocks, Copies, Product
from ._simplices import Simplex, Simplices

__all__ = [
    "AbstractSet",
    "Ball",
    "Blocks",
    "Box",
    "Copies",
    "Orthant",
    "Product",
    "Reals",
    "Simplex",
    "Simplices",
]
