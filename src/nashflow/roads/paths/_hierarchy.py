"""A contraction hierarchy, its weights under given costs, and the sweep that yields distances.

Vertices are numbered by rank. Every shortest route has a twin of equal cost that climbs arcs to
one vertex and then descends, so a pass up and a pass down find all distances without a queue.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.paths._graph import Graph, grouped
from nashflow.roads.paths._lanes import filled, least, load, load_pair, plus, store, swapped

UP, DOWN = 0, 1


class Hierarchy(NamedTuple):
    """Arcs from a lower vertex to an upper one, sorted by both.

    The arcs above `v` are `first_up[v]` to `first_up[v + 1]`, and those below it are listed in
    `below[first_below[v] : first_below[v + 1]]`. `edge_slot` is 2 * arc + direction.
    """

    lower: Indices
    upper: Indices
    first_up: Indices
    below: Indices
    first_below: Indices
    edge_slot: Indices


class Metric(NamedTuple):
    """Each edge's cost, and each arc's weight going `UP` and `DOWN`."""

    cost: Floats
    weight: Floats


def hierarchy_of(graph: Graph, lower: Indices, upper: Indices) -> Hierarchy:
    n = graph.first_in.size - 1
    keys = np.sort(lower * n + upper)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    lower, upper = np.divmod(keys, max(n, 1))
    sends, receives = (np.bincount(end, minlength=n) > 0 for end in (graph.tail, graph.head))
    passable = np.flatnonzero((sends & receives)[lower])
    below, first_below = grouped(upper[passable], n)
    first_up = np.concatenate(([0], np.cumsum(np.bincount(lower, minlength=n))))
    parts = lower, upper, first_up, passable[below], first_below, graph.tail
    hierarchy = Hierarchy(*(part.astype(np.uint32) for part in parts))
    _place_edges(hierarchy, graph)
    return hierarchy


@kernel
def _place_edges(h: Hierarchy, graph: Graph) -> None:
    """Fill `edge_slot`, by bisection among the arcs above each edge's lower end."""
    for edge in range(graph.tail.size):
        tail, head = graph.tail[edge], graph.head[edge]
        arc, end = np.int64(h.first_up[min(tail, head)]), np.int64(h.first_up[min(tail, head) + 1])
        while arc + 1 < end:
            middle = (arc + end) // 2
            arc, end = (middle, end) if h.upper[middle] <= max(tail, head) else (arc, middle)
        h.edge_slot[edge] = 2 * (h.upper.size if tail == head else arc) + (tail > head)


def customise(hierarchy: Hierarchy, cost: Floats) -> Metric:
    """Weigh the arcs for the given non-negative edge costs."""
    weight = np.full((hierarchy.upper.size + 1, 2), np.inf)  # self-loops land in the spare row
    _push_through_triangles(hierarchy, cost, weight, np.empty((hierarchy.first_up.size, 2)))
    return Metric(cost, weight)


@kernel
def _push_through_triangles(h: Hierarchy, cost: Floats, weight: Floats, best: Floats) -> None:
    for edge in range(cost.size):
        arc, way = h.edge_slot[edge] >> 1, h.edge_slot[edge] & 1
        weight[arc, way] = min(weight[arc, way], cost[edge])
    for u in range(h.first_up.size - 1):
        if h.first_below[u] < h.first_below[u + 1]:
            for arc in range(h.first_up[u], h.first_up[u + 1]):
                store(best, h.upper[arc], load_pair(weight, arc))
            for i in range(h.first_below[u], h.first_below[u + 1]):
                _offer_detours(h, h.below[i], weight, best)
            for arc in range(h.first_up[u], h.first_up[u + 1]):
                store(weight, arc, load_pair(best, h.upper[arc]))


@subkernel
def _offer_detours(h: Hierarchy, dip: int, weight: Floats, best: Floats) -> None:
    """Try going down arc `dip` and up again to each higher vertex, and the way back."""
    there = swapped(load_pair(weight, dip))
    for arc in range(np.uint32(dip + 1), h.first_up[np.uint64(h.lower[dip] + 1)]):
        w = h.upper[arc]
        store(best, w, least(load_pair(best, w), plus(there, load_pair(weight, arc))))


@kernel
def sweep(h: Hierarchy, weight: Floats, sources: Indices, distance: Floats, reached: Mask) -> None:
    """Set `distance[v, lane]` to the least cost from `sources[lane]`. `reached` stays all false."""
    for lane in range(sources.size):
        _reach(distance, reached, sources[lane])
        distance[sources[lane], lane] = 0.0
    for v in range(reached.size):
        if reached[v]:
            here = load(distance, v)
            for arc in range(h.first_up[v], h.first_up[v + 1]):
                w = h.upper[arc]
                _reach(distance, reached, w)
                store(distance, w, least(load(distance, w), plus(here, weight[arc, UP])))
    for v in range(reached.size - 1, -1, -1):
        best = load(distance, v) if reached[v] else filled(np.inf)
        reached[v] = False
        for arc in range(h.first_up[v], h.first_up[v + 1]):
            best = least(best, plus(load(distance, h.upper[arc]), weight[arc, DOWN]))
        store(distance, v, best)


@subkernel
def _reach(distance: Floats, reached: Mask, v: int) -> None:
    if not reached[v]:
        reached[v] = True
        store(distance, v, filled(np.inf))
