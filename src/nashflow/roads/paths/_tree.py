"""One origin's tree of cheapest routes, recovered on demand from its distances."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._graph import Graph

ROUNDING = 1e-12
"""Distances that differ by less than this fraction may be the same sum in another order."""

UNKNOWN, ROOT = -1, -2
_CLIMBS, _KNOWN = 0, 1


class Tree(NamedTuple):
    """Work space. `via[v]` is the edge by which the cheapest route enters `v`, once known.

    `trail` lists the vertices that the last `climb` added, from the tip towards the root, and
    `known` all that have a `via`. `counts` holds the number of climbs and of known vertices.
    """

    via: Indices
    trail: Indices
    visited: Indices
    known: Indices
    counts: Indices


def empty_tree(n_vertices: int) -> Tree:
    via, (trail, known) = (
        np.full(n_vertices, UNKNOWN, np.int32),
        np.empty((2, n_vertices), np.uint32),
    )
    return Tree(via, trail, np.zeros(n_vertices, np.int64), known, np.zeros(2, np.int64))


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
    stamp, depth, v = tree.counts[_CLIMBS], 0, np.uint32(tip)
    while tree.via[v] == UNKNOWN and distance[v, lane] >= floor:
        tree.visited[v] = stamp
        least, chosen = np.inf, np.uint32(0)
        for i in range(graph.first_in[v], graph.first_in[v + 1]):
            u = graph.inbound_tail[i]
            offer = distance[u, lane] + cost[graph.inbound[i]]
            offer = np.inf if tree.visited[u] == stamp else offer
            chosen = i if offer < least else chosen
            least = min(least, offer)
        if least <= distance[v, lane] * (1 + ROUNDING):
            tree.via[v] = graph.inbound[chosen]
            tree.trail[depth] = v
            depth += 1
            v = graph.inbound_tail[chosen]
        elif depth:
            depth -= 1
            v = tree.trail[depth]
            tree.via[v] = UNKNOWN
        else:
            break
    for i in range(depth):
        tree.known[np.uint64(tree.counts[_KNOWN] + i)] = tree.trail[i]
    tree.counts[_KNOWN] += depth
    return depth
