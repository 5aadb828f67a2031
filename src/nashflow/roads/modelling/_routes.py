"""Routes and their flows, peeled off each origin's link flows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads.assignment._bush import Bush, empty_bush, gather, grow
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.modelling._naming import pair_keys, zone_nodes
from nashflow.roads.modelling._spelling import Words, lines
from nashflow.roads.modelling._totals import edge_costs, require_assignment
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block, Workspace
from nashflow.roads.paths._tree import Tree, climb, plant

_CRUMB = 1e-13  # of an origin's trips: less than this gets no route of its own


@dataclass(frozen=True, eq=False, repr=False)
class Routes(Tabular):
    """Routes in order of class and pair. Route `r` takes `links[first[r] : first[r + 1]]`.

    Route flows at equilibrium are not unique. These are one set that gives its link flows.

    Attributes:
        vehicle_class: The position of each route's class.
        pair: The position of its pair in that class's trips.
        origin: The position of its first node.
        destination: The position of its last node.
        flow: Vehicles. Those of a pair's routes add up to its demand.
        cost: To one vehicle: time, turn penalties, toll and distance terms.
    """

    network: Network
    vehicle_class: Indices
    pair: Indices
    origin: Indices
    destination: Indices
    flow: Floats
    cost: Floats
    first: Indices
    links: Indices

    caveat: ClassVar[str] = (
        "Route flows at equilibrium are not unique: these are one set that gives its link flows."
    )

    def __len__(self) -> int:
        return self.flow.size

    def link_ids(self, route: int) -> NDArray[Any]:
        """The ids of one route's links, in order."""
        return self.network.link_ids[self._links(route)]

    def node_ids(self, route: int) -> NDArray[Any]:
        """The ids of one route's nodes, in order."""
        nodes = np.append(self.origin[route], self.network.head[self._links(route)])
        return self.network.node_ids[nodes]

    def table(self) -> Table:
        """A row for each route, with its `nodes` and `links` as ids between spaces."""
        network = self.network
        keys = pair_keys(network, self.vehicle_class, self.origin, self.destination)
        nodes = Words.of(network.node_ids)
        heads = nodes._replace(span=nodes.span[network.head])
        texts = {
            "nodes": lines(heads, self.links, self.first, nodes.span[self.origin]),
            "links": lines(Words.of(network.link_ids), self.links, self.first),
        }
        return keys | {"flow": self.flow, "cost": self.cost} | texts

    def _links(self, route: int) -> Indices:
        return self.links[self.first[:-1][route] : self.first[1:][route]]

    def __repr__(self) -> str:
        return f"<{len(self):,} routes. {self.caveat}>"


class _Found(NamedTuple):
    """Routes as they are written, with each one's number of links."""

    pair: Indices
    flow: Floats
    cost: Floats
    length: Indices
    links: Indices


class _Task(NamedTuple):
    """What peeling one class needs. Edges from `n_links` on are turns."""

    graph: Graph
    flows: OriginFlows
    cost: Floats
    pce: float
    wanted: Mask
    n_links: int


def route_flows(assignment: Assignment, origins: Any = None, destinations: Any = None) -> Routes:
    """Split an assignment into routes, each pair taking its origin's widest remaining one first.

    Route flows at equilibrium are not unique; only link flows and costs are.

    Args:
        assignment: The result of `assign`.
        origins: The ids of the zones to cover, by default all. On a large city all the routes
            take about 4 bytes for each link of each route.
        destinations: Likewise.
    """
    require_assignment(assignment)
    network = assignment.network
    starts, ends = _chosen(network, origins), _chosen(network, destinations)
    found, keys = [_room(0, 0)], []
    for c, vehicles in enumerate(network.classes):
        trips = vehicles.trips
        parts = _of_class(assignment, c, starts[trips.origin] & ends[trips.destination])
        pair = np.concatenate([found[0].pair, *(part.pair for part in parts)])
        keys.append((np.full(pair.size, c, np.int32), trips.origin[pair], trips.destination[pair]))
        found += parts
    pair, flow, cost, length, links = map(np.concatenate, zip(*found, strict=True))
    classes, origin, destination = map(np.concatenate, zip(*keys, strict=True))
    first = np.append(0, np.cumsum(length, dtype=np.int64))
    return Routes(network, classes, pair, origin, destination, flow, cost, first, links)


def _chosen(network: Network, zones: Any) -> Mask:
    chosen = np.full(network.n_nodes, zones is None)
    if zones is not None:
        chosen[zone_nodes(network, zones)] = True
    return chosen


