"""What `assign` returns."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from nashflow.roads._link_flows import LinkFlows
from nashflow.roads.assignment._rounds import Status
from nashflow.roads.assignment._solver import Solver


@dataclass(frozen=True, eq=False, repr=False)
class Assignment(LinkFlows):
    """Link flows, in input order, and how far they are from equilibrium.

    Attributes:
        status: "converged", "stalled", "max_iterations" or "interrupted".
        iterations: How many times the gap was measured.
        history: `iteration`, `relative_gap` and `objective` at each measurement.
        solver: The flows by origin, from which routes and warm starts are made.
    """

    iterations: int
    status: Status
    history: dict[str, NDArray[Any]]
    solver: Solver

    @property
    def converged(self) -> bool:
        """Whether the gap that was asked for was reached."""
        return self.status == "converged"

    def __repr__(self) -> str:
        return (
            f"<Assignment of {self.network.name}: {self.status}, gap {self.relative_gap:.2e}, "
            f"objective {self.objective:.10g}>"
        )
