"""Finding detours: pairs of segments with the same ends, between which an origin's flow can move.

One shift along a detour reroutes all of an origin's trips that pass it, whatever their
destinations. Detours are written to one stream of integers, each as

    origin, length of the used segment, length of the other, then (edge, slot) for both segments

A cycle of flow, which is only waste, is a detour whose other segment is empty.
"""

from typing import NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._jit import kernel, subkernel
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block
from nashflow.roads.paths._tree import ROUNDING, UNKNOWN, Tree, climb, plant

HEADER = 3
_USED, _OTHER = 0, 1
_CRUMB = 1e-15  # of an origin's trips: the rounding that is left when a segment is emptied


class Scratch(NamedTuple):
    """Work space for one origin at a time.

    Attributes:
        main: For each vertex, the slot of the edge that brings it most flow, or -1.
        depth: For each vertex, how many such edges lead back to the origin, or -1 if unknown.
        slot: For each edge in use, its slot.
        suspects: Slots from which to trace detours.
        mark: For each vertex, which walk last reached it, on which side and at which step.
        walked: The edges of the two segments, from their common end backwards.
    """

    main: Indices
    depth: Indices
    slot: Indices
    suspects: Indices
    mark: Indices
    walked: Indices


class _Origin(NamedTuple):
    """One origin's view of a search. An edge's slack is what it costs beyond a cheapest route."""

    graph: Graph
    cost: Floats
    distance: Floats
    lane: int
    edge: Indices
    flow: Floats
    tolerance: float


def empty_scratch(n_vertices: int, n_edges: int) -> Scratch:
    return Scratch(
        np.empty(n_vertices, np.int32),
        np.empty(n_vertices, np.int32),
        np.zeros(n_edges, np.uint32),
        np.empty(n_edges, np.int64),
        np.zeros(n_vertices + 1, np.int64),
        np.empty((2, n_vertices + 1), np.uint32),
    )


@kernel
def find_detours(
    graph: Graph,
    cost: Floats,
    block: Block,
    distance: Floats,
    tree: Tree,
    flows: OriginFlows,
    scratch: Scratch,
    tolerance: float,
    earlier: Indices,
    span: Indices,
    stream: Indices,
) -> tuple[int, float, float]:
    """Write a detour around each used edge whose slack passes `tolerance`, and at each merge.

    Returns the length of the stream, the cost of the block's trips on their cheapest routes, and
    what they pay beyond that. Detours that do not fit the stream wait for the next round.
    """
    end, cheapest, excess = 0, 0.0, 0.0
    for lane in range(block.source.size):
        row, trips = block.start + lane, 0.0
        for pair in range(block.first_pair[lane], block.first_pair[lane + 1]):
            cheapest += block.volume[pair] * distance[block.sink[pair], lane]
            trips += block.volume[pair]
        origin = _Origin(graph, cost, distance, lane, flows.edge[row], flows.flow[row], tolerance)
        size, n_suspects, waste = _survey(origin, flows.size[row], _CRUMB * trips, scratch)
        flows.size[row] = size
        excess += waste
        plant(tree, block.source[lane])
        _sort_upstream_first(origin, scratch, n_suspects)
        for i in range(n_suspects - 1, -1, -1):
            start, used, other = _trace(origin, tree, scratch, scratch.suspects[i])
            if used and end + HEADER + 2 * (used + other) <= stream.size:
                stream[end], stream[end + 1], stream[end + 2] = row, used, other
                end = _write(flows, row, scratch, _USED, start, used, stream, end + HEADER)
                end = _write(flows, row, scratch, _OTHER, 0, other, stream, end)
        at = span[row, 0]
        while at < span[row, 1]:
            used, other = np.int64(earlier[at + 1]), np.int64(earlier[at + 2])
            at += HEADER
            one = _recall(origin, size, scratch, _USED, earlier, at, used)
            two = _recall(origin, size, scratch, _OTHER, earlier, at + 2 * used, other)
            at += 2 * (used + other)
            if one == two or other == 0 or _slack(origin, scratch.walked[_USED if one else _OTHER, 0]) > tolerance:
                continue
            if end + HEADER + 2 * (used + other) <= stream.size:
                stream[end], stream[end + 1], stream[end + 2] = row, used, other
                end = _write(flows, row, scratch, _USED, 0, used, stream, end + HEADER)
                end = _write(flows, row, scratch, _OTHER, 0, other, stream, end)
    return end, cheapest, excess


@subkernel
def _recall(o: _Origin, size: int, s: Scratch, side: int, stream: Indices, at: int, n: int) -> bool:
    """Copy a segment from a stream to `walked`. True if the origin uses all of it."""
    in_use = True
    for i in range(n):
        edge = s.walked[side, n - 1 - i] = stream[at + 2 * i]
        in_use &= s.slot[edge] < size and o.edge[s.slot[edge]] == edge
    return in_use


@kernel
def locate(stream: Indices, span: Indices) -> None:
    """Set `span[origin]` to where the origin's detours start and end."""
    at = 0
    while at < stream.size:
        row, end = stream[at], detour_end(stream, at)
        if span[row, 1] != at:
            span[row, 0] = at
        span[row, 1] = end
        at = end


@subkernel
def _slack(o: _Origin, edge: int) -> float:
    tail, head = o.graph.tail[edge], o.graph.head[edge]
    return o.distance[tail, o.lane] + o.cost[edge] - o.distance[head, o.lane]


