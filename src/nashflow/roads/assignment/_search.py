"""A search: finding every block's detours, and shifting flow along them once.

Threads only find things. Every change to shared flows happens on the calling thread, in the order
of the blocks, so results do not depend on the number of threads.
"""

import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from nashflow.roads.assignment._detours import Finder, Found, Search, empty_finder, find_detours
from nashflow.roads.assignment._listing import LONGEST_STREAM, NO_SLOTS, NO_STREAM, empty_listing
from nashflow.roads.assignment._origins import ROOM
from nashflow.roads.assignment._shifts import shift_new
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.assignment._traffic import Traffic
from nashflow.roads.paths._router import Block, Workspace

_CALL, _ROUND = 5000, 10  # fixed costs: of a block, in arcs swept, and of a round, in blocks


class Searched(NamedTuple):
    """What all trips would have paid on cheapest routes, and whether flow moved.

    `effort` is the number of edges on the detours for each arc that was swept.
    """

    cheapest: float
    moved: bool
    effort: float


class Searcher:
    """Searches on one solver's flows. Once `stop` is set they only measure."""

    def __init__(self, solver: Solver, stop: threading.Event) -> None:
        self._solver, self._stop = solver, stop
        self._finders: dict[int, Finder] = {}

    def search(self, traffic: Traffic, blocks: list[list[Block]], enough: float) -> Searched:
        """Search these blocks of each class. No flow moves unless the excess passes `enough`."""
        detours, cheapest, excess, moved, traced = self._solver.detours, 0.0, 0.0, False, 0
        waiting: deque[Found] = deque()
        for pce, found in self._findings(traffic, blocks):
            cheapest, excess = cheapest + pce * found.cheapest, excess + found.excess
            detours[found.block], traced = found.stream, traced + found.stream.size // 2
            waiting.append(found)
            while waiting and enough < np.inf and not excess <= enough:
                found, moved = waiting.popleft(), True
                detours[found.block] = shift_new(traffic, found.stream, found.queue)
        swept = (self._solver.router.hierarchy.upper.size + _CALL) * (len(detours) + _ROUND)
        return Searched(cheapest, moved, traced / swept)

    def _findings(self, t: Traffic, blocks: list[list[Block]]) -> Iterator[tuple[float, Found]]:
        solver, router = self._solver, self._solver.router
        for vehicles, own, cost in zip(solver.network.classes, blocks, solver.costs, strict=True):
            search = Search(router.graph, cost, solver.flows, t.tolerance, t.thorough)
            for found in router.search(router.metric(cost), own, partial(self._find, search)):
                yield vehicles.pce, found

    def _find(self, search: Search, block: Block, space: Workspace) -> Found:
        thread, earlier = threading.get_ident(), self._solver.detours[block.number]
        if thread not in self._finders:
            self._finders[thread] = empty_finder(len(space.distance), search.cost.size)
        if self._stop.is_set():
            search = search._replace(tolerance=np.inf, thorough=False)
        while True:  # A search that ran out of room has changed no flow, and is made again.
            found = find_detours(search, earlier, self._finders[thread], block, space)
            if not self._made_room(thread, block.number):
                return found

    def _made_room(self, thread: int, block: int) -> bool:
        finder, store = self._finders[thread], self._solver.store
        used, n_edges = finder.listing.used, finder.listing.slot.size
        if used[NO_SLOTS]:
            store.reserve(block, store.flows.place[block, ROOM])
        per_edge = finder.listing.stream.size // n_edges
        if longer := bool(used[NO_STREAM]) and per_edge < LONGEST_STREAM:
            self._finders[thread] = finder._replace(listing=empty_listing(n_edges, 4 * per_edge))
        return longer or bool(used[NO_SLOTS])
