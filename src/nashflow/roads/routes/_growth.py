"""Making forests: from a sweep's distances, and as the union of others."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block
from nashflow.roads.paths._tree import Tree, climb, plant
from nashflow.roads.routes._forest import Forest, blank, stack

DROPPED = -1


def traced(
    graph: Graph, cost: Floats, block: Block, distance: Floats, tree: Tree, wanted: Mask, links: int
) -> Forest:
    """A tree for each origin of the block, with a cheapest route for each wanted pair.

    Edges from number `links` on are turns, which a forest leaves out.
    """
    lanes, vertices = block.source.size, tree.via.size
    forest = blank(lanes, lanes * vertices, block.end_pair[-1] - block.first_pair[0])
    _trace(graph, cost, block, distance, tree, wanted, links, np.empty(vertices, np.uint32), forest)
    return Forest(*map(np.copy, forest.part(0, lanes)))


def of_links(
    first: Indices, links: Indices, pair: Indices, first_route: Indices, n_links: int
) -> tuple[Forest, Indices]:
    """The forest in which route r, of `pair[r]`, follows `links[first[r] : first[r + 1]]`.

    Tree t has routes `first_route[t]` to `first_route[t + 1]`. Also returns each route's number.
    """
    n_trees = first_route.size - 1
    tree = np.repeat(np.arange(n_trees), np.diff(first_route))
    roots = first[first_route]
    first_node = roots + np.arange(n_trees + 1)
    before = np.arange(links.size) - np.repeat(roots[:-1], np.diff(roots))
    before[first[:-1]] = 0
    parent, link = (np.insert(a.astype(np.uint32), roots[:-1], 0) for a in (before, links))
    leaf = (first[1:] - roots[tree]).astype(np.uint32)
    strands = Forest(first_node, first_route, parent, link, leaf, pair.astype(np.int32))
    return union([strands], np.ones(pair.size, bool), n_links, strands=True)


def union(
    forests: list[Forest], keep: Mask, n_links: int, strands: bool = False
) -> tuple[Forest, Indices]:
    """One forest with the routes to `keep` of several over the same origins, each route once.

    `keep` runs over the forests' routes in turn. So does the second result: each route's number
    in the union, or `DROPPED`. A pair's routes stay in order of first appearance. With `strands`,
    routes of one tree may begin alike without sharing nodes.
    """
    source, n_trees = stack(forests), forests[0].n_trees
    sizes = np.diff(source.first_node).reshape(-1, n_trees)
    width = int(sizes.sum(axis=0).max())
    merged, position = (
        blank(n_trees, source.n_nodes, source.n_routes),
        np.empty(keep.size, np.int32),
    )
    work = _Work(np.zeros(n_links, np.uint32), *np.empty((7, width + 1), np.uint32))
    span = int(np.ptp(source.pair)) if source.n_routes else 0
    _unite(source, keep, strands, merged, position, work, np.empty(span + 2, np.int64))
    return merged.part(0, n_trees), position


@kernel
def _trace(
    graph: Graph,
    cost: Floats,
    block: Block,
    distance: Floats,
    tree: Tree,
    wanted: Mask,
    n_links: int,
    node_at: Indices,
    out: Forest,
) -> None:
    routes = 0
    for lane in range(block.source.size):
        root, size = out.first_node[lane], 1
        plant(tree, block.source[lane])
        node_at[block.source[lane]] = out.parent[root] = out.link[root] = 0
        for pair in range(block.first_pair[lane], block.end_pair[lane]):
            if not wanted[pair]:
                continue
            sink = block.sink[pair]
            for i in range(climb(graph, cost, distance, lane, tree, sink, -1.0) - 1, -1, -1):
                edge = tree.via[tree.trail[i]]
                node_at[tree.trail[i]] = node_at[graph.tail[edge]]
                if edge < n_links:
                    out.parent[root + size], out.link[root + size] = node_at[tree.trail[i]], edge
                    node_at[tree.trail[i]] = size
                    size += 1
            out.leaf[routes], out.pair[routes] = node_at[sink], pair
            routes += 1
        out.first_node[lane + 1], out.first_route[lane + 1] = root + size, routes


class _Work(NamedTuple):
    """One tree under construction. Nodes on the same link form a list: `latest`, then `earlier`."""

    latest: Indices
    parent: Indices
    link: Indices
    depth: Indices
    earlier: Indices
    image: Indices
    rank: Indices
    tally: Indices


@kernel
def _unite(
    source: Forest,
    keep: Mask,
    strands: bool,
    out: Forest,
    position: Indices,
    work: _Work,
    first: Indices,
) -> None:
    n_trees = out.first_node.size - 1
    for tree in range(n_trees):
        size = 1
        work.parent[0] = work.link[0] = work.depth[0] = 0
        for part in range(tree, source.first_node.size - 1, n_trees):
            size = _graft(source, part, keep, strands, position, work, size)
        _write_nodes(work, size, out, tree)
        _write_routes(source, position, work, size, first, out, tree)


@subkernel
def _graft(
    source: Forest, part: int, keep: Mask, strands: bool, leaf: Indices, work: _Work, size: int
) -> int:
    """Add one tree's kept routes, noting the `leaf` of each. Returns the new number of nodes."""
    start, stop = source.first_node[part], source.first_node[part + 1]
    parent, link, image = source.parent[start:stop], source.link[start:stop], work.image
    routes = range(source.first_route[part], source.first_route[part + 1])
    for node in range(parent.size):
        image[node] = 0
    for route in routes:
        image[source.leaf[route]] = keep[route]
    for i in range(parent.size - 1, 0, -1):
        image[parent[np.uint64(i)]] |= image[np.uint64(i)]
    image[0], known = 0, work.parent.size if strands else size
    for node in range(1, parent.size):
        if image[node]:
            above, edge = image[parent[node]], link[node]
            # In a true prefix tree, only a node from an earlier one can have this child already.
            found = work.latest[edge] if known > 1 and above < known else np.uint32(0)
            while found and work.parent[found] != above:
                found = work.earlier[found]
            if not found:
                found, size = np.uint32(size), size + 1
                work.parent[found], work.link[found] = above, edge
                work.depth[found] = work.depth[above] + 1
                work.earlier[found], work.latest[edge] = work.latest[edge], found
            image[node] = found
    for route in routes:
        leaf[route] = np.int64(image[source.leaf[route]]) if keep[route] else DROPPED
    return size


