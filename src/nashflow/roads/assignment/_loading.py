"""The first flows: every trip on a cheapest route."""

import threading
from functools import partial

import numpy as np

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import (
    FlowStore,
    OriginFlows,
    add_blocks,
    copy_block,
    flow_of,
    slot_for,
)
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block, Workspace
from nashflow.roads.paths._tree import Tree, climb, plant

_PARTS = 2, 8  # at least and at most; each costs a customisation
_PART = 100_000  # pairs


def load(solver: Solver, classes: list[int]) -> bool:
    """Load these classes, a part at a time. False if some trip has no route.

    Costs rise with each part, and partly anticipate the parts to come.
    """
    router, vehicles = solver.router, solver.network.classes
    wanted = int(np.clip(sum(len(vehicles[c].trips) for c in classes) // _PART, *_PARTS))
    parts = min(wanted, max((len(solver.blocks[c]) for c in classes), default=0))
    settled, loaded, routed = solver.class_flows.sum(axis=0), np.zeros(solver.time.size), True
    drafts: dict[int, FlowStore] = {}
    for part in range(parts):
        solver.price(settled + loaded * (parts / max(part, 1)) ** 0.5)
        for c in classes:
            blocks, metric = solver.blocks[c][part::parts], router.metric(solver.costs[c])
            pce = float(vehicles[c].pce)
            work = partial(_load_block, solver, metric.cost, pce, drafts)
            for block, ok in zip(blocks, router.search(metric, blocks, work), strict=True):
                add_blocks(solver.flows, block.number, block.number + 1, loaded)
                routed &= ok
    return routed


def _load_block(
    solver: Solver,
    cost: Floats,
    weight: float,
    drafts: dict[int, FlowStore],
    block: Block,
    space: Workspace,
) -> bool:
    """Its size is not known beforehand, so it goes by way of a draft with room for all."""
    if (thread := threading.get_ident()) not in drafts:
        drafts[thread] = FlowStore(1, cost.size)
        drafts[thread].reserve(0, cost.size)
    draft, graph = drafts[thread], solver.router.graph
    draft.flows.size[0] = 1
    passing, slots = np.zeros(space.reached.size), np.zeros(cost.size, np.uint32)
    scratch = passing, slots, np.empty(passing.size, np.uint32)
    routed = _load(graph, cost, draft.flows, weight, block, space.distance, space.tree, *scratch)
    copy_block(draft, 0, solver.store, block.number)
    return routed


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
    """Each trip counts `weight`. `outward` lists a tree's vertices, each after its parent."""
    flow = flow_of(flows.place, 0)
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
            flow[slot_for(flows, 0, slots, edge), lane] = trips
            passing[graph.tail[edge]] += trips
        passing[block.source[lane]] = 0.0
    return True
