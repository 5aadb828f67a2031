"""Affine maps on a box. Each method guesses which bounds hold, solves, and guesses again."""

import numpy as np

from nashflow.core._explicit import Aggregate, Dense

_MAX_STEPS = 100
_MAX_PIVOTS = 25  # A map that needs more is nearly a rotation, and suits interior points
_CHANCES = 3


def pivot_blocks(
    form: Dense, lower: np.ndarray, upper: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, int]:
    """Block principal pivoting from the guess that `start` suggests, and the number of pivots."""
    side = _sides(start - form(start) / np.abs(form.matrix.diagonal()), lower, upper)
    # A shift at the level of rounding makes every block of a monotone matrix invertible.
    shifted = form.matrix + np.diag(1e-15 * np.abs(form.matrix).max(axis=1) + 1e-300)
    fewest, chances = start.size + 1, _CHANCES
    for step in range(1, _MAX_PIVOTS + 1):  # noqa: B007
        free = np.flatnonzero(side == 0)
        x = np.where(side < 0, lower, np.where(side > 0, upper, start))
        try:
            x[free] -= np.linalg.solve(shifted.take(free, 0).take(free, 1), form(x)[free])
        except np.linalg.LinAlgError:
            break
        held = (form(x) * side <= 0) | (lower == upper)
        wanted = np.where(side == 0, _sides(x, lower, upper), side * held)
        wrong = np.flatnonzero(wanted != side)
        if not wrong.size:
            break
        # Changing every wrong guess can cycle; Murty's rule, one at a time, cannot.
        chances = _CHANCES if wrong.size < fewest else chances - 1
        fewest, changed = min(wrong.size, fewest), wrong if chances >= 0 else wrong[0]
        side[changed] = wanted[changed]
    return x, step


def _sides(x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """-1 below the box, 1 above it, and 0 within."""
    return np.subtract(x > upper, x < lower, dtype=int)


def balance_total(
    form: Aggregate, lower: np.ndarray, upper: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, int]:
    """Find the total to which the best replies add up, by Newton steps kept inside a bracket."""
    alone, yielding = -form.offset / form.diagonal, form.slope / form.diagonal
    total, low, high = x.sum(), -np.inf, np.inf
    for step in range(1, _MAX_STEPS + 1):
        wished = alone - yielding * total
        x = wished.clip(lower, upper)
        excess, give = x.sum() - total, yielding * (x == wished)
        low, high = (total, high) if excess > 0 else (low, total)
        move = excess / (1 + give.sum())
        if abs(move) <= 1e-13 * abs(total):
            return x - give * move, step
        total = total + move if low < total + move < high else (low + high) / 2
    return x, step
