"""Two-player finite games, by the complementary pivoting of Lemke and Howson (1964).

A path starts by dropping one action's label, and always ends at an equilibrium. Paths differ much
in length, so each label gets a few pivots, and then fewer labels get more. Ties are broken
lexicographically, which cannot cycle.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from nashflow.core import Simplices
from nashflow.core._sparse import to_dense

from ._program import Program

_FIRST_PIVOTS = 24
_FEWEST_LABELS = 4
_TIE = 1e-11


def lemke_howson(program: Program, space: Simplices) -> Iterator[tuple[np.ndarray, int]]:
    """Candidates and their pivots: in floats from each label, then one in exact fractions."""
    first, second = (np.flatnonzero(space.active & (space.group == g)) for g in (0, 1))
    if not (space.mass > 0).all():
        return
    matrix, offset = to_dense(program.matrix), program.offset[:, None]
    own = matrix[np.ix_(first, second)] * space.mass[1] + offset[first]
    other = matrix[np.ix_(second, first)] * space.mass[0] + offset[second]
    arithmetics: list[Any] = [np.asarray, np.vectorize(Fraction, [object])]
    for number in arithmetics:
        for weights, pivots in _paths(_positive(number(own)), _positive(number(other))):
            z = np.zeros(space.size)
            z[np.append(first, second)] = weights.clip(0)
            yield z * (space.mass / np.bincount(space.group, z))[space.group], pivots


def _positive(costs: np.ndarray) -> np.ndarray:
    """Payoffs from 1 to 2. What all of a player's actions share changes none of its choices."""
    payoffs = costs.max(axis=0) - costs
    return 1 + payoffs / (payoffs.max() or 1)


def _paths(own: np.ndarray, other: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """The end of each label's path, soonest first. Labels count rows, and then columns."""
    m, n = own.shape
    labels, limit, spent = list(range(m + n)), _FIRST_PIVOTS, 0
    # No path meets a pair of vertices twice, so one that seems to has been misled by rounding.
    while labels and limit <= 4 * _FIRST_PIVOTS * 3 ** min(m, n) + (m + n) ** 2:
        for label in labels[: max(_FEWEST_LABELS, (m + n) * _FIRST_PIVOTS // limit)]:
            rows = _Tableau(other, outside=range(m), inside=range(m, m + n))
            columns = _Tableau(own, outside=range(m, m + n), inside=range(m))
            pivots = _follow((rows, columns) if label < m else (columns, rows), label, limit)
            spent += pivots
            if pivots < limit:
                labels.remove(label)
                yield np.append(rows.weights(), columns.weights()), spent
        limit *= 4


def _follow(tableaux: tuple[_Tableau, _Tableau], label: int, limit: int) -> int:
    """Pivot until `label` is picked up again, and count the pivots; `limit` if it never was."""
    entering: int | None = label
    for pivots in range(1, limit):
        entering = tableaux[1 - pivots % 2].pivot(entering)
        if entering in (label, None):
            return pivots
    return limit


class _Tableau:
    """A vertex of {w >= 0: payoffs @ w <= 1}, as `inside` = last column - the rest @ `outside`."""

    def __init__(self, payoffs: np.ndarray, outside: range, inside: range) -> None:
        self._payoffs, self._actions, self._slacks = payoffs, outside, inside
        self._table = np.column_stack([payoffs, np.ones(len(payoffs), payoffs.dtype)])
        self._outside, self._inside = list(outside), list(inside)
        self._tie = 0 if payoffs.dtype == object else _TIE

    def pivot(self, entering: Any) -> int | None:
        """Bring a label in, and return the one that leaves; None if rounding spoilt the path."""
        table, column = self._table, self._outside.index(entering)
        if (row := self._leaving(table[:, column])) is None:
            return None
        down, across = table[:, column].copy(), table[row] / table[row, column]
        across[column] = 1 / down[row]
        table[:, column] = 0
        table -= np.outer(down, across)
        table[row] = across
        self._outside[column], self._inside[row] = self._inside[row], entering
        return self._outside[column]

    def _leaving(self, column: np.ndarray) -> int | None:
        rows = np.flatnonzero(column > self._tie)
        if not rows.size:
            return None
        for key in self._keys():
            ratios = key[rows] / column[rows]
            rows = rows[ratios <= ratios.min() + self._tie * max(abs(ratios.min()), 1e-3)]
            if rows.size == 1:
                break
        return int(rows[0])

    def _keys(self) -> Iterator[np.ndarray]:
        """The vertex, then how it moves as each row's bound is raised in turn."""
        yield self._table[:, -1]
        for slack in self._slacks:
            if slack in self._outside:
                yield self._table[:, self._outside.index(slack)]
            else:
                yield np.equal(self._inside, slack).astype(int).astype(self._table.dtype)

    def weights(self) -> np.ndarray:
        """The vertex. In floats it is solved for afresh, free of the path's rounding errors."""
        places = [row for row, label in enumerate(self._inside) if label in self._actions]
        used = [self._inside[row] - self._actions.start for row in places]
        weights = np.zeros(len(self._actions))
        weights[used] = self._table[places, -1]
        if self._tie and used:
            tight = [label - self._slacks.start for label in self._outside if label in self._slacks]
            system = self._payoffs[np.ix_(tight, used)]
            weights[used] += np.linalg.lstsq(system, 1 - system @ weights[used])[0]
        return weights
