"""Following the flow on chosen edges through the parts of each origin's bush that it touches."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.assignment._bush import Bush, empty_bush, grow
from nashflow.roads.assignment._origins import OriginFlows
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._router import Block

_BATCH = 200_000  # used edges, over all its origins: enough to be worth a call and a thread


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


def batches(blocks: list[Block], flows: OriginFlows) -> list[Block]:
    """Runs of one class's blocks, each joined into one, alike for any number of threads."""
    if not blocks:
        return []
    used = flows.size[blocks[0].start : blocks[-1].start + blocks[-1].source.size].sum()
    step = max(len(blocks) * _BATCH // (used + 1), 1)
    return [_joined(blocks[i : i + step]) for i in range(0, len(blocks), step)]


def _joined(blocks: list[Block]) -> Block:
    firsts = [blocks[0].first_pair[:1], *(block.first_pair[1:] for block in blocks)]
    sources = [block.source for block in blocks]
    return blocks[0]._replace(source=np.concatenate(sources), first_pair=np.concatenate(firsts))


def selected_flow(solver: Solver, selected: Mask, trips: Floats, origins: Block) -> Floats:
    """The link flows of these origins' trips that use a selected link. Fills in their `trips`."""
    graph, n_vertices = solver.router.graph, solver.router.n_vertices
    chosen, total = np.zeros(graph.tail.size, bool), np.zeros(graph.tail.size)
    chosen[: selected.size] = selected
    first_out, next_out = np.empty(n_vertices, np.int32), np.empty(chosen.size, np.int32)
    tips = np.empty(chosen.size, solver.flows.edge.dtype)
    marks = _Marks(chosen, first_out, next_out, tips, np.zeros(n_vertices), np.zeros(n_vertices))
    _follow(graph, solver.flows, origins, empty_bush(n_vertices, chosen.size), marks, total, trips)
    return total[: selected.size]


@kernel
def _follow(
    graph: Graph,
    flows: OriginFlows,
    origins: Block,
    bush: Bush,
    marks: _Marks,
    total: Floats,
    trips: Floats,
) -> None:
    for i in range(origins.source.size):
        row = origins.start + i
        edges = flows.edge[row, : flows.size[row]]
        tips = marks.tips[: _find_tips(graph, edges, marks)]
        if not tips.size:
            continue
        # What is left of cycles depends on the order, so if there are any take `route_flows`'s.
        for ends in (tips, edges):
            count = grow(bush, graph, edges, flows.flow[row], origins.source[i], ends)
            if not bush.cycles[0]:
                break
        _look_behind(graph, bush, count, marks)
        _look_ahead(graph, bush, count, marks, total)
        for pair in range(origins.first_pair[i], origins.first_pair[i + 1]):
            share = marks.behind[origins.sink[np.uint64(pair)]]
            if share > 0:
                trips[pair] = origins.volume[pair] * share
        for k in range(count):
            marks.behind[bush.order[k]] = marks.ahead[bush.order[k]] = 0.0


@subkernel
def _find_tips(graph: Graph, edges: Indices, marks: _Marks) -> int:
    """Search breadth first from the chosen edges, if the origin uses any. Returns how many."""
    count = 0
    for slot in range(edges.size):
        if marks.chosen[edges[slot]]:
            marks.tips[count] = edges[slot]
            count += 1
    if count:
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
