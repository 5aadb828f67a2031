"""Select-link analysis: where the trips on some links come from and go, without listing routes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Mask
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads._threads import in_order
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.modelling._following import batches, selected_flow
from nashflow.roads.modelling._naming import LinkNames, link_keys, pair_keys
from nashflow.roads.modelling._totals import require_assignment


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """The trips that use at least one of the `selected` links.

    Attributes:
        flow: Their passenger cars on each link.
        trips: For each class, how many vehicles of each of its pairs they are.
    """

    network: Network
    selected: Mask
    flow: Floats
    trips: tuple[Floats, ...]

    caveat: ClassVar[str] = (
        "Select-link flows at equilibrium are not unique: here an origin's trips that pass a node "
        "share the ways into it in the same proportions, whatever their destinations."
    )

    @property
    def total(self) -> float:
        """The trips in passenger cars, each counted once. For one link, its flow."""
        by_class = zip(self.network.classes, self.trips, strict=True)
        return float(sum(vehicles.pce * trips.sum() for vehicles, trips in by_class))

    def table(self) -> Table:
        """A row for each link."""
        return link_keys(self.network) | {"selected": self.selected, "flow": self.flow}

    def pair_table(self) -> Table:
        """A row for each class and pair with selected `trips`, beside its whole `demand`."""
        tables = [vehicles.trips for vehicles in self.network.classes]
        classes = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        trips = np.concatenate(self.trips)
        origin, destination, demand = (
            np.concatenate([getattr(table, name) for table in tables])[trips > 0]
            for name in ("origin", "destination", "volume")
        )
        keys = pair_keys(self.network, classes[trips > 0], origin, destination)
        return keys | {"trips": trips[trips > 0], "demand": demand}

    def __repr__(self) -> str:
        return f"<Selection of {self.total:.8g} passenger cars. {self.caveat}>"


def select_link(assignment: Assignment, links: Any) -> Selection:
    """Follow the trips that use a link, or any of a list of links.

    A link is named by its id, by "from->to", or by the tuple (from, to). The answer is not unique
    at equilibrium; `Selection.caveat` says which one this is.
    """
    require_assignment(assignment)
    network, solver = assignment.network, assignment.solver
    selected = LinkNames(network).several(links)
    if not selected.any():
        raise InputError("No link is selected. Give a link's id, or its nodes as 'from->to'.")
    flow, trips = np.zeros(network.n_links), tuple(np.zeros(len(v.trips)) for v in network.classes)
    for blocks, by_pair in zip(solver.blocks, trips, strict=True):
        follow = partial(selected_flow, solver, selected, by_pair)
        flow = sum(in_order(follow, batches(blocks, solver.flows), solver.router.threads), flow)
    return Selection(network, selected, flow, trips)
