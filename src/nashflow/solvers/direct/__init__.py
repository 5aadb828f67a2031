"""Methods for games whose map is explicit. They run in NumPy, so nothing is compiled.

Each ends in an answer that is exact but for rounding, or gives up and leaves the game to the
compiled methods.
"""

from ._direct import Answer, solve_directly

__all__ = ["Answer", "solve_directly"]
