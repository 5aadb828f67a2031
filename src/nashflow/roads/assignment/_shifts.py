"""Moving flow along detours until their two segments cost the same."""

from typing import NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._jit import kernel, subkernel
from nashflow.roads.assignment._detours import HEADER, detour_end
from nashflow.roads.costs._compiled import evaluate

FLOW, TIME, SLOPE, ANCHOR = range(4)
_HOT_PASSES = 6
_HALVINGS = 100


class Traffic(NamedTuple):
    """The state of every edge, and how to update it.

    Time follows its slope until the flow is further than `trust` times the `ANCHOR` from that
    anchor, the flow at which `formula` was last evaluated. Turns have an infinite anchor. An origin
    pays the time plus row `class_of[origin]` of `fixed`.
    """

    state: Floats
    parameters: Floats
    formula: int
    trust: float
    origin_flow: Floats
    fixed: Floats
    class_of: Indices


@kernel
def reprice(traffic: Traffic) -> None:
    """Make time and slope exact on each link whose flow is not its anchor."""
    for link in range(traffic.parameters.shape[0]):
        if traffic.state[link, FLOW] != traffic.state[link, ANCHOR]:
            _price(traffic, link)


@subkernel
def _price(t: Traffic, link: int) -> None:
    flow = t.state[link, FLOW] = t.state[link, ANCHOR] = max(t.state[link, FLOW], 0.0)
    t.state[link, TIME], t.state[link, SLOPE] = evaluate(t.formula, flow, t.parameters[link])


@kernel
def shift_along(
    t: Traffic, stream: Indices, horizon: float, hot: Indices, heat: float
) -> tuple[int, int, float]:
    """One pass over the detours, then a few more over those whose excess cost is above `heat`.

    Detours that may be needed again move to the stream's front. Returns their length and number,
    and the excess cost that the first pass met.
    """
    at, length, count, n_hot, excess = 0, 0, 0, 0, 0.0
    while at < stream.size:
        end = detour_end(stream, at)
        waste, needed = _shift(t, stream, at, horizon)
        excess += waste
        if needed:
            if length < at:
                for i in range(end - at):
                    stream[np.uint64(length + i)] = stream[np.uint64(at + i)]
            if waste > heat and n_hot < hot.size:
                hot[n_hot] = length
                n_hot += 1
            length, count = length + end - at, count + 1
        at = end
    for _ in range(_HOT_PASSES):
        was_hot, n_hot = n_hot, 0
        for i in range(was_hot):
            hot[n_hot] = hot[i]
            n_hot += _shift(t, stream, hot[i], horizon)[0] > heat / 8
    return length, count, excess


@subkernel
def _shift(t: Traffic, stream: Indices, at: int, horizon: float) -> tuple[float, bool]:
    """A Newton step on one detour. Returns its excess cost, and whether it may be needed again.

    A detour whose dearer side is empty is still needed if the difference is within `horizon`, and
    is one that a shift of its own size elsewhere would reverse. Without such detours, origins that
    should swap two steep links take turns to undo each other's moves.
    """
    flow, fixed = t.origin_flow[stream[at]], t.fixed[t.class_of[stream[at]]]
    first, end = at + HEADER, detour_end(stream, at)
    middle = first + 2 * np.int64(stream[at + 1])
    used, used_slope = _cost(t, fixed, stream, first, middle)
    other, other_slope = _cost(t, fixed, stream, middle, end)
    gain = used - other if middle < end else np.inf
    dear, cheap = ((first, middle), (middle, end)) if gain > 0 else ((middle, end), (first, middle))
    gain, slope = abs(gain), used_slope + other_slope
    room = _room(flow, stream, *dear)
    if not (room > 0 and gain > 0):
        held = _room(flow, stream, *cheap)
        return 0.0, 0 < held < np.inf and gain <= min(horizon, slope * held)
    step = amount = min(room, gain / slope)
    left = gain
    for _ in range(_HALVINGS):
        left += _move(t, flow, stream, *dear, -amount) - _move(t, flow, stream, *cheap, amount)
        if left >= -0.95 * gain:
            break
        step /= 2  # the cost curves too sharply for its slope to be a guide
        amount = -step
    return room * gain, step < room or left <= min(horizon, slope * room)


@subkernel
def _room(flow: Floats, stream: Indices, start: int, end: int) -> float:
    room = np.inf
    for i in range(start, end, 2):
        room = min(room, flow[stream[np.uint64(i + 1)]])
    return room


@subkernel
def _cost(t: Traffic, fixed: Floats, stream: Indices, start: int, end: int) -> tuple[float, float]:
    cost, slope = 0.0, 0.0
    for i in range(start, end, 2):
        edge = stream[np.uint64(i)]
        cost += t.state[edge, TIME] + fixed[edge]
        slope += t.state[edge, SLOPE]
    return cost, slope


@subkernel
def _move(t: Traffic, flow: Floats, stream: Indices, start: int, end: int, amount: float) -> float:
    """Add flow to a segment, and return the rise in its time."""
    rise = 0.0
    for i in range(start, end, 2):
        edge = stream[np.uint64(i)]
        flow[stream[np.uint64(i + 1)]] += amount
        before, anchor = t.state[edge, TIME], t.state[edge, ANCHOR]
        t.state[edge, FLOW] += amount
        t.state[edge, TIME] += t.state[edge, SLOPE] * amount
        if abs(t.state[edge, FLOW] - anchor) > t.trust * anchor:
            _price(t, edge)
        rise += t.state[edge, TIME] - before
    return rise
