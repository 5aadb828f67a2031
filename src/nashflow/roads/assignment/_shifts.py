"""Moving flow along one detour at a time, until its two segments cost the same."""

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads.assignment._stream import bounds
from nashflow.roads.assignment._traffic import Traffic, gain_and_slope, move, room_on
from nashflow.roads.paths._lanes import times, total

_HOT_PASSES = 12
_HALVINGS = 100
_SETTLED, _HORIZON = 0.02, 1e4  # cost differences, as multiples of the search's tolerance


def shift_new(traffic: Traffic, stream: Indices, queue: Indices) -> Indices:
    """One pass over a block's detours. Returns those that may be needed again.

    The largest savings go first. They lie downstream, where a shift further up would drain them.
    """
    starts, kept = queue[::-1] & 0xFFFFFFFF, np.empty_like(stream)
    count, _ = shift_along(traffic, stream, starts, starts[:0], np.inf)
    return kept[: _copy(stream, starts[:count], kept)].copy()


@kernel
def _copy(stream: Indices, starts: Indices, kept: Indices) -> int:
    length = 0
    for at in starts:
        size = bounds(stream, at)[2] - at
        for i in range(size):
            kept[np.uint64(length + i)] = stream[np.uint64(at + i)]
        length += size
    return length


@kernel
def shift_along(
    t: Traffic, stream: Indices, starts: Indices, hot: Indices, heat: float
) -> tuple[int, float]:
    """One pass over these detours, then a few more over those whose excess cost is above `heat`.

    Those that may be needed again move to the front of `starts`. Returns their number, and the
    excess cost that the first pass met.
    """
    count, n_hot, excess = 0, 0, 0.0
    for i in range(starts.size):
        at = starts[count] = starts[i]
        waste, needed = _shift(t, stream, at)
        count, excess = count + needed, excess + waste
        if needed and waste > heat:
            hot[n_hot], n_hot = at, n_hot + 1
    for _ in range(_HOT_PASSES):
        was_hot, n_hot = n_hot, 0
        for i in range(was_hot):
            hot[n_hot] = hot[i]
            n_hot += _shift(t, stream, hot[i])[0] > heat / 4
    return count, excess


@subkernel
def _shift(t: Traffic, stream: Indices, at: int) -> tuple[float, bool]:
    """A Newton step on one detour. Returns its excess cost, and whether it may be needed again.

    Each origin moves the same share of the flow that it can.
    """
    flow, (first, middle, end) = t.origin_flow[stream[at]], bounds(stream, at)
    gain, slope = gain_and_slope(t, stream, at)
    dear, cheap = ((first, middle), (middle, end)) if gain > 0 else ((middle, end), (first, middle))
    gain = abs(gain)
    if gain <= _SETTLED * t.tolerance:
        return 0.0, True
    rooms = room_on(flow, stream, *dear)
    room = total(rooms)
    if not room > 0:
        held = total(room_on(flow, stream, *cheap))
        return 0.0, 0 < held < np.inf and _within_reach(t, gain, slope * held)
    step = amount = min(room, gain / slope)
    left = gain
    for _ in range(_HALVINGS):
        left += move(t, flow, stream, *dear, times(rooms, -amount / room))
        left -= move(t, flow, stream, *cheap, times(rooms, amount / room))
        if left >= -0.95 * gain:
            break
        step /= 2  # the cost curves too sharply for its slope to be a guide
        amount = -step
    return room * gain, middle < end and (step < room or _within_reach(t, left, slope * room))


@subkernel
def _within_reach(t: Traffic, difference: float, swing: float) -> bool:
    """Whether an empty side may yet become the cheaper, by a shift of like size elsewhere.

    Without such detours, origins that should swap two steep links undo each other's moves.
    """
    return t.thorough or difference <= min(_HORIZON * t.tolerance, swing)
