"""Methods for affine games on polyhedra, in NumPy or a library, so that nothing is compiled.

Each proposes answers that are exact but for rounding, or gives up and leaves the game to the
compiled methods.
"""

from ._direct import is_optimised, solve_directly
from ._factors import Factors
from ._program import Program

__all__ = ["Factors", "Program", "is_optimised", "solve_directly"]
