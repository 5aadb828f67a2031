"""Select-link analysis: where the trips on some links come from and go, without listing routes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from nashflow._errors import InputError
from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads._threads import in_order
from nashflow.roads.assignment._bush import Bush, empty_bush, grow
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.modelling._naming import LinkNames, link_keys, pair_keys
from nashflow.roads.modelling._totals import require_assignment
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block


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
    router = solver.router
    chosen = np.pad(selected, (0, router.penalty.size - selected.size))

    def follow(trips: Floats, block: Block) -> Floats:
        bush, flow = empty_bush(router.n_vertices, chosen.size), np.zeros(chosen.size)
        behind, ahead = np.empty((2, router.n_vertices))
        _follow(router.graph, solver.flows, block, chosen, bush, behind, ahead, flow, trips)
        return flow[: network.n_links]

    flow, trips = np.zeros(network.n_links), tuple(np.zeros(len(v.trips)) for v in network.classes)
    for blocks, by_pair in zip(solver.blocks, trips, strict=True):
        flow = sum(in_order(partial(follow, by_pair), blocks, router.threads), flow)
    return Selection(network, selected, flow, trips)


@kernel
def _follow(
    graph: Graph,
    flows: OriginFlows,
    block: Block,
    chosen: Mask,
    bush: Bush,
    behind: Floats,
    ahead: Floats,
    total: Floats,
    trips: Floats,
) -> None:
    for lane in range(block.source.size):
        row = block.start + lane
        if _touches(flows.edge[row], flows.size[row], chosen):
            count = grow(bush, graph, flows, row, block.source[lane])
            _look_behind(graph, bush, count, chosen, behind)
            _look_ahead(graph, bush, count, chosen, behind, ahead, total)
            for pair in range(block.first_pair[lane], block.first_pair[lane + 1]):
                if bush.first[block.sink[pair]] >= 0:
                    trips[pair] = block.volume[pair] * behind[block.sink[pair]]


@subkernel
def _touches(edges: Indices, size: int, chosen: Mask) -> bool:
    touched = False
    for slot in range(size):
        touched |= chosen[edges[slot]]
    return touched


@subkernel
def _look_behind(graph: Graph, bush: Bush, count: int, chosen: Mask, behind: Floats) -> None:
    """The share of the flow at each vertex that has already used a chosen edge."""
    for i in range(count):
        v = bush.order[i]
        edge, marked = bush.first[v], 0.0
        while edge >= 0:
            marked += bush.flow[edge] * (1.0 if chosen[edge] else behind[graph.tail[edge]])
            edge = bush.sibling[edge]
        behind[v] = marked / bush.inflow[v] if marked else 0.0


@subkernel
def _look_ahead(
    graph: Graph, bush: Bush, count: int, chosen: Mask, behind: Floats, ahead: Floats, total: Floats
) -> None:
    """Sum the flow at each vertex that has a chosen edge to come, and add both kinds to `total`."""
    for i in range(count):
        ahead[bush.order[i]] = 0.0
    for i in range(count - 1, -1, -1):
        v = bush.order[i]
        edge = bush.first[v]
        while edge >= 0:
            tail, later = graph.tail[edge], 1.0 if chosen[edge] else ahead[v] / bush.inflow[v]
            ahead[tail] += bush.flow[edge] * later
            total[edge] += bush.flow[edge] * (later + (1 - later) * behind[tail])
            edge = bush.sibling[edge]
