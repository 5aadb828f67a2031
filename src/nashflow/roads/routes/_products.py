"""The two products with the links-by-routes incidence matrix, each one pass over the trees."""

import numpy as np

from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._jit import kernel
from nashflow.roads.routes._forest import Forest
from nashflow.roads.routes._threads import together

_NODES_PER_SHARE = 100_000
_MOST_SHARES = 16


def along_routes(forest: Forest, per_link: Floats, out: Floats, threads: int = 1) -> None:
    """Set `out[run, route]` to the sum of `per_link[run]` over the route's links."""
    bounds, width = _shares(forest)
    threads = _worthwhile(forest, threads, len(out))
    together(
        threads, lambda k: _descend(forest, bounds, per_link, out, np.empty(width), k, threads)
    )
    out[:, forest.n_routes :] = 0


def onto_links(forest: Forest, per_route: Floats, out: Floats, threads: int = 1) -> None:
    """Set `out[run, link]` to the sum of `per_route[run]` over the routes that use the link."""
    bounds, width = _shares(forest)
    threads = _worthwhile(forest, threads, len(out))
    sums = np.empty((len(out), bounds.size - 1, out.shape[1]))
    together(
        threads, lambda k: _ascend(forest, bounds, per_route, sums, np.empty(width), k, threads)
    )
    sums.sum(axis=1, out=out)


def route_sums(forest: Forest, per_link: Floats, threads: int = 1) -> Floats:
    """`along_routes` for one vector."""
    out = np.empty((1, forest.leaf.size))
    along_routes(forest, per_link[None], out, threads)
    return out[0]


def link_sums(forest: Forest, per_route: Floats, n_links: int, threads: int = 1) -> Floats:
    """`onto_links` for one vector."""
    out = np.empty((1, n_links))
    onto_links(forest, per_route[None], out, threads)
    return out[0]


def spelled_out(forest: Forest, n_links: int) -> tuple[Indices, Indices]:
    """`first` and `links`, such that route r follows `links[first[r] : first[r + 1]]`."""
    lengths = route_sums(forest, np.ones(n_links))[: forest.n_routes]
    first = np.concatenate(([0], np.cumsum(lengths.astype(np.int64))))
    links = np.empty(first[-1], np.int32)
    _spell(forest, first, links)
    return first, links


def _shares(forest: Forest) -> tuple[Indices, int]:
    """Runs of trees with about as many nodes each, and the size of the largest tree.

    They do not depend on the number of threads, and so neither does the order of any sum.
    """
    count = min(1 << (forest.n_nodes // _NODES_PER_SHARE).bit_length() >> 1, _MOST_SHARES) or 1
    bounds = forest.first_node.searchsorted(np.arange(count + 1) * forest.n_nodes // count)
    return bounds, int((forest.first_node[1:] - forest.first_node[:-1]).max(initial=1))


def _worthwhile(forest: Forest, threads: int, runs: int) -> int:
    return threads if runs * forest.n_nodes >= 2 * _NODES_PER_SHARE else 1


@kernel
def _nodes(forest: Forest, tree: int) -> tuple[Indices, Indices]:
    start, stop = forest.first_node[tree], forest.first_node[tree + 1]
    return forest.parent[start:stop], forest.link[start:stop]


@kernel
def _descend(
    forest: Forest, bounds: Indices, values: Floats, out: Floats, work: Floats, me: int, team: int
) -> None:
    work[0] = 0.0
    for job in range(me, len(out) * (bounds.size - 1), team):
        run, share = divmod(job, bounds.size - 1)
        per_link, per_route = values[run], out[run]
        for tree in range(bounds[share], bounds[share + 1]):
            parent, link = _nodes(forest, tree)
            for node in range(1, parent.size):
                work[node] = work[parent[node]] + per_link[link[node]]
            for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
                per_route[np.uint64(route)] = work[forest.leaf[np.uint64(route)]]


@kernel
def _ascend(
    forest: Forest, bounds: Indices, values: Floats, sums: Floats, work: Floats, me: int, team: int
) -> None:
    for job in range(me, len(sums) * (bounds.size - 1), team):
        run, share = divmod(job, bounds.size - 1)
        per_route, per_link = values[run], sums[run, share]
        for i in range(per_link.size):
            per_link[i] = 0.0
        for tree in range(bounds[share], bounds[share + 1]):
            parent, link = _nodes(forest, tree)
            for node in range(parent.size):
                work[node] = 0.0
            for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
                work[forest.leaf[np.uint64(route)]] = per_route[np.uint64(route)]
            for i in range(parent.size - 1, 0, -1):
                flow = work[np.uint64(i)]
                work[parent[np.uint64(i)]] += flow
                per_link[link[np.uint64(i)]] += flow


@kernel
def _spell(forest: Forest, first: Indices, links: Indices) -> None:
    for tree in range(forest.first_node.size - 1):
        parent, link = _nodes(forest, tree)
        for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
            node = forest.leaf[route]
            for i in range(first[route + 1] - 1, first[route] - 1, -1):
                links[i] = link[node]
                node = parent[node]


@kernel
def add_turn_penalties(
    forest: Forest, first_turn: Indices, outbound: Indices, penalty: Floats, out: Floats
) -> None:
    """Add each route's penalties to `out`. Link a's turns are `first_turn[a : a + 2]`."""
    for tree in range(forest.first_node.size - 1):
        parent, link = _nodes(forest, tree)
        paid = np.zeros(parent.size)
        for node in range(1, parent.size):
            paid[node], before = paid[parent[node]], link[parent[node]]
            for turn in range(first_turn[before], first_turn[before + 1]):
                if parent[node] and outbound[turn] == link[node]:
                    paid[node] += penalty[turn]
        for route in range(forest.first_route[tree], forest.first_route[tree + 1]):
            out[route] += paid[forest.leaf[route]]
