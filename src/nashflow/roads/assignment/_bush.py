"""One origin's flow as an acyclic graph in which every edge can be reached from the origin.

The solver's flows are nearly that. Rounding leaves crumbs that nothing feeds, and a run that stops
early may leave cycles, which belong to no trip's route.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.paths._graph import Graph

_NEW, _OPEN, _DONE = 0, 1, 2


class Bush(NamedTuple):
    """Work space. The edges into `v` are `first[v]`, then `sibling` of each, until -1.

    Attributes:
        included: The edges to consider.
        flow: On each of those edges.
        inflow: Their total, for each vertex in `order`.
        order: The vertices, upstream first.
        cycles: How many were cancelled for this origin, as its one entry.
    """

    included: Mask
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
    included, sibling = np.ones(n_edges, bool), np.empty(n_edges, np.int32)
    flow, inflow, cycles = np.empty(n_edges), np.empty(n_vertices), np.zeros(1, int)
    return Bush(included, first, sibling, flow, inflow, order, state, cursor, stack, cycles)


@subkernel
def grow(bush: Bush, graph: Graph, edges: Indices, flow: Floats, source: int, tips: Indices) -> int:
    """Fill the bush with an origin's `flow` on its `edges`, from the source as far as the `tips`.

    Returns how many vertices `order` holds: the heads of those edges, and all upstream of them.
    """
    count = _sort(bush, graph, edges, flow, tips)
    for i in range(count):
        _drop_unfed(bush, graph, bush.order[i], source)
    return count


@kernel
def cancel_cycles(bush: Bush, graph: Graph, flows: OriginFlows) -> None:
    """Remove from every origin's flow the cycles among the included edges."""
    for row in range(flows.size.size):
        edges, flow = flows.edge[row, : flows.size[row]], flows.flow[row]
        _sort(bush, graph, edges, flow, edges)
        for slot in range(edges.size):
            if bush.included[edges[slot]]:
                flow[slot] = bush.flow[edges[slot]]


@subkernel
def _sort(bush: Bush, graph: Graph, edges: Indices, flow: Floats, tips: Indices) -> int:
    for v in range(bush.first.size):
        bush.first[v], bush.state[v] = -1, _NEW
    for slot in range(edges.size):
        edge = edges[slot]
        if bush.included[edge]:
            head = graph.head[edge]
            bush.flow[edge], bush.sibling[edge] = flow[slot], bush.first[head]
            bush.first[head] = edge
    count = bush.cycles[0] = 0
    for i in range(tips.size):
        if bush.included[tips[i]] and bush.state[graph.head[tips[i]]] == _NEW:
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