@subkernel
def _survey(o: _Origin, size: int, crumb: float, s: Scratch) -> tuple[int, int, float]:
    """Drop empty slots and fill the scratch. Returns slots kept, suspects and excess cost."""
    for v in range(s.main.size):
        s.main[v] = -1
    kept, n_suspects, excess = np.uint32(0), 0, 0.0
    for slot in range(size):
        edge, flow = o.edge[slot], o.flow[slot]
        if flow <= crumb:
            continue
        o.edge[kept], o.flow[kept], s.slot[edge] = edge, flow, kept
        slack, head = _slack(o, edge), o.graph.head[edge]
        excess += flow * slack
        if slack > o.tolerance:
            s.suspects[n_suspects] = kept
            n_suspects += 1
        rival = s.main[head]
        s.main[head] = kept
        if rival >= 0:
            s.main[head], lesser = (kept, rival) if flow > o.flow[rival] else (rival, kept)
            if _slack(o, o.edge[np.int64(lesser)]) <= o.tolerance:
                s.suspects[n_suspects] = lesser
                n_suspects += 1
        kept = np.uint32(kept + 1)
    return kept, n_suspects, excess


@subkernel
def _sort_upstream_first(o: _Origin, s: Scratch, n: int) -> None:
    """Shell sort of the suspects by their number of edges from the origin, along the flow.

    Detours must shift downstream first: the other way round drains the edges that they share.
    """
    for v in range(s.depth.size):
        s.depth[v] = -1
    for i in range(n):
        s.suspects[i] += _depth(o, s, o.graph.tail[o.edge[s.suspects[i]]]) << 32
    step = 1
    while 3 * step < n:
        step = 3 * step + 1
    while step:
        for i in range(step, n):
            key, j = s.suspects[i], i
            while j >= step and s.suspects[j - step] > key:
                s.suspects[j] = s.suspects[j - step]
                j -= step
            s.suspects[j] = key
        step //= 3
    for i in range(n):
        s.suspects[i] &= 0xFFFFFFFF


@subkernel
def _depth(o: _Origin, s: Scratch, v: int) -> int:
    n = 0
    while s.depth[v] < 0 and s.main[v] >= 0:
        s.depth[v], s.walked[_USED, n] = 0, v  # a cycle ends at its first repeat
        v, n = o.graph.tail[o.edge[np.uint32(s.main[v])]], n + 1
    known = max(s.depth[v], 0)
    for i in range(n):
        s.depth[s.walked[_USED, i]] = known + n - i
    return known + n


@subkernel
def _cheap_edge(o: _Origin, tree: Tree, s: Scratch, v: int, first: bool) -> int:
    """A cheap way into `v`: the one in use if it will do, so that flow can also shift back."""
    floor = o.distance[v, o.lane] * (1 - ROUNDING)
    if s.main[v] >= 0:
        edge = o.edge[np.uint32(s.main[v])]
        nearer = first or o.distance[o.graph.tail[edge], o.lane] < floor
        if nearer and _slack(o, edge) <= o.tolerance:
            return np.int64(edge)
    if tree.via[v] == UNKNOWN:
        climb(o.graph, o.cost, o.distance, o.lane, tree, v, floor)
    return np.int64(tree.via[v])


@subkernel
def _trace(o: _Origin, tree: Tree, s: Scratch, slot: int) -> tuple[int, int, int]:
    """Walk back from the slot's head along the flow and along cheap edges until the walks meet.

    Returns where the used segment starts in `walked`, and both lengths; 0 if there is no detour.
    """
    first = o.edge[slot]
    joint = o.graph.head[first]
    rival = _cheap_edge(o, tree, s, joint, True)
    if rival == first:
        return 0, 0, 0
    base = s.mark[-1] = s.mark[-1] + 2 * s.mark.size  # marks from here on belong to this walk
    s.mark[joint] = base
    tip_used, tip_other, used, other = joint, joint, 0, 0
    while True:
        far_used = o.distance[tip_used, o.lane] >= o.distance[tip_other, o.lane]
        at_root = tree.via[tip_used] < UNKNOWN
        if used == 0 or tree.via[tip_other] < UNKNOWN or (far_used and not at_root):
            if used and s.main[tip_used] < 0:
                o.flow[s.slot[s.walked[_USED, used - 1]]] = 0.0  # nothing feeds it: a crumb
                return 0, 0, 0
            edge = o.edge[np.uint32(s.main[tip_used])] if used else first
            s.walked[_USED, used] = edge
            tip_used, used = o.graph.tail[edge], used + 1
            seen = s.mark[tip_used] - base
            if seen >= 0:
                return (0, used, seen >> 1) if seen & 1 else (seen >> 1, used - (seen >> 1), 0)
            s.mark[tip_used] = base + 2 * used
        else:
            way = _cheap_edge(o, tree, s, tip_other, False) if other else rival
            if way < 0:
                return 0, 0, 0
            s.walked[_OTHER, other] = way
            tip_other, other = o.graph.tail[np.uint32(way)], other + 1
            seen = s.mark[tip_other] - base
            if seen >= 0:
                return (0, 0, 0) if seen & 1 else (0, seen >> 1, other)
            s.mark[tip_other] = base + 2 * other + 1


@subkernel
def _write(
    flows: OriginFlows, row: int, s: Scratch, side: int, start: int, n: int, out: Indices, end: int
) -> int:
    """Append a segment to the stream, giving a slot to each edge that has none."""
    for i in range(start + n - 1, start - 1, -1):
        edge = s.walked[side, i]
        slot = s.slot[edge]
        if slot >= flows.size[row] or flows.edge[row, slot] != edge:
            slot = s.slot[edge] = np.uint32(flows.size[row])
            flows.edge[row, slot], flows.flow[row, slot] = edge, 0.0
            flows.size[row] += 1
        out[end], out[end + 1] = edge, slot
        end += 2
    return end


@subkernel
def detour_end(stream: Indices, at: int) -> int:
    return at + HEADER + 2 * np.int64(stream[at + 1] + stream[at + 2])
