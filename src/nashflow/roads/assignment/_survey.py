"""A block's flows held against its distances: what they waste, and where.

An edge's slack is what reaching its head along it costs beyond a cheapest route.
"""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import (
    Row,
    above,
    filled,
    if_less,
    load,
    minus,
    most,
    plus,
    store,
    times,
    total,
)
from nashflow.roads.paths._tree import UNKNOWN, Choices

_STRANDED = 1e4  # crumbs that emptying a closed link may leave, with nothing downstream to trace


class View(NamedTuple):
    """One block's distances, edges and flows. `slot[edge]` is filled in by `survey`."""

    graph: Graph
    cost: Floats
    distance: Floats
    edge: Indices
    flow: Floats
    slot: Indices


@subkernel
def survey(
    view: View, size: int, crumb: Row, tolerance: float, wasteful: Indices
) -> tuple[int, int, float]:
    """Drop flows of no more than a `crumb`, and list the slots whose slack passes `tolerance`.

    Returns the block's new size, the number of those slots, and the block's excess cost.
    """
    slot, count, excess = 1, 0, filled(0.0)
    while slot < size:
        edge = view.edge[np.uint64(slot)]
        flow = _swept(view, slot, crumb if view.cost[edge] < np.inf else times(crumb, _STRANDED))
        if above(flow, 0.0):
            view.slot[edge], slack = slot, slack_on(view, edge, flow)
            excess = plus(excess, times(flow, slack))
            if above(slack, tolerance):
                wasteful[count], count = slot, count + 1
            slot += 1
        else:
            size -= 1
            view.edge[slot] = view.edge[size]
            store(view.flow, slot, load(view.flow, size))
    return size, count, total(excess)


@subkernel
def _swept(view: View, slot: int, crumb: Row) -> Row:
    """A slot's flows, less crumbs. Few have any, and writing the rest back would be slow."""
    flow = load(view.flow, slot)
    clean = if_less(crumb, flow, flow, 0.0)
    if above(flow, clean) | above(clean, flow):
        store(view.flow, slot, clean)
    return clean


@subkernel
def slack_on(view: View, edge: int, flow: Row) -> Row:
    """The edge's slack in each lane that has `flow` on it, and otherwise 0."""
    arrival = plus(load(view.distance, view.graph.tail[edge]), view.cost[edge])
    slack = minus(arrival, load(view.distance, view.graph.head[edge]))
    return if_less(filled(0.0), flow, slack, 0.0)


@subkernel
def lesser(view: View, edge: int, flow: Row) -> int:
    """The lanes in which an edge's `flow` merges into at least as much."""
    v, inflow = view.graph.head[edge], filled(0.0)
    for i in range(view.graph.first_in[v], view.graph.first_in[np.uint64(v + 1)]):
        inflow = plus(inflow, load(view.flow, view.slot[view.graph.inbound[i]]))
    return above(flow, 0.0) & ~above(flow, times(inflow, 0.5))


@subkernel
def main_edge(view: View, mains: Choices, lane: int, v: int) -> int:
    """The edge that brings `v` most flow, or `UNKNOWN`. One pass chooses for all lanes."""
    if not mains.made[v]:
        largest, chosen = filled(0.0), filled(UNKNOWN)
        for i in range(view.graph.first_in[v], view.graph.first_in[np.uint64(v + 1)]):
            edge = view.graph.inbound[i]
            flow = load(view.flow, view.slot[edge])
            chosen, largest = if_less(largest, flow, edge, chosen), most(largest, flow)
        store(mains.edge, v, chosen)
        mains.made[v] = True
    return np.int64(mains.edge[v, lane])
