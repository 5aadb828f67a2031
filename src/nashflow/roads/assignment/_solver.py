"""The state of an assignment: flows by origin, their totals, and what those cost."""

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network
from nashflow.roads.assignment._bush import cancel_cycles
from nashflow.roads.assignment._origins import FlowStore, add_blocks
from nashflow.roads.assignment._traffic import ANCHOR, FLOW, TIME, Traffic, reprice
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._compiled import compiled
from nashflow.roads.paths._router import Block, Router

_TRIMS = 2  # of free edges that lead nowhere, which usually leaves none to search for cycles


class Solver:
    """Flows by origin under one link cost. An origin is counted once for each class.

    Attributes:
        blocks: Each class's origins, near ones together.
        first_block: Class `c` has blocks `first_block[c]` to `first_block[c + 1]`.
        class_flows: Each class's flow on each edge, in passenger cars, as of the last `tally`.
        costs: What each class pays on each edge, as of the last `price`.
        detours: For each block, those worth keeping from the last search.
        warm: Whether every flow was inherited from an earlier assignment.
    """

    def __init__(self, network: Network, cost: LinkCost, router: Router) -> None:
        self.network, self.cost, self.router = network, cost, router
        self.blocks: list[list[Block]] = []
        self.first_block = [0]
        for vehicles in network.classes:
            self.blocks.append(router.blocks(vehicles.trips, self.first_block[-1], together=True))
            self.first_block.append(self.first_block[-1] + len(self.blocks[-1]))
        n_edges = router.penalty.size
        self.store = FlowStore(self.first_block[-1], n_edges)
        self.flows = self.store.flows
        self.class_flows = np.zeros((len(network.classes), n_edges))
        self.fixed = np.stack([router.edge_cost(network.fixed_cost(v)) for v in network.classes])
        self.trips = sum(v.pce * float(v.trips.volume.sum()) for v in network.classes)
        self.preload, self.costs = network.background, self.fixed
        self._background = np.pad(self.preload, (0, n_edges - network.n_links))
        self.detours: list[Indices] = [np.zeros(0, np.uint32)] * self.first_block[-1]
        self.warm = False
        state = np.zeros((n_edges, 4))
        state[:, ANCHOR] = np.inf
        class_of = np.arange(len(self.blocks), dtype=np.uint32).repeat(np.diff(self.first_block))
        table = cost.table(self.preload)
        formula = compiled(cost.formula).address
        self.traffic = Traffic(state, table, formula, self.flows.place, self.fixed, class_of)

    @property
    def time(self) -> Floats:
        return self.traffic.state[:, TIME]

    def tally(self, afresh: bool = True) -> float:
        """Sum the origins' flows and price them exactly. Returns what all trips pay.

        Unless `afresh`, a lone class goes by the running totals, whose rounding adds up.
        """
        if afresh or len(self.class_flows) > 1:
            self.class_flows[:] = 0
            for c, flow in enumerate(self.class_flows):
                add_blocks(self.flows, self.first_block[c], self.first_block[c + 1], flow)
        else:
            self.class_flows[0] = np.maximum(self.traffic.state[:, FLOW] - self._background, 0)
        self.price(self.class_flows.sum(axis=0))
        return self.paid(self.costs)

    def paid(self, cost: Floats) -> float:
        """The total of `cost[class, edge]` over the flows. An unused ban costs nothing."""
        return float((np.where(self.class_flows > 0, cost, 0) * self.class_flows).sum())

    def potential(self) -> float:
        """The integral of the costs up to the tallied flows; NaN if link costs interact."""
        if not self.cost.separable:
            return np.nan
        flow = self.class_flows.sum(axis=0)[: self.network.n_links]
        area = self.cost.integral(self.preload + flow).sum()
        if self.network.preload is not None:
            area -= self.cost.integral(self.preload).sum()
        return float(area) + self.paid(self.fixed)

    def drop_free_cycles(self) -> None:
        """Remove flow that circles where edges cost nothing. No cost or gap betrays it."""
        graph, n = self.router.graph, self.router.n_vertices
        free = ((self.costs == 0) & (self.class_flows > 0)).any(axis=0)
        for _ in range(_TRIMS):
            entered = np.bincount(graph.head[free], minlength=n) > 0
            left = np.bincount(graph.tail[free], minlength=n) > 0
            free &= entered[graph.tail] & left[graph.head]
            if not free.any():
                return
        if cancel_cycles(graph, self.flows, free):
            self.tally()

    def price(self, assigned: Floats) -> None:
        """Set every edge's total to the `assigned` flow and the preload, and cost it exactly."""
        state, n_links = self.traffic.state, self.network.n_links
        state[:, FLOW] = flow = assigned + self._background
        if not self.cost.separable:
            self.traffic.parameters[:], state[:, ANCHOR] = self.cost.table(flow[:n_links]), np.inf
        reprice(self.traffic)
        time = self.time.copy()
        self.costs = time + self.fixed
        if not (time.max() < np.inf and self.costs.min() >= 0):
            link = int(np.argmin(np.isfinite(time) & (self.costs.min(axis=0) >= 0)))
            raise InputError(_unsound(self.network, link, assigned[link], self.costs))


def _unsound(network: Network, edge: int, flow: float, cost: Floats) -> str:
    name = f"Link {network.link_ids[edge]}" if edge < network.n_links else "A turn"
    return (
        f"{name} costs {cost[:, edge].min():g} at a flow of {flow:g}. Costs must be finite and not "
        "negative: check its capacity, power and toll, and the units of the demand."
    )
