"""What `assign` returns."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads.assignment._rounds import Status
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.formats._write import link_table


@dataclass(frozen=True, eq=False, repr=False)
class Assignment(Tabular):
    """Link flows, in input order, and how far they are from equilibrium.

    Attributes:
        network: The network that was solved, less any trips that were dropped.
        kind: "user" for the user equilibrium, "system" for the system optimum.
        flow: Passenger cars on each link, without the preload.
        class_flows: Vehicles of each class (rows) on each link.
        time: Travel time on each link.
        cost: Time plus the first class's toll and distance terms.
        relative_gap: 1 - (cost if all took a cheapest route) / (total cost), over all routes, for
            these very flows. For the system optimum the costs are marginal ones.
        objective: The Rosenthal potential, or for the system optimum the total cost; tolls and
            distance terms count. NaN where link costs interact, since no potential exists.
        total_travel_time: Over passenger cars, turn penalties included.
        iterations: How many times the gap was measured.
        history: `iteration`, `relative_gap` and `objective` at each measurement.
        solver: The flows by origin, from which routes and warm starts are made.
    """

    network: Network
    kind: str
    flow: Floats
    class_flows: Floats
    time: Floats
    cost: Floats
    relative_gap: float
    objective: float
    total_travel_time: float
    iterations: int
    status: Status
    history: dict[str, NDArray[Any]]
    solver: Solver

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def notes(self) -> tuple[str, ...]:
        return self.network.notes

    def table(self) -> Table:
        """A row for each link. Several classes each add a column `flow_<name>`, in vehicles."""
        by_class = zip(self.network.classes, self.class_flows, strict=True)
        more = {f"flow_{v.name}": flow for v, flow in by_class if len(self.class_flows) > 1}
        return link_table(self.network, self.flow, self.time, self.cost, **more)

    def __repr__(self) -> str:
        return (
            f"<Assignment of {self.network.name}: {self.status}, gap {self.relative_gap:.2e}, "
            f"objective {self.objective:.10g}>"
        )
