"""Zero-sum matrix games, by the simplex method with steepest edges.

For a positive matrix B, the row player's strategy is a multiple of the u that maximises sum(u)
under B' u <= 1 and u >= 0, and the column player's a multiple of that program's prices.
"""

import numpy as np
import scipy

_TIE = 1e-11
_PIVOTS_PER_ACTION = 5


def simplex_method(matrix: np.ndarray) -> tuple[np.ndarray, int] | None:
    """Both strategies joined, and the number of pivots; None unless the equilibrium is unique.

    Of several equilibria this would give an extreme one, where interior points give a central one.
    """
    m, n = matrix.shape
    tableau = np.empty((n + 1, m + 1), order="F")
    tableau[:n, :m] = 1 + (matrix.T - matrix.min()) / np.ptp(matrix)
    tableau[n], tableau[:, m] = -1, 1
    columns, costs, room = tableau.T[:m], tableau[n, :m], tableau[:n, m]
    # Variable k is row k's weight if k < m, and otherwise column k - m's slack.
    outside, inside = list(range(m)), list(range(m, m + n))
    for pivots in range(_PIVOTS_PER_ACTION * (m + n)):  # noqa: B007
        entering = (costs / np.sqrt(np.vecdot(columns, columns) + 1)).argmin()
        if not costs[entering] < -_TIE:
            break
        leaving = (columns[entering, :n] / np.maximum(room, _TIE)).argmax()
        _exchange(tableau, leaving, entering)
        outside[entering], inside[leaving] = inside[leaving], outside[entering]
    if not (costs.min() > _TIE and room.min() > _TIE):
        return None
    values, prices = np.zeros((2, m + n))
    values[inside], prices[outside] = room, costs
    return np.append(values[:m] / values[:m].sum(), prices[m:] / prices[m:].sum()), pivots


def _exchange(tableau: np.ndarray, row: np.intp, column: np.intp) -> None:
    """Swap a row's variable with a column's, in place, as one update of rank one."""
    down = tableau[:, column].copy()
    pivot = down[row]
    across = tableau[row] / pivot
    down[row] -= 1
    across[column] += 1 / pivot
    # `dger` would start threads for this, which stall on a busy machine.
    scipy.linalg.blas.dgemm(-1.0, down[:, None], across[None], 1.0, tableau, overwrite_c=True)
