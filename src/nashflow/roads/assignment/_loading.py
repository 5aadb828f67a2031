"""Putting a block's trips on their cheapest routes."""

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import OriginFlows, slot_for
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block, Workspace
from nashflow.roads.paths._tree import Tree, climb, plant


def load_block(
    graph: Graph, cost: Floats, flows: OriginFlows, weight: float, block: Block, space: Workspace
) -> bool:
    """Each trip counts `weight`. False if some pair has no route."""
    passing, slots = np.zeros(space.reached.size), np.zeros(cost.size, np.uint32)
    scratch = passing, slots, np.empty(passing.size, np.uint32)
    return _load(graph, cost, flows, weight, block, space.distance, space.tree, *scratch)


@kernel
def _load(
    graph: Graph,
    cost: Floats,
    flows: OriginFlows,
    weight: float,
    block: Block,
    distance: Floats,
    tree: Tree,
    passing: Floats,
    slots: Indices,
    outward: Indices,
) -> bool:
    flow = flows.flow[block.number]
    for lane in range(block.source.size):
        plant(tree, block.source[lane])
        size = 0
        for pair in range(block.first_pair[lane], block.end_pair[lane]):
            sink = block.sink[np.uint64(pair)]
            if distance[sink, lane] == np.inf:
                return False
            passing[sink] += weight * block.volume[np.uint64(pair)]
            for i in range(climb(graph, cost, distance, lane, tree, sink, -1.0) - 1, -1, -1):
                outward[np.uint64(size)], size = tree.trail[i], size + 1
        for i in range(size - 1, -1, -1):
            v = outward[i]
            edge, trips, passing[v] = np.uint32(tree.via[v]), passing[v], 0.0
            flow[slot_for(flows, block.number, slots, edge), lane] = trips
            passing[graph.tail[edge]] += trips
        passing[block.source[lane]] = 0.0
    return True