@subkernel
def _write_nodes(work: _Work, size: int, out: Forest, tree: int) -> None:
    """Store the nodes by depth, so that a pass over them never waits for its last result."""
    root, count = out.first_node[tree], work.tally
    for depth in range(size + 1):
        count[depth] = 0
    for node in range(size):
        count[work.depth[node] + 1] += 1
    for depth in range(size):
        count[depth + 1] += count[depth]
    parent, link = out.parent[root : root + size], out.link[root : root + size]
    for node in range(size):
        rank = work.rank[node] = count[work.depth[node]]
        count[work.depth[node]] = rank + 1
        parent[rank], link[rank] = work.rank[work.parent[node]], work.link[node]
        work.latest[work.link[node]] = 0
    out.first_node[tree + 1] = root + size


@subkernel
def _write_routes(
    source: Forest,
    position: Indices,
    work: _Work,
    size: int,
    first: Indices,
    out: Forest,
    tree: int,
) -> None:
    """Store the distinct routes by pair, and turn each leaf in `position` into a route's number."""
    parts = range(tree, source.first_node.size - 1, out.first_node.size - 1)
    low, high = np.iinfo(np.int32).max, -1
    for part in parts:
        if source.first_route[part] < source.first_route[part + 1]:
            low = min(low, source.pair[source.first_route[part]])
            high = max(high, source.pair[source.first_route[part + 1] - 1])
    for i in range(max(high - low + 2, 1)):
        first[i] = 0
    unseen, counted, number = 0, 1, work.image  # from 2 on, a route's number plus 2
    for node in range(size):
        number[node] = unseen
    for part in parts:
        for route in range(source.first_route[part], source.first_route[part + 1]):
            if position[route] != DROPPED and number[position[route]] == unseen:
                number[position[route]] = counted
                first[source.pair[route] - low + 1] += 1
    first[0] = out.first_route[tree]
    for i in range(high - low + 1):
        first[i + 1] += first[i]
    out.first_route[tree + 1] = first[max(high - low + 1, 0)]
    for part in parts:
        for route in range(source.first_route[part], source.first_route[part + 1]):
            leaf, pair = position[route], source.pair[route]
            if leaf != DROPPED:
                if number[leaf] == counted:
                    out.leaf[first[pair - low]], out.pair[first[pair - low]] = work.rank[leaf], pair
                    number[leaf] = first[pair - low] + 2
                    first[pair - low] += 1
                position[route] = number[leaf] - 2
