"""One origin's tree of cheapest routes, recovered on demand from its distances."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import LANES, filled, if_less, least, load, plus, store, times

ROUNDING = 1e-12
"""Distances that differ by less than this fraction may be the same sum in another order."""

UNKNOWN, ROOT = -1, -2
_CLIMBS, _KNOWN = 0, 1


class Choices(NamedTuple):
    """An edge into each vertex for each lane of a block, or `UNKNOWN`, once `made` for a vertex."""

    edge: Indices
    made: Mask


class Tree(NamedTuple):
    """Work space. `via[v]` is the edge by which the cheapest route enters `v`, once known.

    `trail` lists the vertices that the last `climb` added, from the tip towards the root, and
    `known` all that have a `via`. `counts` holds the number of climbs and of known vertices.
    `entries` serves a whole block, and must be cleared for the next.
    """

    via: Indices
    trail: Indices
    visited: Indices
    known: Indices
    counts: Indices
    entries: Choices


def no_choices(n_vertices: int) -> Choices:
    return Choices(np.empty((n_vertices, LANES), np.int32), np.zeros(n_vertices, bool))


def empty_tree(n_vertices: int) -> Tree:
    via, visited = np.full(n_vertices, UNKNOWN, np.int32), np.zeros(n_vertices, np.int64)
    trail, known = np.empty((2, n_vertices), np.uint32)
    return Tree(via, trail, visited, known, np.zeros(2, np.int64), no_choices(n_vertices))


@subkernel
def plant(tree: Tree, source: int) -> None:
    """Forget the last origin and start from `source`."""
    for i in range(tree.counts[_KNOWN]):
        tree.via[tree.known[i]] = UNKNOWN
    tree.via[source], tree.known[0], tree.counts[_KNOWN] = ROOT, source, 1


@subkernel
def climb(
    graph: Graph, cost: Floats, distance: Floats, lane: int, tree: Tree, tip: int, floor: float
) -> int:
    """Extend the tree back from a reachable `tip` until it is joined, or nearer than `floor`.

    Returns the length of `tree.trail`. Following the cheapest edge back could circle for ever
    where cycles cost nothing, so this is a depth-first search over the edges that are tight.
    """
    tree.counts[_CLIMBS] += 1
    stamp, known, depth, v = tree.counts[_CLIMBS], tree.counts[_KNOWN], 0, np.uint32(tip)
    while tree.via[v] == UNKNOWN and (floor < 0 or distance[v, np.uint64(lane)] >= floor):
        edge = UNKNOWN if tree.visited[v] == stamp else entry(graph, cost, distance, lane, tree, v)
        tree.visited[v] = stamp
        if edge == UNKNOWN:
            edge = _unvisited_entry(graph, cost, distance, lane, tree, v)
        if edge != UNKNOWN:
            tree.via[v] = edge
            tree.trail[np.uint64(depth)] = tree.known[np.uint64(known + depth)] = v
            v, depth = graph.tail[np.uint64(edge)], depth + 1
        elif depth:
            v, depth = tree.trail[depth - 1], depth - 1
            tree.via[v] = UNKNOWN
        else:
            break
    tree.counts[_KNOWN] = known + depth
    return depth


@subkernel
def entry(graph: Graph, cost: Floats, distance: Floats, lane: int, tree: Tree, v: int) -> int:
    """A tight edge into `v` from a nearer vertex, or `UNKNOWN`. One pass chooses for all lanes."""
    if not tree.entries.made[v]:
        here, chosen = load(distance, v), filled(UNKNOWN)
        nearer, best = times(here, 1 - 2 * ROUNDING), times(here, 1 + ROUNDING)
        for i in range(graph.first_in[v], graph.first_in[np.uint64(v + 1)]):
            edge, before = graph.inbound[i], load(distance, graph.inbound_tail[i])
            offer = if_less(before, nearer, plus(before, cost[edge]), np.inf)
            chosen, best = if_less(offer, best, edge, chosen), least(best, offer)
        store(tree.entries.edge, v, chosen)
        tree.entries.made[v] = True
    return np.int64(tree.entries.edge[v, np.uint64(lane)])


@subkernel
def _unvisited_entry(
    graph: Graph, cost: Floats, distance: Floats, lane: int, tree: Tree, v: int
) -> int:
    """A tight edge into `v` from any vertex that this climb has not visited, or `UNKNOWN`."""
    best, chosen = np.inf, UNKNOWN
    for i in range(graph.first_in[v], graph.first_in[np.uint64(v + 1)]):
        edge, u = graph.inbound[i], graph.inbound_tail[i]
        offer = distance[u, np.uint64(lane)] + cost[edge]
        offer = np.inf if tree.visited[u] == tree.counts[_CLIMBS] else offer
        chosen, best = np.int64(edge) if offer < best else chosen, min(best, offer)
    return chosen if best <= distance[v, np.uint64(lane)] * (1 + ROUNDING) else UNKNOWN