def _of_class(assignment: Assignment, c: int, wanted: Mask) -> list[_Found]:
    solver, network, cost = assignment.solver, assignment.network, edge_costs(assignment, c)
    router, pce = solver.router, float(network.classes[c].pce)
    task = _Task(router.graph, solver.flows, cost, pce, wanted, network.n_links)
    blocks = [b for b in solver.blocks[c] if any(wanted[part].any() for part in _pairs(b))]
    found = router.search(router.metric(cost), blocks, partial(_of_block, task))
    return sorted(chain.from_iterable(found), key=lambda origin: origin.pair[0])


def _pairs(block: Block) -> Iterator[slice]:
    return map(slice, block.first_pair.tolist(), block.end_pair.tolist(), strict=True)


def _of_block(task: _Task, block: Block, space: Workspace) -> list[_Found]:
    """A route either empties an edge or ends a pair, which bounds their number but not length."""
    bush, lanes = empty_bush(space.tree.via.size, task.cost.size), block.source.size
    pairs, ends = (block.end_pair - block.first_pair).sum(), np.zeros((lanes + 1, 2), int)
    n_links = 128 * pairs
    while True:
        found = _room(pairs + lanes * task.flows.size[block.number], n_links)
        _peel(task, block, space.distance, space.tree, bush, found, ends)
        n_links = ends[-1, 1]
        if n_links <= found.links.size:
            return [_part(found, *both) for both in pairwise(ends.tolist()) if both[0] < both[1]]


def _part(found: _Found, start: list[int], end: list[int]) -> _Found:
    routes, links = map(slice, start, end, strict=True)
    return _Found._make(
        (*(column[routes].copy() for column in found[:-1]), found[-1][links].copy())
    )


def _room(n_routes: int, n_links: int) -> _Found:
    pair, length = np.empty((2, n_routes), np.int32)
    return _Found(pair, np.empty(n_routes), np.empty(n_routes), length, np.empty(n_links, np.int32))


@kernel
def _peel(
    task: _Task,
    block: Block,
    distance: Floats,
    tree: Tree,
    bush: Bush,
    found: _Found,
    ends: Indices,
) -> None:
    """`ends` counts the routes and links before each lane. Any that do not fit are only counted."""
    graph, n_routes, n_links = task.graph, 0, 0
    for lane in range(block.source.size):
        source, pairs = block.source[lane], range(block.first_pair[lane], block.end_pair[lane])
        edges = bush.edges[: gather(bush, task.flows, block.number, lane)]
        grow(bush, graph, edges, source, edges)
        plant(tree, source)
        crumb = 0.0
        for pair in pairs:
            crumb += _CRUMB * block.volume[pair]
        for pair in pairs:
            left, sink = block.volume[pair], block.sink[pair]
            while left > 0:
                if bush.first[sink] >= 0:
                    depth, width = _widest(bush, graph, sink)
                else:  # so few trips that the solver dropped them as rounding
                    climb(graph, task.cost, distance, lane, tree, sink, -1.0)
                    depth, width = _cheapest(bush, graph, tree, sink), 0.0
                room = width / task.pce
                if room <= crumb and left < block.volume[pair]:
                    if task.wanted[pair]:
                        found.flow[n_routes - 1] += left
                    break
                whole = room <= crumb or left - room <= crumb
                for i in range(depth):
                    bush.flow[bush.stack[i]] -= left * task.pce if whole else width
                if task.wanted[pair]:
                    found.pair[n_routes], found.flow[n_routes] = pair, left if whole else room
                    n_links = _write(task, bush.stack, depth, found, n_routes, n_links)
                    n_routes += 1
                left = 0.0 if whole else left - room
        ends[lane + 1, 0], ends[lane + 1, 1] = n_routes, n_links


@subkernel
def _widest(bush: Bush, graph: Graph, sink: int) -> tuple[int, float]:
    """Stack the edges with most flow left, back to the origin. Returns their number and least."""
    depth, width, edge = 0, np.inf, bush.first[sink]
    while edge >= 0:
        best, other = np.uint32(edge), bush.sibling[np.uint32(edge)]
        while other >= 0:
            best = np.uint32(other) if bush.flow[other] > bush.flow[best] else best
            other = bush.sibling[other]
        bush.stack[depth] = best
        depth, width, edge = depth + 1, min(width, bush.flow[best]), bush.first[graph.tail[best]]
    return depth, width


@subkernel
def _cheapest(bush: Bush, graph: Graph, tree: Tree, sink: int) -> int:
    depth, edge = 0, tree.via[sink]
    while edge >= 0:
        bush.stack[depth] = edge
        depth, edge = depth + 1, tree.via[graph.tail[edge]]
    return depth


@subkernel
def _write(task: _Task, stack: Indices, depth: int, found: _Found, route: int, start: int) -> int:
    end, cost = start, 0.0
    for i in range(depth - 1, -1, -1):
        edge = np.uint32(stack[i])
        cost += task.cost[edge]
        if edge < task.n_links:
            if end < found.links.size:
                found.links[end] = edge
            end += 1
    found.cost[route], found.length[route] = cost, end - start
    return end
