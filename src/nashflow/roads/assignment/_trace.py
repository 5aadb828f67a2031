"""Tracing one origin's detour: back from a wasteful edge, along the flow and along cheap edges."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads.assignment._survey import View, main_edge
from nashflow.roads.paths._tree import (
    ROOT,
    ROUNDING,
    UNKNOWN,
    Choices,
    Tree,
    climb,
    entry,
    no_choices,
)

USED, OTHER = 0, 1
LOOPED = -1


class Walks(NamedTuple):
    """Work space. `edges[side]` lists a segment from its end backwards.

    `mark[v]` is the walk's base number + 2 * steps to `v` + side; `mark[-1]` is the latest base.
    `mains` serves a whole block, and must be cleared for the next.
    """

    edges: Indices
    mark: Indices
    mains: Choices


def empty_walks(n_vertices: int) -> Walks:
    edges, mark = np.empty((2, n_vertices + 1), np.uint32), np.zeros(n_vertices + 1, np.int64)
    return Walks(edges, mark, no_choices(n_vertices))


@subkernel
def trace(
    view: View, lane: int, tree: Tree, w: Walks, edge: int, allowance: float
) -> tuple[int, int, int]:
    """Walk back on both sides, a step each in turn, until one steps where the other has been.

    Returns where the used segment starts in `w.edges`, and both lengths: 0 if there is no detour.
    The cheap side keeps to edges in use while their slack fits `allowance`. Where edges cost
    nothing that can lead it in a circle, and then its length is `LOOPED`.
    """
    step, tip = np.int64(edge), view.graph.head[edge]
    way, allowance = _cheap_edge(view, lane, tree, w, tip, allowance, -np.inf)
    if way == step:
        return 0, 0, 0
    base = w.mark[tip] = w.mark[-1] = w.mark[-1] + 2 * w.mark.size
    used, other, rounding = 0, 0, ROUNDING * view.distance[tip, lane]
    while step >= 0 or way >= 0:
        if step >= 0:
            w.edges[USED, np.uint64(used)] = step
            tip, used = view.graph.tail[np.uint64(step)], used + 1
            seen, w.mark[tip] = w.mark[tip] - base, base + 2 * used
            if seen >= 0:
                return (0, used, seen >> 1) if seen & 1 else (seen >> 1, used - (seen >> 1), 0)
            step = main_edge(view, w.mains, lane, tip)
        if way >= 0:
            w.edges[OTHER, np.uint64(other)] = way
            v, other = view.graph.tail[np.uint64(way)], other + 1
            seen, w.mark[v] = w.mark[v] - base, base + 2 * other + 1
            if seen >= 0:
                return (0, 0, LOOPED) if seen & 1 or not seen else (0, seen >> 1, other)
            way, allowance = _cheap_edge(view, lane, tree, w, v, allowance, rounding)
    if tree.via[tip] != ROOT:
        view.flow[view.slot[w.edges[USED, used - 1]], lane] = 0.0  # fed by nothing: mere rounding
    return 0, 0, 0


@subkernel
def _cheap_edge(
    view: View, lane: int, tree: Tree, w: Walks, v: int, allowance: float, advance: float
) -> tuple[int, float]:
    """A cheap way into `v`, and the allowance left. One in use lets flow shift back as well.

    It must start nearer by `advance`, or the walk might circle where edges cost nothing.
    """
    graph, cost, distance = view.graph, view.cost, view.distance
    main, best = main_edge(view, w.mains, lane, v), entry(graph, cost, distance, lane, tree, v)
    if main != UNKNOWN and main != best:
        nearer = distance[v, lane] - distance[graph.tail[np.uint64(main)], lane]
        if cost[np.uint64(main)] - nearer <= allowance and nearer > advance:
            return main, allowance - (cost[np.uint64(main)] - nearer)
    if best != UNKNOWN:
        return best, allowance
    climb(graph, cost, distance, lane, tree, v, distance[v, lane] * (1 - ROUNDING))
    return np.int64(tree.via[v]), allowance
