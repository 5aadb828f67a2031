"""The state of an assignment, and the steps that improve it: load, search and settle."""

import threading
from functools import partial

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network
from nashflow.roads.assignment._bush import cancel_cycles, empty_bush
from nashflow.roads.assignment._detours import Search, empty_finder, find_detours
from nashflow.roads.assignment._newton import newton_step
from nashflow.roads.assignment._origins import add_rows, load_block, no_flows
from nashflow.roads.assignment._shifts import shift_along
from nashflow.roads.assignment._stream import locate
from nashflow.roads.assignment._traffic import ANCHOR, FLOW, TIME, Traffic, reprice
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._compiled import compiled
from nashflow.roads.paths._router import Block, Router, Workspace

_TRIMS = 2  # of free edges that lead nowhere, which usually leaves none to search for cycles
_PARTS = 8  # of the first load; each costs a customisation
_PASSES = 15  # over all detours between searches, at most


class Solver:
    """Flows by origin under one link cost. An origin is counted once for each class.

    Threads only find things. Every change to shared flows happens on the calling thread, in the
    order of the blocks, so results do not depend on the number of threads.

    Attributes:
        blocks: Each class's origins.
        rows: Class `c` has origins `rows[c]` to `rows[c + 1]`.
        class_flows: Each class's flow on each edge, in passenger cars, as of the last `tally`.
        detours: Those worth keeping from the last search.
    """

    def __init__(self, network: Network, cost: LinkCost, router: Router) -> None:
        self.network, self.cost, self.router = network, cost, router
        self.blocks: list[list[Block]] = []
        self.rows = [0]
        for vehicles in network.classes:
            self.blocks.append(router.blocks(vehicles.trips, self.rows[-1]))
            self.rows.append(self.rows[-1] + sum(b.source.size for b in self.blocks[-1]))
        n_edges = router.penalty.size
        self.flows = no_flows(self.rows[-1], n_edges)
        self.class_flows = np.zeros((len(network.classes), n_edges))
        self.fixed = np.stack([router.edge_cost(network.fixed_cost(v)) for v in network.classes])
        self.fixed_where_open = np.where(np.isinf(self.fixed), 0, self.fixed)
        self.trips = sum(v.pce * float(v.trips.volume.sum()) for v in network.classes)
        self.preload = network.background
        self.detours: Indices = np.zeros(0, np.uint32)
        state = np.zeros((n_edges, 4))
        state[:, ANCHOR] = np.inf
        class_of = np.repeat(np.arange(len(self.blocks), dtype=np.uint32), np.diff(self.rows))
        table, formula = cost.table(self.preload), compiled(cost.formula).address
        self._traffic = Traffic(state, table, formula, self.flows.flow, self.fixed, class_of)
        self._local = threading.local()
        self._count = 0

    @property
    def time(self) -> Floats:
        return self._traffic.state[:, TIME]

    def load(self, classes: list[int]) -> bool:
        """Put these classes on cheapest routes, a part at a time. False if some trip has none.

        Costs rise with each part, and partly anticipate the parts to come.
        """
        parts = min(_PARTS, max((len(self.blocks[c]) for c in classes), default=0))
        settled, loaded = self.class_flows.sum(axis=0), np.zeros(self.time.size)
        routed = True
        for part in range(parts):
            self._price(settled + loaded * (parts / max(part, 1)) ** 0.5)
            for c in classes:
                blocks = self.blocks[c][part::parts]
                metric = self.router.metric(self.time + self.fixed[c])
                work = partial(self._load_block, metric.cost, float(self.network.classes[c].pce))
                for block, ok in zip(blocks, self.router.search(metric, blocks, work), strict=True):
                    add_rows(self.flows, block.start, block.start + block.source.size, loaded)
                    routed &= ok
        return routed

    def tally(self) -> float:
        """Sum the origins' flows afresh and price them exactly. Returns what all trips pay."""
        self.class_flows[:] = 0
        for c, flow in enumerate(self.class_flows):
            add_rows(self.flows, self.rows[c], self.rows[c + 1], flow)
        self._price(self.class_flows.sum(axis=0))
        return self.paid(self.time + self.fixed)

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
        tolerance, self._count = self._traffic.tolerance, 0
        span = np.zeros((self.rows[-1], 2), int)
        locate(self.detours, span)
        cheapest, excess, costs = 0.0, 0.0, self.time + self.fixed
        waiting, kept = [], []
        for vehicles, blocks, cost in zip(self.network.classes, self.blocks, costs, strict=True):
            search = Search(self.router.graph, cost, self.flows, tolerance, self.detours, span)
            find = partial(self._find, search, stop)
            for stream, least, waste in self.router.search(self.router.metric(cost), blocks, find):
                cheapest, excess = cheapest + vehicles.pce * least, excess + waste
                waiting.append(stream)
                while waiting and enough < np.inf and not excess <= enough:
                    kept.append(self._shift(waiting.pop(0), np.inf)[0].copy())
        self.detours = np.concatenate([*kept, *waiting, self.detours[:0]])
        return cheapest, bool(kept)

    def settle(self, goal: float, stop: threading.Event) -> None:
        """Shift along the known detours until their excess cost is below `goal`, or for a while."""
        excess = goal
        for i in range(_PASSES):
            if self._traffic.thorough and i % 4 == 3:
                newton_step(self._traffic, self.detours)
            self.detours, excess = self._shift(self.detours, excess / max(self._count, 1))
            if excess <= goal or stop.is_set():
                break

    def drop_free_cycles(self) -> None:
        """Remove flow that circles where edges cost nothing. No cost or gap betrays it."""
        graph, n = self.router.graph, self.router.n_vertices
        free = ((self.time + self.fixed == 0) & (self.class_flows > 0)).any(axis=0)
        for _ in range(_TRIMS):
            entered = np.bincount(graph.head[free], minlength=n) > 0
            left = np.bincount(graph.tail[free], minlength=n) > 0
            free &= entered[graph.tail] & left[graph.head]
            if not free.any():
                return
        cancel_cycles(empty_bush(n, free.size)._replace(included=free), graph, self.flows)
        self.tally()

    def _shift(self, stream: Indices, heat: float) -> tuple[Indices, float]:
        hot = np.empty(stream.size // 8 + 1, int)
        length, count, excess = shift_along(self._traffic, stream, hot, heat)
        self._count = count if heat < np.inf else self._count + count
        return stream[:length], excess

    def _price(self, assigned: Floats) -> None:
        links = self._traffic.state[: self.network.n_links]
        links[:, FLOW] = flow = assigned[: len(links)] + self.preload
        if not self.cost.separable:
            self._traffic.parameters[:], links[:, ANCHOR] = self.cost.table(flow), np.inf
        reprice(self._traffic)
        sound = np.isfinite(self.time) & (self.time + self.fixed.min(axis=0) >= 0)
        if not sound.all():
            link = int(np.argmin(sound))
            raise InputError(_unsound(self.network, link, assigned[link], self.time + self.fixed))

    def _load_block(self, cost: Floats, pce: float, block: Block, space: Workspace) -> bool:
        graph, passing = self.router.graph, np.zeros(self.router.n_vertices)
        return load_block(graph, cost, block, space.distance, space.tree, self.flows, pce, passing)

    def _find(
        self, search: Search, stop: threading.Event, block: Block, space: Workspace
    ) -> tuple[Indices, float, float]:
        if not hasattr(self._local, "finder"):
            self._local.finder = empty_finder(self.router.n_vertices, search.cost.size)
        finder = self._local.finder
        if stop.is_set():  # only the gap is wanted now
            search = search._replace(tolerance=np.inf)
        end, cheapest, excess = find_detours(search, block, space.distance, space.tree, finder)
        return finder.stream[:end].copy(), cheapest, excess


def _unsound(network: Network, edge: int, flow: float, cost: Floats) -> str:
    name = f"Link {network.link_ids[edge]}" if edge < network.n_links else "A turn"
    return (
        f"{name} costs {cost[:, edge].min():g} at a flow of {flow:g}. Costs must be finite and not "
        "negative: check its capacity, power and toll, and the units of the demand."
    )
