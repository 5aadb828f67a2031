"""Moving flow along one detour at a time, until its two segments cost the same.

Each origin moves the same share of the flow that it can. Reaching the origins' flows takes most of
the time, so a step that is small beside a detour's room changes only the edges' totals, and is owed
to the origins until the passes end.
"""

import threading
from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._newton import newton_step
from nashflow.roads.assignment._origins import flow_of
from nashflow.roads.assignment._stream import bounds, starts_in
from nashflow.roads.assignment._traffic import (
    Traffic,
    gain_and_slope,
    leaving,
    move_flow,
    move_traffic,
)
from nashflow.roads.paths._lanes import times, total

_PASSES = 15  # over all detours between searches, at most
_HOT_PASSES = 12
_HALVINGS = 100
_SETTLED, _HORIZON = 0.02, 1e4  # cost differences, as multiples of the search's tolerance
_CREDIT = 0.25  # of a detour's room, which others share: the most that it may owe
_AHEAD, _BACK, _OWED = range(3)


class _Pass(NamedTuple):
    """The detours to shift along, in order, and their accounts.

    An account holds the room ahead and back, or NaN if unknown, and the flow that is owed.
    """

    stream: Indices
    starts: Indices
    accounts: Floats
    hot: Indices


def settle(
    traffic: Traffic, detours: list[Indices], goal: float, warm: bool, stop: threading.Event
) -> None:
    """Shift along the known detours until their excess cost is below `goal`, or for a while.

    Unless the start was `warm`, the first pass takes steps too large for credit.
    """
    stream, excess = np.concatenate(detours), goal
    starts = starts_in(stream)
    p = _Pass(stream, starts, np.full((starts.size, 3), (np.nan, np.nan, 0.0)), starts.copy())
    for i in range(_PASSES):
        if traffic.thorough and i % 4 == 1:
            newton_step(traffic, stream, p.starts)
        credit = (warm or i > 0) and not traffic.thorough
        count, excess = _shift_along(traffic, p, excess / max(p.starts.size, 1), credit)
        p = p._replace(starts=p.starts[:count])
        if excess <= goal or stop.is_set():
            break
    _pay_all(traffic, p)


def shift_new(traffic: Traffic, stream: Indices, queue: Indices) -> Indices:
    """One pass over a block's detours. Returns those that may be needed again."""
    kept = np.empty_like(stream)
    return kept[: _shift_new(traffic, stream, queue, kept)].copy()


@kernel
def _shift_new(t: Traffic, stream: Indices, queue: Indices, kept: Indices) -> int:
    """The largest savings go first. They lie downstream, and a shift further up may drain them."""
    length = 0
    for rank in range(queue.size - 1, -1, -1):
        at = queue[rank] & 0xFFFFFFFF
        gain, slope = gain_and_slope(t, stream, at)
        if abs(gain) <= _SETTLED * t.tolerance or _shift(t, stream, at, gain, slope)[1]:
            size = bounds(stream, at)[2] - at
            for i in range(size):
                kept[np.uint64(length + i)] = stream[np.uint64(at + i)]
            length += size
    return length


@kernel
def _shift_along(t: Traffic, p: _Pass, heat: float, credit: bool) -> tuple[int, float]:
    """One pass over the detours, then a few more over those whose excess cost is above `heat`.

    Those that may be needed again move to the front. Returns their number, and the excess cost
    that the first pass met. Accounts are opened only on `credit`.
    """
    count, n_hot, excess = 0, 0, 0.0
    for j in range(p.starts.size):
        p.starts[count] = p.starts[j]
        for column in range(3):
            p.accounts[count, column] = p.accounts[j, column]
        waste, needed = _visit(t, p.stream, p.starts[count], p.accounts[count], credit)
        if needed and waste > heat:
            p.hot[n_hot], n_hot = count, n_hot + 1
        count, excess = count + needed, excess + waste
    for _ in range(_HOT_PASSES):
        was_hot, n_hot = n_hot, 0
        for i in range(was_hot):
            j = p.hot[n_hot] = p.hot[i]
            n_hot += _visit(t, p.stream, p.starts[j], p.accounts[j], credit)[0] > heat / 4
    return count, excess


@kernel
def _pay_all(t: Traffic, p: _Pass) -> None:
    for j in range(p.starts.size):
        _pay(t, p.stream, p.starts[j], p.accounts[j])


@subkernel
def _visit(
    t: Traffic, stream: Indices, at: int, account: Floats, credit: bool
) -> tuple[float, bool]:
    """As `_shift`, on account if the step is small."""
    gain, slope = gain_and_slope(t, stream, at)
    room = account[_AHEAD] if gain > 0 else account[_BACK]
    if abs(gain) <= _SETTLED * t.tolerance or room == account[_OWED] == 0:
        return 0.0, True
    if -_CREDIT * account[_BACK] <= account[_OWED] + gain / slope <= _CREDIT * account[_AHEAD]:
        account[_OWED] += _level(t, stream, at, gain, gain / slope)[0]
        return room * abs(gain), True
    _pay(t, stream, at, account)
    outcome = _shift(t, stream, at, gain, slope)
    if credit:
        account[_AHEAD] = total(leaving(t, stream, at, 1.0))
        account[_BACK] = total(leaving(t, stream, at, -1.0))
    return outcome


@subkernel
def _pay(t: Traffic, stream: Indices, at: int, account: Floats) -> None:
    """Move what is owed. If others have taken that flow since, the edges' totals go back."""
    owed, account[_OWED] = account[_OWED], 0.0
    if owed:
        rooms = leaving(t, stream, at, owed)
        room = total(rooms)
        paid = min(max(owed, -room), room)
        if paid:
            move_flow(flow_of(t.place, stream[at]), stream, at, times(rooms, paid / room))
        if paid != owed:
            move_traffic(t, stream, at, paid - owed)


@subkernel
def _shift(t: Traffic, stream: Indices, at: int, gain: float, slope: float) -> tuple[float, bool]:
    """A Newton step on one detour. Returns its excess cost, and whether it may be needed again."""
    rooms = leaving(t, stream, at, gain)
    room, cycle = total(rooms), stream[at + 2] == 0
    if not room > 0:
        held = 0.0 if cycle else total(leaving(t, stream, at, -gain))
        return 0.0, held > 0 and _within_reach(t, abs(gain), slope * held)
    step = min(room, abs(gain) / slope)
    step, left = _level(t, stream, at, gain, step if gain > 0 else -step)
    move_flow(flow_of(t.place, stream[at]), stream, at, times(rooms, step / room))
    needed = abs(step) < room or _within_reach(t, abs(left), slope * room)
    return room * abs(gain), needed and not cycle


@subkernel
def _level(t: Traffic, stream: Indices, at: int, gain: float, step: float) -> tuple[float, float]:
    """Move the totals by `step`, or less if it overshoots. Returns that and the gain left."""
    left, amount = gain, step
    for _ in range(_HALVINGS):
        left -= move_traffic(t, stream, at, amount)
        if not left / gain < -0.95:
            return step, left
        step /= 2  # the cost curves too sharply for its slope to be a guide
        amount = -step
    return 2 * step, left


@subkernel
def _within_reach(t: Traffic, difference: float, swing: float) -> bool:
    """Whether an empty side may yet become the cheaper, by a shift of like size elsewhere.

    Without such detours, origins that should swap two steep links undo each other's moves.
    """
    return t.thorough or difference <= min(_HORIZON * t.tolerance, swing)
