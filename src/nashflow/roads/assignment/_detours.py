"""Finding a block's detours: new ones where its flows waste cost, and old ones still of use."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.assignment._stream import HEADER, bounds
from nashflow.roads.assignment._survey import (
    Origin,
    Survey,
    empty_survey,
    forget,
    sort_suspects,
    survey,
)
from nashflow.roads.assignment._trace import LOOPED, OTHER, USED, Walks, empty_walks, trace
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block
from nashflow.roads.paths._tree import Tree, plant

_FORGONE = 0.3  # of a detour's saving, to keep to edges that the origin already uses
_CRUMB = 1e-15  # of an origin's trips: the rounding that is left when a segment is emptied


class Finder(NamedTuple):
    """One thread's work space, and the stream that it writes."""

    survey: Survey
    walks: Walks
    stream: Indices


class Search(NamedTuple):
    """What all blocks of one class share in a round.

    Attributes:
        tolerance: The slack below which an edge needs no detour.
        earlier: The last round's detours; each origin's lie within its `span`.
    """

    graph: Graph
    cost: Floats
    flows: OriginFlows
    tolerance: float
    earlier: Indices
    span: Indices


def empty_finder(n_vertices: int, n_edges: int) -> Finder:
    stream = np.empty(256 * n_edges, np.uint32)
    return Finder(empty_survey(n_vertices, n_edges), empty_walks(n_vertices), stream)


@kernel
def find_detours(
    search: Search, block: Block, distance: Floats, tree: Tree, finder: Finder
) -> tuple[int, float, float]:
    """Fill the finder's stream. Detours that do not fit wait for the next round.

    Returns the stream's length, the cost of the block's trips on their cheapest routes, and what
    they pay beyond that.
    """
    flows, s, tolerance = search.flows, finder.survey, search.tolerance
    end, cheapest, excess = 0, 0.0, 0.0
    for lane in range(block.source.size):
        row, trips = block.start + lane, 0.0
        for pair in range(block.first_pair[lane], block.first_pair[lane + 1]):
            cheapest += block.volume[np.uint64(pair)] * distance[block.sink[np.uint64(pair)], lane]
            trips += block.volume[np.uint64(pair)]
        o = Origin(
            search.graph, search.cost, distance, np.uint64(lane), flows.edge[row], flows.flow[row]
        )
        size, n, waste = survey(o, s, flows.size[row], _CRUMB * trips, tolerance)
        flows.size[row], excess = size, excess + waste
        plant(tree, block.source[lane])
        sort_suspects(o, s, n)
        for i in range(n):
            start, used, other = _detour_from(o, finder, tree, s.suspects[i], tolerance)
            end = _append(flows, row, finder, start, used, other, end)
        at = search.span[row, 0]
        while at < search.span[row, 1]:
            used, other = _recall(o, finder, size, tolerance, search.earlier, at)
            end = _append(flows, row, finder, 0, used, other, end)
            at = bounds(search.earlier, at)[2]
        forget(o, s, size)
    return end, cheapest, excess


@subkernel
def _detour_from(
    o: Origin, finder: Finder, tree: Tree, slot: int, tolerance: float
) -> tuple[int, int, int]:
    """Trace by way of edges in use if that works, and by cheapest edges alone if not."""
    slack = min(finder.survey.slack[slot], 1e300)
    for allowance in (max(tolerance, _FORGONE * slack), -np.inf):
        start, used, other = trace(o, finder.survey, tree, finder.walks, slot, allowance)
        if other != LOOPED:
            break
    return start, used, other


@subkernel
def _recall(
    o: Origin, finder: Finder, size: int, tolerance: float, stream: Indices, at: int
) -> tuple[int, int]:
    """Copy an old detour to the walks and return its lengths, or zeros to forget it.

    It is kept if the origin uses just one side, and that is not one to be traced afresh.
    """
    s, edges, ends = finder.survey, finder.walks.edges, bounds(stream, at)
    n_in_use, last = 0, np.uint32(0)
    for side in (USED, OTHER):
        n, in_use = (ends[side + 1] - ends[side]) // 2, True
        for i in range(n):
            edge = edges[side, i] = stream[np.uint64(ends[side] + 2 * i)]
            slot = s.slot[edge]
            in_use &= slot < size and o.edge[slot] == edge
        if in_use:
            n_in_use, last = n_in_use + 1, s.slot[edges[side, 0]]
    if n_in_use != 1 or ends[1] == ends[2] or s.slack[last] > tolerance:
        return 0, 0
    return np.int64(stream[at + 1]), np.int64(stream[at + 2])


@subkernel
def _append(
    flows: OriginFlows, row: int, finder: Finder, start: int, used: int, other: int, end: int
) -> int:
    """Write the walks to the stream at `end`, giving a slot to each edge that has none."""
    stream, slots, size = finder.stream, finder.survey.slot, np.uint32(flows.size[row])
    if used == 0 or end + HEADER + 2 * (used + other) > stream.size:
        return end
    stream[end], stream[end + 1], stream[end + 2] = row, used, other
    at, row_edges, row_flows = np.uint64(end + HEADER), flows.edge[row], flows.flow[row]
    for segment in (
        finder.walks.edges[USED, start : start + used],
        finder.walks.edges[OTHER, :other],
    ):
        for i in range(segment.size):
            edge = segment[i]
            if slots[edge] >= size or row_edges[slots[edge]] != edge:
                slots[edge], row_edges[size], row_flows[size] = size, edge, 0.0
                size = np.uint32(size + 1)
            stream[at], stream[at + np.uint64(1)] = edge, slots[edge]
            at += np.uint64(2)
    flows.size[row] = size
    return np.int64(at)
