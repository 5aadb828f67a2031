"""Choosing direct methods, and passing on the first answer that is at rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nashflow.core import Box, Game
from nashflow.core._explicit import Aggregate, Bilinear
from nashflow.solvers._constraints import own_game
from nashflow.solvers._problem import DENSE, SMALL, Problem
from nashflow.solvers._relax import is_two_simplices
from nashflow.solvers.referee import Rest, check_rest

from ._box import balance_total, pivot_blocks
from ._lemke_howson import lemke_howson
from ._libraries import Candidate, optimise
from ._program import Program
from ._simplex import simplex_method

_MOST_ENTRIES = 400**2  # Beyond about this, interior points outrun the simplex method
_QUICK_SIZE = 50_000  # Beyond this, or...
_QUICK_WORK = 2e8  # ...this many operations in a factorisation, compiling may well be quicker


def solve_directly(
    problem: Problem, start: Any, thorough: bool = False
) -> tuple[Any, Rest, int] | None:
    """A point that passes the first-order test, its result there, and the steps taken; or None.

    Args:
        problem: One that is in NumPy.
        thorough: Whether to try methods that may be slower than the compiled ones, or that pick
            an equilibrium without regard to `start`.
    """
    with np.errstate(all="ignore"):
        for candidate, steps in _candidates(problem.game, start, thorough):
            z: Any = candidate[: problem.size].astype(problem.units.length.dtype)
            z = problem.space.project(z)
            if (rest := check_rest(problem, z)).passed:
                return z, rest, steps
    return None


def _candidates(game: Game, start: Any, thorough: bool) -> Iterator[Candidate]:
    own, space = own_game(game), game.space
    form = own.explicit_form
    if start is not None:
        yield start, 0
    if isinstance(form, Aggregate) and isinstance(space, Box) and own is game:
        first = space.default_point() if start is None else start
        yield balance_total(form, *map(np.asarray, (space.lower, space.upper, first)))
    elif isinstance(form, Bilinear) and own is game and not thorough:
        if form.matrix.size <= _MOST_ENTRIES and (found := simplex_method(form.matrix)):
            yield found
    elif _has_program(own, thorough):
        yield from _of_program(game, start, thorough)


def is_optimised(game: Game) -> bool:
    """Whether `solve_directly` hands the game to a library at once."""
    return _has_program(own_game(game), False) and _is_worthwhile(Program.of(game), False)


def _has_program(game: Game, thorough: bool) -> bool:
    """A large aggregate's matrix would be dense, and iterating is quicker than writing it out."""
    return not isinstance(game.explicit_form, Aggregate) or game.size <= (
        DENSE if thorough else SMALL
    )


def _of_program(game: Game, start: Any, thorough: bool) -> Iterator[Candidate]:
    space, program = game.space, Program.of(game)
    if is_two_simplices(space) and program.is_bimatrix(space):
        # In a large zero-sum game its paths are long, and interior points are quicker.
        if thorough or (start is None and not program.is_skew):
            yield from lemke_howson(program, space)
        return
    if program.size <= SMALL and isinstance(program.matrix, np.ndarray) and not thorough:
        first = space.default_point() if start is None else start
        first = np.pad(first, (0, program.size - first.size))
        yield pivot_blocks(program.dense_conditions(), *program.limits, first)
    if _is_worthwhile(program, thorough):
        yield from optimise(program)


def _is_worthwhile(program: Program, thorough: bool) -> bool:
    """Whether the game is a linear or a quadratic program that a library should be asked about."""
    if not (thorough or len(program.bound)) and program.size > SMALL:
        quick = not isinstance(program.matrix, np.ndarray) and program.size <= _QUICK_SIZE
        return quick and program.is_symmetric and program.can_be_factored(_QUICK_WORK)
    return program.is_symmetric and (program.is_linear or program.can_be_factored())
