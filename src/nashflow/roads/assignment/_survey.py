"""One origin's flows held against its distances: what they waste, and where.

An edge's slack is what reaching its head along it costs beyond a cheapest route.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._graph import Graph

NONE = np.uint32(0xFFFFFFFF)
_STRANDED = 1e4  # crumbs that emptying a closed link may leave, with nothing downstream to trace


class Origin(NamedTuple):
    """One lane of a block's distances, and that origin's row of edges and flows."""

    graph: Graph
    cost: Floats
    distance: Floats
    lane: int
    edge: Indices
    flow: Floats


class Survey(NamedTuple):
    """Work space for one origin at a time.

    Attributes:
        main: For each vertex, the slot that brings it most flow, or `NONE`.
        depth: For each slot, how many main slots lead back to the origin, or `NONE`.
        slot: For each edge in use, its slot.
        slack: For each slot.
        suspects: Slots from which to trace detours.
        chain: Room for a route's slots.
    """

    main: Indices
    depth: Indices
    slot: Indices
    slack: Floats
    suspects: Indices
    chain: Indices


def empty_survey(n_vertices: int, n_edges: int) -> Survey:
    main, (depth, slot, chain) = np.full(n_vertices, NONE), np.zeros((3, n_edges), np.uint32)
    return Survey(main, depth, slot, np.empty(n_edges), np.empty(n_edges + 1, np.int64), chain)


@subkernel
def survey(
    o: Origin, s: Survey, size: int, crumb: float, tolerance: float
) -> tuple[int, int, float]:
    """Drop slots with no more than a `crumb` of flow, and fill `main`, `slot` and `slack`.

    Suspects are the slots whose slack passes `tolerance`, and the lesser of flows that merge.
    Returns the number of slots kept, the number
    of suspects, and the origin's excess cost.
    """
    kept, n_suspects, excess = np.uint32(0), 0, 0.0
    for slot in range(size):
        edge, flow = o.edge[slot], o.flow[slot]
        if flow <= _STRANDED * crumb and (flow <= crumb or o.cost[edge] == np.inf):
            continue
        if kept != slot:
            o.edge[kept], o.flow[kept] = edge, flow
        tail, head = o.graph.tail[edge], o.graph.head[edge]
        slack = o.distance[tail, o.lane] + o.cost[edge] - o.distance[head, o.lane]
        s.slot[edge], s.slack[kept], s.depth[kept] = kept, slack, NONE
        excess += flow * slack
        if slack > tolerance:
            s.suspects[n_suspects] = kept
            n_suspects += 1
        rival, s.main[head] = s.main[head], kept
        if rival != NONE:
            s.main[head], lesser = (kept, rival) if flow > o.flow[rival] else (rival, kept)
            s.suspects[n_suspects] = lesser
            n_suspects += s.slack[lesser] <= tolerance
        kept = np.uint32(kept + 1)
    return np.int64(kept), n_suspects, excess


@subkernel
def forget(o: Origin, s: Survey, size: int) -> None:
    """Clear `main` for the next origin, by whichever way writes less."""
    if 16 * size < s.main.size:
        for slot in range(size):
            s.main[o.graph.head[o.edge[slot]]] = NONE
    else:
        for v in range(s.main.size):
            s.main[v] = NONE


@subkernel
def sort_suspects(o: Origin, s: Survey, n: int) -> None:
    """Downstream first: otherwise a shift would drain the edges that later detours must leave."""
    for i in range(n):
        s.suspects[i] -= _depth(o, s, np.uint32(s.suspects[i])) << 32
    _shell_sort(s.suspects, n)
    for i in range(n):
        s.suspects[i] &= 0xFFFFFFFF


@subkernel
def _depth(o: Origin, s: Survey, slot: int) -> int:
    n = 0
    while slot != NONE and s.depth[slot] == NONE:
        s.depth[slot], s.chain[n] = 0, slot  # so that a cycle ends at its first repeat
        slot, n = s.main[o.graph.tail[o.edge[slot]]], n + 1
    known = 0 if slot == NONE else np.int64(s.depth[slot])
    for i in range(n):
        s.depth[s.chain[i]] = known + n - i
    return known + n


@subkernel
def _shell_sort(keys: Indices, n: int) -> None:
    """Numba's own sort would allocate, and takes seconds to compile."""
    step = 1
    while 3 * step < n:
        step = 3 * step + 1
    while step:
        for i in range(step, n):
            key, j = keys[i], i
            while j >= step and keys[j - step] > key:
                keys[j] = keys[j - step]
                j -= step
            keys[j] = key
        step //= 3
