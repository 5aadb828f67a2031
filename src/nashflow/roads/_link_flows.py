"""What the results of assignment and of learning have in common."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular


def link_table(
    network: Network, flow: Floats, time: Floats, cost: Floats, **more: ArrayLike
) -> Table:
    """The columns of links.csv, one row for each link. `pandas.DataFrame` takes them as is."""
    load = flow + network.background
    return {
        "id": network.link_ids,
        "from": network.node_ids[network.tail],
        "to": network.node_ids[network.head],
        "flow": np.asarray(flow),
        "time": np.asarray(time),
        "cost": np.asarray(cost),
        "volume_capacity": load / np.where(network.capacity > 0, network.capacity, np.nan),
        **{name: np.asarray(values) for name, values in more.items()},
    }


@dataclass(frozen=True, eq=False, repr=False)
class LinkFlows(Tabular):
    """The flow on each link, and its totals. An `Assignment` has all of these.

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

    @property
    def notes(self) -> tuple[str, ...]:
        """Each assumption and oddity that bears on the result."""
        return self.network.notes

    def table(self) -> Table:
        """A row for each link. Several classes each add a column `flow_<name>`, in vehicles."""
        by_class = zip(self.network.classes, self.class_flows, strict=True)
        more = {f"flow_{v.name}": flow for v, flow in by_class if len(self.class_flows) > 1}
        return link_table(self.network, self.flow, self.time, self.cost, **more)
