"""A forest condensed for multiplying.

A chain is a stretch of a tree on which no route ends or branches off. Nearby origins have mostly
the same chains, so each is priced once, and the trees keep only the nodes where chains end.
"""

import math
from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Indices
from nashflow.roads._threads import in_order
from nashflow.roads.routes._forest import Forest, blank, stack

_NODES_PER_SHARE = 120_000
_MOST_SHARES = 16


class Condensed(NamedTuple):
    """Trees as in a `Forest`, whose nodes each add a `chain` rather than a link.

    Share `s` is trees `bounds[s]` to `bounds[s + 1]`. Its chains are the nodes of one more prefix
    tree, `first_chain[s]` to `first_chain[s + 1]`. Shares are the units of work, and do not depend
    on the number of threads, so neither does the order of any sum.
    """

    first_node: Indices
    first_route: Indices
    parent: Indices
    chain: Indices
    leaf: Indices
    bounds: Indices
    first_chain: Indices
    chain_parent: Indices
    chain_link: Indices


def condense(forest: Forest, n_links: int, threads: int = 1) -> Condensed:
    """The condensed forest. Its arrays' lengths follow from those of `forest`."""
    # More shares feed more cores, but each repeats chains that the others have too.
    doublings = round(math.log(max(forest.n_nodes / _NODES_PER_SHARE, 1), 4))
    count = min(2**doublings, _MOST_SHARES)
    parts = np.minimum(np.arange(_MOST_SHARES + 1), count)
    bounds = forest.first_node.searchsorted(parts * forest.n_nodes // count)

    def one(share: int) -> tuple[Forest, Forest]:
        part = forest.part(*bounds[share : share + 2])
        trees = blank(part.n_trees, part.n_nodes, part.n_routes)._replace(pair=part.pair)
        trees.first_route[:] = part.first_route
        chains = blank(1, part.n_nodes + 1, 0)
        width = int(np.diff(part.first_node).max(initial=0))
        starting, work = np.zeros(n_links, np.uint32), np.empty((3, width), np.uint32)
        child, sibling = np.zeros((2, part.n_nodes + 1), np.uint32)
        _condense(part, trees, chains, starting, child, sibling, work)
        return trees, chains

    parts_of_trees, parts_of_chains = zip(*in_order(one, range(count), threads), strict=True)
    trees = stack(parts_of_trees, 2 * forest.leaf.size + forest.n_trees, forest.leaf.size)
    chains = stack(parts_of_chains, forest.parent.size + _MOST_SHARES)
    return Condensed(*trees[:5], bounds, chains.first_node[parts], chains.parent, chains.link)


@kernel
def _condense(
    forest: Forest,
    trees: Forest,
    chains: Forest,
    starting: Indices,
    child: Indices,
    sibling: Indices,
    work: Indices,
) -> None:
    """`starting[link]` is the chain of that link alone; `child` and `sibling` list the rest."""
    uses, above, open_chain = work[0], work[1], work[2]
    chains.parent[0] = chains.link[0] = 0
    n_chains = 1
    for tree in range(forest.first_node.size - 1):
        start, stop = forest.first_node[tree], forest.first_node[tree + 1]
        parent, link = forest.parent[start:stop], forest.link[start:stop]
        routes = range(forest.first_route[tree], forest.first_route[tree + 1])
        for node in range(parent.size):
            uses[node] = 0
        for node in range(1, parent.size):
            uses[parent[node]] += 1
        for route in routes:
            uses[forest.leaf[route]] = 2
        kept_parent, kept_chain = (
            trees.parent[trees.first_node[tree] :],
            trees.link[trees.first_node[tree] :],
        )
        kept_parent[0] = kept_chain[0] = above[0] = open_chain[0] = 0
        size = 1
        for node in range(1, parent.size):
            before, edge = open_chain[parent[node]], link[node]
            chain = child[before] if before else starting[edge]
            while chain and chains.link[chain] != edge:
                chain = sibling[chain]
            if not chain:
                chain, n_chains = np.uint32(n_chains), n_chains + 1
                chains.parent[chain], chains.link[chain] = before, edge
                if before:
                    sibling[chain], child[before] = child[before], chain
                else:
                    starting[edge] = chain
            # Written for every node and kept for some, since a branch here is unpredictable.
            ends, top = uses[node] > 1, above[parent[node]]
            kept_parent[size], kept_chain[size] = top, chain
            above[node] = np.uint32(size) if ends else top
            open_chain[node] = np.uint32(0) if ends else chain
            size += ends
        trees.first_node[tree + 1] = trees.first_node[tree] + size
        for route in routes:
            trees.leaf[route] = above[forest.leaf[route]]
    chains.first_node[1] = n_chains
