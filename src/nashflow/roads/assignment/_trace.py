"""Tracing one detour: back from a suspect edge, along the flow and along cheap edges."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads.assignment._survey import NONE, Origin, Survey
from nashflow.roads.paths._tree import ROOT, ROUNDING, UNKNOWN, Tree, climb

USED, OTHER = 0, 1
LOOPED = -1


class Walks(NamedTuple):
    """Work space. `edges[side]` lists a segment from its end backwards.

    `mark[v]` is the walk's base number + 2 * steps to `v` + side; `mark[-1]` is the latest base.
    """

    edges: Indices
    mark: Indices


def empty_walks(n_vertices: int) -> Walks:
    return Walks(np.empty((2, n_vertices + 1), np.uint32), np.zeros(n_vertices + 1, np.int64))


@subkernel
def trace(
    o: Origin, s: Survey, tree: Tree, w: Walks, slot: int, allowance: float
) -> tuple[int, int, int]:
    """Walk back on both sides, a step each in turn, until one steps where the other has been.

    Returns where the used segment starts in `w.edges`, and both lengths: 0 if there is no detour.
    The cheap side keeps to edges in use while their slack fits `allowance`. Where edges cost
    nothing that can lead it in a circle, and then its length is `LOOPED`.
    """
    tip = other_tip = o.graph.head[o.edge[slot]]
    way, allowance = _cheap_edge(o, s, tree, tip, allowance, -np.inf)
    if way == o.edge[slot]:
        return 0, 0, 0
    base = w.mark[tip] = w.mark[-1] = w.mark[-1] + 2 * w.mark.size
    rounding = ROUNDING * o.distance[tip, o.lane]
    used, other, step = np.uint32(0), np.uint32(0), np.uint32(slot)
    while step != NONE or way >= 0:
        if step != NONE:
            edge = w.edges[USED, used] = o.edge[step]
            tip, used = o.graph.tail[edge], np.uint32(used + 1)
            seen, w.mark[tip], step = w.mark[tip] - base, base + 2 * used, s.main[tip]
            if seen >= 0:
                return (
                    (0, np.int64(used), seen >> 1)
                    if seen & 1
                    else (seen >> 1, used - (seen >> 1), 0)
                )
        if way >= 0:
            w.edges[OTHER, other] = way
            other_tip, other = o.graph.tail[np.uint32(way)], np.uint32(other + 1)
            seen, w.mark[other_tip] = w.mark[other_tip] - base, base + 2 * other + 1
            if seen >= 0:
                return (0, 0, LOOPED) if seen & 1 or not seen else (0, seen >> 1, np.int64(other))
            way, allowance = _cheap_edge(o, s, tree, other_tip, allowance, rounding)
    if tree.via[tip] != ROOT:
        o.flow[s.slot[w.edges[USED, used - 1]]] = 0.0  # fed by nothing, so mere rounding
    return 0, 0, 0


@subkernel
def _cheap_edge(
    o: Origin, s: Survey, tree: Tree, v: int, allowance: float, advance: float
) -> tuple[int, float]:
    """A cheap way into `v`, and the allowance left. One in use lets flow shift back as well.

    It must start nearer by `advance`, or the walk might circle where edges cost nothing.
    """
    main = s.main[v]
    if main != NONE:
        edge, slack = o.edge[main], s.slack[main]
        if slack <= allowance and o.cost[edge] - slack > advance:
            return np.int64(edge), allowance - slack
    if tree.via[v] == UNKNOWN:
        climb(o.graph, o.cost, o.distance, o.lane, tree, v, o.distance[v, o.lane] * (1 - ROUNDING))
    return np.int64(tree.via[v]), allowance
