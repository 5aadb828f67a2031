"""Where learning on a road network ended, in plain arrays."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads._link_flows import LinkFlows


class Spread(NamedTuple):
    """A measure over runs, at each recorded step."""

    mean: Floats
    deviation: Floats
    least: Floats
    most: Floats

    @classmethod
    def of(cls, by_run: Floats) -> Spread:
        deviation = by_run.std(axis=0, ddof=len(by_run) > 1)
        return cls(by_run.mean(axis=0), deviation, by_run.min(axis=0), by_run.max(axis=0))


@dataclass(frozen=True, eq=False)
class Outcome(LinkFlows):
    """The last flows, averaged over runs, and each run's way there.

    Attributes:
        status: "finished" or "interrupted". Neither claims an equilibrium.
        flow_deviation: Each link flow's standard deviation over runs.
        routes: How many routes are known, to any run.
        steps: The numbers of steps after which `curves` were measured.
        curves: relative_gap and total_travel_time; objective if there is a potential; and
            above_optimum, the objective less its least value, if that was found.
        optimum: The least objective on the network as it is at the end.
        changes: The numbers of steps after which the network changed.
    """

    iterations: int
    status: str
    runs: int
    flow_deviation: Floats
    routes: int
    steps: Floats
    curves: dict[str, Spread]
    optimum: float = np.nan
    changes: tuple[int, ...] = ()

    @property
    def converged(self) -> bool | None:
        """False if the run was cut short, and else None: learning has no target to reach."""
        return False if self.status == "interrupted" else None

    @property
    def history(self) -> dict[str, Any]:
        """The columns of history.csv: means over runs, and for several runs their spread."""
        columns: dict[str, Any] = {"iteration": self.steps}
        for name, spread in self.curves.items():
            ends = ("", "_sd", "_min", "_max")[: 4 if self.runs > 1 else 1]
            columns |= {name + end: values for end, values in zip(ends, spread, strict=False)}
        return columns
