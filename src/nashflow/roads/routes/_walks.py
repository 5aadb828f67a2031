"""What needs each route's links in order."""

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Turns
from nashflow.roads.paths._graph import grouped
from nashflow.roads.routes._forest import Forest


def spelled_out(forest: Forest) -> tuple[Indices, Indices]:
    """`first` and `links`, such that route r follows `links[first[r] : first[r + 1]]`."""
    first = np.zeros(forest.n_routes + 1, np.int64)
    _count(forest, first)
    links = np.empty(first[-1], np.int32)
    _spell(forest, first, links)
    return first, links


def turn_penalties(forest: Forest, turns: Turns, n_links: int) -> Floats:
    """What each route pays for its turns; infinite if one is banned."""
    order, first = grouped(turns.inbound, n_links)
    paid = np.zeros(forest.leaf.size)
    _pay(forest, first, turns.outbound[order].astype(np.uint32), turns.penalty[order], paid)
    return paid


@kernel
def _count(forest: Forest, first: Indices) -> None:
    for tree in range(forest.first_node.size - 1):
        parent = forest.parent[forest.first_node[tree] : forest.first_node[tree + 1]]
        depth = np.zeros(parent.size, np.int64)
        for node in range(1, parent.size):
            depth[node] = depth[parent[node]] + 1
        for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
            first[route + 1] = first[route] + depth[forest.leaf[route]]


@kernel
def _spell(forest: Forest, first: Indices, links: Indices) -> None:
    for tree in range(forest.first_node.size - 1):
        root = forest.first_node[tree]
        for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
            node = forest.leaf[route]
            for i in range(first[route + 1] - 1, first[route] - 1, -1):
                links[i], node = forest.link[root + node], forest.parent[root + node]


@kernel
def _pay(forest: Forest, first: Indices, outbound: Indices, penalty: Floats, out: Floats) -> None:
    for tree in range(forest.first_node.size - 1):
        start, stop = forest.first_node[tree], forest.first_node[tree + 1]
        parent, link, paid = (
            forest.parent[start:stop],
            forest.link[start:stop],
            np.zeros(stop - start),
        )
        for node in range(1, parent.size):
            paid[node], before = paid[parent[node]], link[parent[node]]
            for turn in range(first[before], first[before + 1]):
                if parent[node] and outbound[turn] == link[node]:
                    paid[node] += penalty[turn]
        for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
            out[route] = paid[forest.leaf[route]]
