"""Choosing direct methods, and passing on the first answer that is at rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nashflow.core import Box, Game, Simplices
from nashflow.core._explicit import Aggregate, Bilinear
from nashflow.solvers._constraints import own_game
from nashflow.solvers._problem import DENSE, SMALL, Problem
from nashflow.solvers.referee import Rest, check_rest

from ._box import balance_total, pivot_blocks
from ._lemke_howson import lemke_howson
from ._libraries import optimise
from ._program import Program
from ._simplex import simplex_method

_MOST_ENTRIES = 400**2  # Beyond about this, interior points outrun the simplex method
_QUICK_SIZE = 50_000  # Beyond this, or...
_QUICK_WORK = 2e8  # ...this many operations in a factorisation, compiling may well be quicker

Candidate = tuple[np.ndarray, int]


def solve_directly(
    problem: Problem, start: Any, thorough: bool = False
) -> tuple[np.ndarray, Rest, int] | None:
    """A point that passes the first-order test, its result there, and the steps taken; or None.

    Args:
        problem: One that is in NumPy.
        thorough: Whether to try methods that may be slower than the compiled ones, or that pick
            an equilibrium without regard to `start`.
    """
    with np.errstate(all="ignore"):
        for z, steps in _candidates(problem.game, start, thorough):
            z = problem.space.project(z[: problem.size].astype(problem.units.length.dtype))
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
        yield balance_total(form, space.lower, space.upper, first)
    elif isinstance(form, Bilinear) and own is game and not thorough:
        if form.matrix.size <= _MOST_ENTRIES and (found := simplex_method(form.matrix)):
            yield found
    elif form is None or own.size <= DENSE or (thorough and not isinstance(form, Aggregate)):
        yield from _of_program(game, start, thorough)


def _of_program(game: Game, start: Any, thorough: bool) -> Iterator[Candidate]:
    space, program = game.space, Program.of(game)
    if isinstance(space, Simplices) and space.n_groups == 2 and program.is_bimatrix(space):
        if thorough or start is None:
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
