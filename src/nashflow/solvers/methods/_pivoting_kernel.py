"""The compiled part of block principal pivoting (Judice and Pires).

`side` says where each coordinate is guessed to be: -1 at its lower bound, 1 at its upper, 0 free.
"""

import numpy as np

from nashflow._jit import kernel, subkernel

_MAX_PIVOTS = 100
_CHANCES = 3


@kernel
def pivot_batch(
    matrices: np.ndarray, offsets: np.ndarray, lowers: np.ndarray, uppers: np.ndarray
) -> np.ndarray:
    """One row for each game: its answer, followed by the number of pivots."""
    count, n = offsets.shape
    answers, system = np.empty((count, n + 1)), np.empty((n, n + 1))
    side, wanted, free = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for k in range(count):
        a, b, lower, upper, x = matrices[k], offsets[k], lowers[k], uppers[k], answers[k]
        for i in range(n):
            alone = -b[i] / a[i, i]
            side[i] = -1 if alone < lower[i] else 1 if alone > upper[i] else 0
        fewest, chances = n + 1, _CHANCES
        for pivots in range(1, _MAX_PIVOTS + 1):
            x[n] = pivots
            _solve_free(a, b, lower, upper, side, x, system, free)
            wrong = _correct(a, b, lower, upper, side, x, wanted)
            if wrong == 0:
                break
            # Changing every wrong guess can cycle; Murty's rule, one at a time, cannot.
            fewest, chances = min(wrong, fewest), _CHANCES if wrong < fewest else chances - 1
            for i in range(n):
                if side[i] != wanted[i]:
                    side[i] = wanted[i]
                    if chances < 0:
                        break
    return answers


@subkernel
def _correct(
    a: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    side: np.ndarray,
    x: np.ndarray,
    wanted: np.ndarray,
) -> int:
    """Fill `wanted` with the sides that `x` suggests, and count those that differ."""
    wrong = 0
    for i in range(b.size):
        if side[i] == 0:
            wanted[i] = -1 if x[i] < lower[i] else 1 if x[i] > upper[i] else 0
        else:
            field = b[i]
            for j in range(b.size):
                field += a[i, j] * x[j]
            wanted[i] = 0 if field * side[i] > 0 and lower[i] < upper[i] else side[i]
        wrong += wanted[i] != side[i]
    return wrong


@subkernel
def _solve_free(
    a: np.ndarray,
    b: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    side: np.ndarray,
    x: np.ndarray,
    system: np.ndarray,
    free: np.ndarray,
) -> None:
    """Make F vanish on the free coordinates. A positive definite matrix needs no row swaps."""
    m = 0
    for i in range(b.size):
        x[i] = lower[i] if side[i] < 0 else upper[i] if side[i] > 0 else 0.0
        free[m] = i
        m += side[i] == 0
    for row in range(m):
        right = -b[free[row]]
        for j in range(b.size):
            right -= a[free[row], j] * x[j]
        system[row, m] = right
        for column in range(m):
            system[row, column] = a[free[row], free[column]]
    for pivot in range(m):
        for row in range(pivot + 1, m):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(pivot + 1, m + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(m - 1, -1, -1):
        right = system[row, m]
        for column in range(row + 1, m):
            right -= system[row, column] * x[free[column]]
        x[free[row]] = right / system[row, row]
