"""One origin's flow as an acyclic graph in which every edge can be reached from the origin.

The solver's flows are nearly that. Rounding leaves crumbs that nothing feeds, and a run that stops
early may leave cycles, which belong to no trip's route.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.assignment._origins import OriginFlows, edge_of, flow_of
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import LANES

_NEW, _OPEN, _DONE = 0, 1, 2


class Bush(NamedTuple):
    """Work space. The edges into `v` are `first[v]`, then `sibling` of each, until -1.

    Attributes:
        edges: Those that the origin uses, once gathered.
        carried: Its flow on each of those, in the same order.
        flow: The same by edge, less any cycles.
        inflow: Their total, for each vertex in `order`.
        order: The vertices, upstream first.
        cycles: How many were cancelled for this origin, as its one entry.
    """

    edges: Indices
    carried: Floats
    first: Indices
    sibling: Indices
    flow: Floats
    inflow: Floats
    order: Indices
    state: Indices
    cursor: Indices
    stack: Indices
    cycles: Indices


def empty_bush(n_vertices: int, n_edges: int) -> Bush:
    first, order, state, cursor, stack = np.empty((5, n_vertices), np.int32)
    edges, sibling = np.empty(n_edges, np.uint32), np.empty(n_edges, np.int32)
    (carried, flow), inflow, cycles = np.empty((2, n_edges)), np.empty(n_vertices), np.zeros(1, int)
    return Bush(edges, carried, first, sibling, flow, inflow, order, state, cursor, stack, cycles)


@subkernel
def gather(bush: Bush, flows: OriginFlows, block: int, lane: int) -> int:
    """Fill `edges` and `carried` for one origin. Returns how many edges it uses."""
    count = 0
    flow, edge = flow_of(flows.place, block), edge_of(flows.place, block)
    for slot in range(1, flows.size[block]):
        carried = flow[slot, np.uint64(lane)]
        bush.edges[np.uint64(count)] = edge[slot]
        bush.carried[np.uint64(count)] = carried
        count += carried > 0
    return count


@subkernel
def grow(bush: Bush, graph: Graph, edges: Indices, source: int, tips: Indices) -> int:
    """Fill the bush with the flow on the `edges` gathered, from the source as far as the `tips`.

    Returns how many vertices `order` holds: the heads of those edges, and all upstream of them.
    """
    count = _sort(bush, graph, edges, tips)
    for i in range(count):
        _drop_unfed(bush, graph, bush.order[i], source)
    return count


def cancel_cycles(graph: Graph, flows: OriginFlows, included: Mask) -> int:
    """Remove from every origin's flow the cycles among the included edges, and count them."""
    bush, slots = empty_bush(graph.first_in.size - 1, included.size), np.empty(included.size, int)
    return _cancel_cycles(bush, graph, flows, included, slots)


@kernel
def _cancel_cycles(
    bush: Bush, graph: Graph, flows: OriginFlows, included: Mask, slots: Indices
) -> int:
    cycles = 0
    for block in range(flows.size.size):
        count = 0
        flow, edge = flow_of(flows.place, block), edge_of(flows.place, block)
        for slot in range(1, flows.size[block]):
            if included[edge[slot]]:
                slots[count], bush.edges[count], count = slot, edge[slot], count + 1
        edges = bush.edges[:count]
        for lane in range(LANES if count else 0):
            for i in range(count):
                bush.carried[i] = flow[slots[i], lane]
            _sort(bush, graph, edges, edges)
            for i in range(count):
                flow[slots[i], lane] = bush.flow[edges[i]]
            cycles += bush.cycles[0]
    return cycles


@subkernel
def _sort(bush: Bush, graph: Graph, edges: Indices, tips: Indices) -> int:
    for v in range(bush.first.size):
        bush.first[v], bush.state[v] = -1, _NEW
    for i in range(edges.size):
        edge, head = edges[i], graph.head[edges[i]]
        bush.flow[edge], bush.sibling[edge] = bush.carried[i], bush.first[head]
        bush.first[head] = edge
    count = bush.cycles[0] = 0
    for i in range(tips.size):
        if bush.state[graph.head[tips[i]]] == _NEW:
            count = _order_upstream(bush, graph, graph.head[tips[i]], count)
    return count


@subkernel
def _order_upstream(bush: Bush, graph: Graph, tip: int, count: int) -> int:
    """Depth-first search against the flow, which appends each vertex to `order` as it finishes."""
    depth = _push(bush, tip, -1)
    while depth >= 0:
        v = bush.stack[depth]
        edge = bush.cursor[v]
        if edge < 0:
            bush.state[v], bush.order[count] = _DONE, v
            depth, count = depth - 1, count + 1
        elif not bush.flow[edge] > 0 or bush.state[graph.tail[edge]] == _DONE:
            bush.cursor[v] = bush.sibling[edge]
        elif bush.state[graph.tail[edge]] == _NEW:
            depth = _push(bush, graph.tail[edge], depth)
        else:
            depth = _cancel_cycle(bush, graph.tail[edge], depth)
    return count


@subkernel
def _push(bush: Bush, v: int, depth: int) -> int:
    bush.stack[depth + 1], bush.state[v], bush.cursor[v] = v, _OPEN, bush.first[v]
    return depth + 1


@subkernel
def _cancel_cycle(bush: Bush, repeated: int, depth: int) -> int:
    """Empty the thinnest edge of the cycle on top of the stack, and unwind to where it starts."""
    start, least = depth, bush.flow[bush.cursor[repeated]]
    while bush.stack[start] != repeated:
        least = min(least, bush.flow[bush.cursor[bush.stack[start]]])
        bush.state[bush.stack[start]] = _NEW
        start -= 1
    for i in range(start, depth + 1):
        bush.flow[bush.cursor[bush.stack[i]]] -= least
    bush.cycles[0] += 1
    return start


@subkernel
def _drop_unfed(bush: Bush, graph: Graph, v: int, source: int) -> None:
    edge, bush.first[v], bush.inflow[v] = bush.first[v], -1, 0.0
    while edge >= 0:
        following, tail = bush.sibling[edge], graph.tail[edge]
        if bush.flow[edge] > 0 and (tail == source or bush.first[tail] >= 0):
            bush.sibling[edge], bush.first[v] = bush.first[v], edge
            bush.inflow[v] += bush.flow[edge]
        edge = following
