"""The state of an assignment, and the steps that improve it: load, search and settle."""

import threading
from functools import partial

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network
from nashflow.roads.assignment._bush import cancel_cycles
from nashflow.roads.assignment._detours import Found, Search, empty_finder, find_detours
from nashflow.roads.assignment._loading import load_block
from nashflow.roads.assignment._newton import newton_step
from nashflow.roads.assignment._origins import add_blocks, no_flows
from nashflow.roads.assignment._shifts import pass_over, pay_all, shift_along, shift_new
from nashflow.roads.assignment._stream import starts_in
from nashflow.roads.assignment._traffic import ANCHOR, FLOW, TIME, Traffic, reprice
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._compiled import compiled
from nashflow.roads.paths._router import Block, Router, Workspace

_TRIMS = 2  # of free edges that lead nowhere, which usually leaves none to search for cycles
_PARTS = 2, 8  # of the first load, at least and at most; each costs a customisation
_PART = 100_000  # pairs
_PASSES = 15  # over all detours between searches, at most
_CALL, _ROUND = 5000, 10  # fixed costs: of a block in arcs, and of a round in blocks
_TRIAL = 1  # passes, after which steps are small enough to be taken on credit


class Solver:
    """Flows by origin under one link cost. An origin is counted once for each class.

    Threads only find things. Every change to shared flows happens on the calling thread, in the
    order of the blocks, so results do not depend on the number of threads.

    Attributes:
        blocks: Each class's origins, near ones together.
        first_block: Class `c` has blocks `first_block[c]` to `first_block[c + 1]`.
        class_flows: Each class's flow on each edge, in passenger cars, as of the last `tally`.
        costs: What each class then pays on each edge.
        warm: Whether every flow was inherited from an earlier assignment.
        effort: The edges on the last search's detours, for each arc that it swept.
        detours: For each block, those worth keeping from the last search.
    """

    def __init__(self, network: Network, cost: LinkCost, router: Router) -> None:
        self.network, self.cost, self.router = network, cost, router
        self.blocks: list[list[Block]] = []
        self.first_block = [0]
        for vehicles in network.classes:
            self.blocks.append(router.blocks(vehicles.trips, self.first_block[-1], together=True))
            self.first_block.append(self.first_block[-1] + len(self.blocks[-1]))
        n_edges = router.penalty.size
        self.flows = no_flows(self.first_block[-1], n_edges)
        self.class_flows = np.zeros((len(network.classes), n_edges))
        self.fixed = np.stack([router.edge_cost(network.fixed_cost(v)) for v in network.classes])
        self.fixed_where_open = np.where(np.isinf(self.fixed), 0, self.fixed)
        self.trips = sum(v.pce * float(v.trips.volume.sum()) for v in network.classes)
        self.preload, self.costs = network.background, self.fixed
        self._background = np.pad(self.preload, (0, n_edges - network.n_links))
        self.detours: list[Indices] = [np.zeros(0, np.uint32)] * self.first_block[-1]
        self.warm, self.effort = False, 0.0
        state = np.zeros((n_edges, 4))
        state[:, ANCHOR] = np.inf
        class_of = np.repeat(
            np.arange(len(self.blocks), dtype=np.uint32), np.diff(self.first_block)
        )
        table, formula = cost.table(self.preload), compiled(cost.formula).address
        self._traffic = Traffic(state, table, formula, self.flows.flow, self.fixed, class_of)
        self._local = threading.local()

    @property
    def time(self) -> Floats:
        return self._traffic.state[:, TIME]

    def load(self, classes: list[int]) -> bool:
        """Put these classes on cheapest routes, a part at a time. False if some trip has none.

        Costs rise with each part, and partly anticipate the parts to come.
        """
        pairs = sum(len(self.network.classes[c].trips) for c in classes)
        parts = min(
            int(np.clip(pairs // _PART, *_PARTS)),
            max((len(self.blocks[c]) for c in classes), default=0),
        )
        settled, loaded = self.class_flows.sum(axis=0), np.zeros(self.time.size)
        routed = True
        for part in range(parts):
            self._price(settled + loaded * (parts / max(part, 1)) ** 0.5)
            for c in classes:
                blocks = self.blocks[c][part::parts]
                metric = self.router.metric(self.costs[c])
                pce = float(self.network.classes[c].pce)
                work = partial(load_block, self.router.graph, metric.cost, self.flows, pce)
                for block, ok in zip(blocks, self.router.search(metric, blocks, work), strict=True):
                    add_blocks(self.flows, block.number, block.number + 1, loaded)
                    routed &= ok
        return routed

    def tally(self, afresh: bool = True) -> float:
        """Sum the origins' flows and price them exactly. Returns what all trips pay.

        Unless `afresh`, a lone class goes by the running totals, whose rounding adds up.
        """
        if afresh or len(self.class_flows) > 1:
            self.class_flows[:] = 0
            for c, flow in enumerate(self.class_flows):
                add_blocks(self.flows, self.first_block[c], self.first_block[c + 1], flow)
        else:
            self.class_flows[0] = np.maximum(self._traffic.state[:, FLOW] - self._background, 0)
        self._price(self.class_flows.sum(axis=0))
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

    def aim(self, tolerance: float, trust: float, thorough: bool) -> None:
        """Set how finely the next round works.

        A `thorough` one prices exactly, keeps every detour and adds joint Newton steps. That costs
        more than it saves unless single shifts have slowed to a crawl.
        """
        self._traffic = self._traffic._replace(
            tolerance=tolerance, trust=0.0 if thorough else trust, thorough=thorough
        )

    def search(self, enough: float, stop: threading.Event) -> tuple[float, bool]:
        """Find detours that save more than the tolerance, and shift flow along them once.

        No flow moves unless the excess cost is above `enough`. Returns what all trips would have
        paid on cheapest routes, and whether flow moved.
        """
        cheapest, excess, moved, t = 0.0, 0.0, False, self._traffic
        traced = 0
        waiting: list[tuple[int, Found]] = []
        for vehicles, blocks, cost in zip(
            self.network.classes, self.blocks, self.costs, strict=True
        ):
            search = Search(self.router.graph, cost, self.flows, t.tolerance, t.thorough)
            find = partial(self._find, search, stop)
            for number, found in self.router.search(self.router.metric(cost), blocks, find):
                cheapest, excess = cheapest + vehicles.pce * found.cheapest, excess + found.excess
                self.detours[number] = found.stream
                traced += found.stream.size // 2
                waiting.append((number, found))
                while waiting and enough < np.inf and not excess <= enough:
                    (number, found), moved = waiting.pop(0), True
                    self.detours[number] = shift_new(t, found.stream, found.queue)
        arcs, n_blocks = self.router.hierarchy.upper.size, len(self.detours)
        self.effort = traced / ((arcs + _CALL) * (n_blocks + _ROUND))
        return cheapest, moved

    def settle(self, goal: float, stop: threading.Event) -> None:
        """Shift along the known detours until their excess cost is below `goal`, or for a while."""
        t, stream, excess = self._traffic, np.concatenate(self.detours), goal
        p = pass_over(stream, starts_in(stream))
        for i in range(_PASSES):
            if t.thorough and i % 4 == 1:
                newton_step(t, stream, p.starts)
            credit = i >= _TRIAL and not t.thorough
            count, excess = shift_along(t, p, excess / max(p.starts.size, 1), credit)
            p = p._replace(starts=p.starts[:count])
            if excess <= goal or stop.is_set():
                break
        pay_all(t, p)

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
        cancel_cycles(graph, self.flows, free)
        self.tally()

    def _price(self, assigned: Floats) -> None:
        state, n_links = self._traffic.state, self.network.n_links
        state[:, FLOW] = flow = assigned + self._background
        if not self.cost.separable:
            self._traffic.parameters[:], state[:, ANCHOR] = self.cost.table(flow[:n_links]), np.inf
        reprice(self._traffic)
        time = self.time.copy()
        self.costs = time + self.fixed
        if not (time.max() < np.inf and self.costs.min() >= 0):
            link = int(np.argmin(np.isfinite(time) & (self.costs.min(axis=0) >= 0)))
            raise InputError(_unsound(self.network, link, assigned[link], self.costs))

    def _find(
        self, search: Search, stop: threading.Event, block: Block, space: Workspace
    ) -> tuple[int, Found]:
        if not hasattr(self._local, "finder"):
            self._local.finder = empty_finder(self.router.n_vertices, search.cost.size)
        if stop.is_set():  # only the gap is wanted now
            search = search._replace(tolerance=np.inf)
        earlier = self.detours[block.number]
        return block.number, find_detours(search, earlier, self._local.finder, block, space)


def _unsound(network: Network, edge: int, flow: float, cost: Floats) -> str:
    name = f"Link {network.link_ids[edge]}" if edge < network.n_links else "A turn"
    return (
        f"{name} costs {cost[:, edge].min():g} at a flow of {flow:g}. Costs must be finite and not "
        "negative: check its capacity, power and toll, and the units of the demand."
    )
