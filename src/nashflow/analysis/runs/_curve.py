"""A measure of a run, round by round."""

from dataclasses import dataclass

import numpy as np

from nashflow.analysis._results import Result
from nashflow.core._checks import number


@dataclass(frozen=True, repr=False)
class Curve(Result):
    """The values of one measure.

    Attributes:
        name: The measure.
        step: The rounds, counted from 1.
        values: One row for each round. In a batch the runs come first.
        runs: The number of runs, or None for a single one.
        floor: Values up to this size may be rounding, or the error of the equilibrium.
    """

    name: str
    step: np.ndarray
    values: np.ndarray
    runs: int | None = None
    floor: float = 0.0

    @property
    def by_run(self) -> np.ndarray:
        """`values` with the runs first, even if there is only one."""
        return self.values[None] if self.runs is None else self.values

    @property
    def mean(self) -> np.ndarray:
        """The mean over runs."""
        return self.by_run.mean(axis=0)

    def spread(self, share: float = 0.8) -> np.ndarray:
        """The lower and upper edge of the band that holds the middle `share` of the runs."""
        half = number("share", share, 0, 1, ends="(]") / 2
        ordered = np.sort(self.by_run, axis=0)  # NumPy sorts faster than it partitions.
        return np.quantile(ordered, [0.5 - half, 0.5 + half], axis=0)

    def __repr__(self) -> str:
        last = np.array2string(self.mean[-1], precision=6, threshold=8)
        batch = "" if self.runs is None else f", mean of {self.runs} runs"
        return f"Curve({self.name}: {last} in round {self.step[-1]}{batch})"
