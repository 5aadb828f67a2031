"""The flow and time on every edge, and reading or changing them along a segment of a detour."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import flow_of
from nashflow.roads.assignment._stream import bounds
from nashflow.roads.costs._compiled import evaluate
from nashflow.roads.paths._lanes import Row, above, filled, least, load, minus, most, plus, store

FLOW, TIME, SLOPE, ANCHOR = range(4)


class Traffic(NamedTuple):
    """The state of every edge, and how to update it.

    Time follows its slope until the flow is further than `trust` times the `ANCHOR` from that
    anchor, the flow at which `formula` was last evaluated. Turns have an infinite anchor. A block
    pays the time plus row `class_of[block]` of `fixed`. `tolerance` is that of the last search, and
    `place` that of the origins' flows.

    A `thorough` round prices exactly, drops no detour that could carry flow again, and adds joint
    Newton steps. That costs more than it saves unless single shifts have slowed to a crawl.
    """

    state: Floats
    parameters: Floats
    formula: int
    place: Indices
    fixed: Floats
    class_of: Indices
    trust: float = 0.0
    tolerance: float = 0.0
    thorough: bool = False


@kernel
def reprice(traffic: Traffic) -> None:
    """Make time and slope exact on each link whose flow is not its anchor."""
    for link in range(traffic.parameters.shape[0]):
        if traffic.state[link, FLOW] != traffic.state[link, ANCHOR]:
            _price(traffic, link)


@subkernel
def _price(t: Traffic, link: int) -> None:
    flow = t.state[link, ANCHOR] = max(t.state[link, FLOW], 0.0)
    t.state[link, TIME], t.state[link, SLOPE] = evaluate(t.formula, flow, t.parameters[link])


@subkernel
def _room_on(flow: Floats, stream: Indices, start: int, end: int) -> Row:
    """Each origin's least flow along a segment: all that can leave it."""
    room = filled(np.inf)
    for i in range(start, end, 2):
        room = least(room, load(flow, stream[np.uint64(i + 1)]))
        if not above(room, 0.0):
            break
    return most(room, 0.0)


@subkernel
def gain_and_slope(t: Traffic, stream: Indices, at: int) -> tuple[float, float]:
    """What a detour's other segment saves, and how fast that falls as flow moves to it."""
    fixed, (first, middle, end) = t.fixed[t.class_of[stream[at]]], bounds(stream, at)
    used, other = _cost(t, fixed, stream, first, middle), _cost(t, fixed, stream, middle, end)
    return used[0] - other[0] if middle < end else np.inf, used[1] + other[1]


@subkernel
def _cost(t: Traffic, fixed: Floats, stream: Indices, start: int, end: int) -> tuple[float, float]:
    cost, slope = 0.0, 0.0
    for i in range(start, end, 2):
        edge = stream[np.uint64(i)]
        cost += t.state[edge, TIME] + fixed[edge]
        slope += t.state[edge, SLOPE]
    return cost, slope


@subkernel
def move_flow(flow: Floats, stream: Indices, at: int, parts: Row) -> None:
    """Move each origin's part from a detour's used segment to its other, in the block's flows."""
    first, middle, end = bounds(stream, at)
    for i in range(first, middle, 2):
        store(flow, stream[np.uint64(i + 1)], minus(load(flow, stream[np.uint64(i + 1)]), parts))
    for i in range(middle, end, 2):
        store(flow, stream[np.uint64(i + 1)], plus(load(flow, stream[np.uint64(i + 1)]), parts))


@subkernel
def move_traffic(t: Traffic, stream: Indices, at: int, amount: float) -> float:
    """Likewise in the edges' totals. Returns how much the detour's gain falls."""
    first, middle, end = bounds(stream, at)
    return _add(t, stream, middle, end, amount) - _add(t, stream, first, middle, -amount)


@subkernel
def _add(t: Traffic, stream: Indices, start: int, end: int, amount: float) -> float:
    rise = 0.0
    for i in range(start, end, 2):
        edge = stream[np.uint64(i)]
        before, anchor = t.state[edge, TIME], t.state[edge, ANCHOR]
        t.state[edge, FLOW] += amount
        t.state[edge, TIME] += t.state[edge, SLOPE] * amount
        if abs(t.state[edge, FLOW] - anchor) > t.trust * anchor:
            _price(t, edge)
        rise += t.state[edge, TIME] - before
    return rise


@subkernel
def leaving(t: Traffic, stream: Indices, at: int, direction: float) -> Row:
    """Each origin's room on the used segment if `direction` is positive, and else on the other."""
    first, middle, end = bounds(stream, at)
    start, end = (first, middle) if direction > 0 else (middle, end)
    return _room_on(flow_of(t.place, stream[at]), stream, start, end)
