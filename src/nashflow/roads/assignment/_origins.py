"""Each origin's flow on the edges that it uses, and loading an origin on its cheapest routes."""

import mmap
from typing import Any, NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block
from nashflow.roads.paths._tree import Tree, climb, plant


class OriginFlows(NamedTuple):
    """Origin `o` sends `flow[o, slot]` along `edge[o, slot]`, for each slot below `size[o]`.

    Rows have room for every edge, but the system only lends memory for the part that is written.
    """

    edge: Indices
    flow: Floats
    size: Indices


def no_flows(n_origins: int, n_edges: int) -> OriginFlows:
    shape = n_origins, n_edges
    return OriginFlows(_lent(shape, np.uint32), _lent(shape, np.float64), np.zeros(n_origins, int))


def _lent(shape: tuple[int, int], dtype: Any) -> Any:
    """Zeros in small pages. NumPy would ask for huge ones, and so commit every row whole."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    try:
        pages = mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY)
    except OSError:
        raise InputError(
            f"{shape[0]:,} origins on {shape[1]:,} links need {size / 1e9:.0f} GB of address "
            "space, which this machine refuses. Merge zones, or use a machine with more memory."
        ) from None
    return np.ndarray(shape, dtype, pages)


@kernel
def load_block(
    graph: Graph,
    cost: Floats,
    block: Block,
    distance: Floats,
    tree: Tree,
    flows: OriginFlows,
    weight: float,
    passing: Floats,
) -> bool:
    """Put the block's trips, each counting `weight`, on cheapest routes.

    `passing` is all zero before and after. False if some pair has no route.
    """
    for lane in range(block.source.size):
        row = block.start + lane
        plant(tree, block.source[lane])
        size = 0
        for pair in range(block.first_pair[lane], block.first_pair[lane + 1]):
            sink = block.sink[pair]
            if distance[sink, lane] == np.inf:
                return False
            passing[sink] += weight * block.volume[pair]
            for i in range(climb(graph, cost, distance, lane, tree, sink, -1.0) - 1, -1, -1):
                flows.edge[row, size] = tree.via[tree.trail[i]]
                size += 1
        flows.size[row] = size
        for slot in range(size - 1, -1, -1):
            edge = flows.edge[row, slot]
            flow = flows.flow[row, slot] = passing[graph.head[edge]]
            passing[graph.head[edge]] = 0.0
            passing[graph.tail[edge]] += flow
        passing[block.source[lane]] = 0.0
    return True


@kernel
def add_rows(flows: OriginFlows, start: int, stop: int, total: Floats) -> None:
    for row in range(start, stop):
        for slot in range(flows.size[row]):
            total[flows.edge[row, slot]] += max(flows.flow[row, slot], 0.0)


@kernel
def copy_rows(
    old: OriginFlows, new: OriginFlows, old_start: int, start: int, scale: Floats
) -> None:
    for i in range(scale.size):
        new.size[start + i] = old.size[old_start + i]
        for slot in range(old.size[old_start + i]):
            new.edge[start + i, slot] = old.edge[old_start + i, slot]
            new.flow[start + i, slot] = old.flow[old_start + i, slot] * scale[i]
