"""Distances from every origin of a network, a block of origins at a time, on all cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network, Trips
from nashflow.roads._threads import in_order, thread_count
from nashflow.roads.paths._elimination import eliminate
from nashflow.roads.paths._graph import expand, graph_of
from nashflow.roads.paths._hierarchy import Metric, customise, hierarchy_of, sweep
from nashflow.roads.paths._lanes import LANES
from nashflow.roads.paths._tree import Tree, empty_tree

_WORTH_THREADS = 2000  # arcs; below it, handing a block to a thread costs more than the block


class Block(NamedTuple):
    """Up to `LANES` origins.

    The origin in `lane` owns pairs `first_pair[lane]` to `end_pair[lane]` of the whole trip table,
    whose destinations are the vertices in `sink`.
    """

    number: int
    source: Indices
    first_pair: Indices
    end_pair: Indices
    sink: Indices
    volume: Floats


class Workspace(NamedTuple):
    """One thread's arrays. `distance[v, lane]` holds the distances of its current block."""

    distance: Floats
    reached: Mask
    tree: Tree


class Router:
    """Shortest paths on one network, under costs that change.

    Attributes:
        graph: The edges: the network's links in order, then any turns.
        penalty: The time that each edge adds as a turn.
        source: The vertex at which each node's trips start.
        sink: The vertex at which each node's trips end.
        place: For each node, a number that is close to those of nodes nearby.
    """

    def __init__(self, network: Network, threads: int | None = None) -> None:
        edges = expand(network)
        rank, lower, upper = eliminate(edges.n_vertices, edges.tail, edges.head)
        self.graph = graph_of(edges.n_vertices, rank[edges.tail], rank[edges.head])
        self.hierarchy = hierarchy_of(self.graph, lower, upper)
        self.n_vertices, self.penalty = edges.n_vertices, edges.penalty
        self.source = rank[edges.source].astype(np.uint32)
        self.sink = rank[edges.sink].astype(np.uint32)
        lowest_next = np.full(edges.n_vertices, edges.n_vertices, np.uint32)
        np.minimum.at(lowest_next, self.graph.tail, self.graph.head)
        self.place = lowest_next[self.source]
        self.threads = thread_count(threads)
        self._workspaces: dict[int, Workspace] = {}

    @property
    def busy_threads(self) -> int:
        """How many threads a search keeps busy."""
        return self.threads if self.hierarchy.upper.size >= _WORTH_THREADS else 1

    def edge_cost(self, link_cost: Floats) -> Floats:
        """Link costs, followed by the turn penalties."""
        return np.concatenate((link_cost, self.penalty[link_cost.size :]))

    def metric(self, edge_cost: Floats) -> Metric:
        return customise(self.hierarchy, edge_cost)

    def blocks(self, trips: Trips, start: int = 0, together: bool = False) -> list[Block]:
        """The table's origins, in order or with near ones `together`, numbered from `start`."""
        changes = np.flatnonzero(trips.origin[1:] != trips.origin[:-1]) + 1
        edges = np.concatenate(([0], changes, [len(trips)])) if len(trips) else np.zeros(1, int)
        first, end = edges[:-1], edges[1:]
        if together:
            order = np.argsort(self.place[trips.origin[first]], kind="stable")
            first, end = first[order], end[order]
        source, sink = self.source[trips.origin[first]], self.sink[trips.destination]
        parts = (slice(i, i + LANES) for i in range(0, source.size, LANES))
        return [
            Block(number, source[part], first[part], end[part], sink, trips.volume)
            for number, part in enumerate(parts, start)
        ]

    def search[Result](
        self, metric: Metric, blocks: Iterable[Block], use: Callable[[Block, Workspace], Result]
    ) -> Iterator[Result]:
        """Call `use` on each block's distances, on any thread, and yield its results in order."""

        def run(block: Block) -> Result:
            space = self._workspace()
            sweep(self.hierarchy, metric.weight, block.source, space.distance, space.reached)
            space.tree.entries.made.fill(False)
            return use(block, space)

        return in_order(run, list(blocks), self.busy_threads)

    def pair_costs(self, edge_cost: Floats, trips: Trips) -> Floats:
        """The cheapest route's cost for each pair; infinite where there is none."""
        costs = np.empty(len(trips))

        def read(block: Block, space: Workspace) -> None:
            _read_pairs(block, space.distance, costs)

        list(self.search(self.metric(edge_cost), self.blocks(trips), read))
        return costs

    def _workspace(self) -> Workspace:
        thread, n = threading.get_ident(), self.n_vertices
        if thread not in self._workspaces:
            cells = np.empty(n * LANES + 8)
            skip = -cells.ctypes.data % 64 // 8  # so that rows start on cache lines
            distance = cells[skip : skip + n * LANES].reshape(n, LANES)
            self._workspaces[thread] = Workspace(distance, np.zeros(n, bool), empty_tree(n))
        return self._workspaces[thread]


@kernel
def _read_pairs(block: Block, distance: Floats, costs: Floats) -> None:
    for lane in range(block.source.size):
        for pair in range(block.first_pair[lane], block.end_pair[lane]):
            costs[pair] = distance[block.sink[pair], lane]
