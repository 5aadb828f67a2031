"""Moving flow along one detour at a time, until its two segments cost the same."""

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads.assignment._stream import bounds
from nashflow.roads.assignment._traffic import Traffic, gain_and_slope, move, room_on

_HOT_PASSES = 12
_HALVINGS = 100
_SETTLED, _HORIZON = 0.02, 1e4  # cost differences, as multiples of the search's tolerance


@kernel
def shift_along(t: Traffic, stream: Indices, hot: Indices, heat: float) -> tuple[int, int, float]:
    """One pass over the detours, then a few more over those whose excess cost is above `heat`.

    Detours that may be needed again move to the stream's front. Returns their length and number,
    and the excess cost that the first pass met.
    """
    at, length, count, n_hot, excess = 0, 0, 0, 0, 0.0
    while at < stream.size:
        end = bounds(stream, at)[2]
        waste, needed = _shift(t, stream, at)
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
            n_hot += _shift(t, stream, hot[i])[0] > heat / 8
    return length, count, excess


@subkernel
def _shift(t: Traffic, stream: Indices, at: int) -> tuple[float, bool]:
    """A Newton step on one detour. Returns its excess cost, and whether it may be needed again."""
    flow, (first, middle, end) = t.origin_flow[stream[at]], bounds(stream, at)
    gain, slope = gain_and_slope(t, stream, at)
    dear, cheap = ((first, middle), (middle, end)) if gain > 0 else ((middle, end), (first, middle))
    gain = abs(gain)
    if gain <= _SETTLED * t.tolerance:
        return 0.0, True
    room = room_on(flow, stream, *dear)
    if not room > 0:
        held = room_on(flow, stream, *cheap)
        return 0.0, 0 < held < np.inf and _within_reach(t, gain, slope * held)
    step = amount = min(room, gain / slope)
    left = gain
    for _ in range(_HALVINGS):
        left += move(t, flow, stream, *dear, -amount) - move(t, flow, stream, *cheap, amount)
        if left >= -0.95 * gain:
            break
        step /= 2  # the cost curves too sharply for its slope to be a guide
        amount = -step
    return room * gain, step < room or _within_reach(t, left, slope * room)


@subkernel
def _within_reach(t: Traffic, difference: float, swing: float) -> bool:
    """Whether an empty side may yet become the cheaper, by a shift of like size elsewhere.

    Without such detours, origins that should swap two steep links undo each other's moves.
    """
    return t.thorough or difference <= min(_HORIZON * t.tolerance, swing)
