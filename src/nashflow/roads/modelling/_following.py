"""Following the flow on chosen edges through the parts of each origin's bush that it touches."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.assignment._bush import Bush, empty_bush, gather, grow
from nashflow.roads.assignment._origins import OriginFlows, edge_of, flow_of
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import above, load
from nashflow.roads.paths._router import Block

_BATCH = 40_000  # slots, over all its blocks: enough to be worth a thread


class _Marks(NamedTuple):
    """Work space. An origin's slots that leave `v` are `first_out[v]`, then `next_out`, until -1.

    Attributes:
        chosen: The edges to follow.
        tips: Those that an origin uses, and all that it uses downstream of them.
        behind: The share of the flow at each vertex that has already used a chosen edge.
        ahead: The flow at each vertex that has a chosen edge to come.
    """

    chosen: Mask
    first_out: Indices
    next_out: Indices
    tips: Indices
    behind: Floats
    ahead: Floats


def batches(blocks: list[Block], flows: OriginFlows) -> list[list[Block]]:
    """Runs of one class's blocks, alike for any number of threads."""
    slots = sum(int(flows.size[block.number]) for block in blocks)
    step = max(len(blocks) * _BATCH // (slots + 1), 1)
    return [blocks[i : i + step] for i in range(0, len(blocks), step)]


def selected_flow(solver: Solver, selected: Mask, trips: Floats, blocks: list[Block]) -> Floats:
    """The link flows of these blocks' trips that use a selected link. Fills in their `trips`."""
    graph, n_vertices = solver.router.graph, solver.router.n_vertices
    chosen, total = np.zeros(graph.tail.size, bool), np.zeros(graph.tail.size)
    chosen[: selected.size] = selected
    first_out, next_out = np.empty(n_vertices, np.int32), np.empty(chosen.size, np.int32)
    tips, bush = np.empty(chosen.size, np.uint32), empty_bush(n_vertices, chosen.size)
    marks = _Marks(chosen, first_out, next_out, tips, np.zeros(n_vertices), np.zeros(n_vertices))
    for block in blocks:
        if lanes := _users(solver.flows, block.number, chosen):
            _follow(graph, solver.flows, block, lanes, bush, marks, total, trips)
    return total[: selected.size]


@kernel
def _users(flows: OriginFlows, block: int, chosen: Mask) -> int:
    """The set of lanes with flow on a chosen edge."""
    lanes = 0
    for slot in range(1, flows.size[block]):
        if chosen[edge_of(flows.place, block)[slot]]:
            lanes |= above(load(flow_of(flows.place, block), slot), 0.0)
    return lanes


@kernel
def _follow(
    graph: Graph,
    flows: OriginFlows,
    block: Block,
    lanes: int,
    bush: Bush,
    marks: _Marks,
    total: Floats,
    trips: Floats,
) -> None:
    for lane in range(block.source.size):
        if not lanes >> lane & 1:
            continue
        edges = bush.edges[: gather(bush, flows, block.number, lane)]
        tips = marks.tips[: _find_tips(graph, edges, marks)]
        # What is left of cycles depends on the order, so if there are any take `route_flows`'s.
        for ends in (tips, edges):
            count = grow(bush, graph, edges, block.source[lane], ends)
            if not bush.cycles[0]:
                break
        _look_behind(graph, bush, count, marks)
        _look_ahead(graph, bush, count, marks, total)
        for pair in range(block.first_pair[lane], block.end_pair[lane]):
            share = marks.behind[block.sink[np.uint64(pair)]]
            if share > 0:
                trips[pair] = block.volume[pair] * share
        for k in range(count):
            marks.behind[bush.order[k]] = marks.ahead[bush.order[k]] = 0.0


@subkernel
def _find_tips(graph: Graph, edges: Indices, marks: _Marks) -> int:
    """Search breadth first from the chosen edges that the origin uses. Returns how many."""
    count = 0
    for slot in range(edges.size):
        if marks.chosen[edges[slot]]:
            marks.tips[count] = edges[slot]
            count += 1
    _list_exits(graph, edges, marks)
    done = 0
    while done < count:
        v = graph.head[marks.tips[done]]
        slot, marks.first_out[v], done = marks.first_out[v], -1, done + 1
        while slot >= 0:
            if not marks.chosen[edges[slot]]:
                marks.tips[count] = edges[slot]
                count += 1
            slot = marks.next_out[slot]
    return count


@subkernel
def _list_exits(graph: Graph, edges: Indices, marks: _Marks) -> None:
    for v in range(marks.first_out.size):
        marks.first_out[v] = -1
    for slot in range(edges.size):
        tail = graph.tail[edges[slot]]
        marks.next_out[slot], marks.first_out[tail] = marks.first_out[tail], slot


@subkernel
def _look_behind(graph: Graph, bush: Bush, count: int, marks: _Marks) -> None:
    for i in range(count):
        v = bush.order[i]
        edge, marked = bush.first[v], 0.0
        while edge >= 0:
            share = 1.0 if marks.chosen[edge] else marks.behind[graph.tail[edge]]
            marked += bush.flow[edge] * share
            edge = bush.sibling[edge]
        marks.behind[v] = marked / bush.inflow[v] if marked else 0.0


@subkernel
def _look_ahead(graph: Graph, bush: Bush, count: int, marks: _Marks, total: Floats) -> None:
    """Fill `ahead`, and add to `total` the flow with a chosen edge either behind or ahead."""
    for i in range(count - 1, -1, -1):
        v = bush.order[i]
        edge = bush.first[v]
        while edge >= 0:
            tail = graph.tail[edge]
            later = 1.0 if marks.chosen[edge] else marks.ahead[v] / bush.inflow[v]
            marks.ahead[tail] += bush.flow[edge] * later
            total[edge] += bush.flow[edge] * (later + (1 - later) * marks.behind[tail])
            edge = bush.sibling[edge]
