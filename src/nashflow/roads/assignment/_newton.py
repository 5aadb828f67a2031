"""A joint Newton step on detours that carry flow on both sides.

Shifts one at a time crawl when detours share a very steep link: flow could leave it by one detour
and enter by another, but each alone can move very little. Conjugate gradients find such trades.
"""

from collections.abc import Callable

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import flow_of
from nashflow.roads.assignment._stream import bounds
from nashflow.roads.assignment._traffic import (
    SLOPE,
    Traffic,
    gain_and_slope,
    leaving,
    move_flow,
    move_traffic,
)
from nashflow.roads.paths._lanes import LANES, Row, above, filled, load, store, times, total

_ITERATIONS = 200
_MOST = 300  # detours of each kind; with more, the iterations are spent on meeting bounds
_HALVINGS = 40


def newton_step(traffic: Traffic, stream: Indices, starts: Indices) -> None:
    starts, terms = starts.copy(), np.empty((starts.size, 4))
    n = _list_two_way(traffic, stream, starts, terms)
    chosen = _foremost(*terms[:n].T)
    n, starts, (gain, slope, back, ahead) = chosen.size, starts[chosen], terms[chosen].T.copy()
    if not gain.any():
        return
    net = np.empty(traffic.state.shape[0])

    def curvature(step: Floats) -> Floats:
        fall = np.empty(n)
        _fall_in_gain(traffic, stream, starts, step, net, fall)
        return fall

    room = np.maximum(np.minimum(back, ahead), 1e-100)
    caution = np.average(np.abs(gain), weights=room) / room  # keeps slight flows off their bounds
    step = _descend(curvature, gain, 1 / (slope + caution), back, ahead)
    _take(traffic, stream, starts, step, gain, np.empty((n, LANES)))


def _foremost(gain: Floats, slope: Floats, back: Floats, ahead: Floats) -> Indices:
    """The detours that waste most, and those that can do most to the prices of steep links."""
    waste, swing = np.abs(gain) * np.where(gain > 0, ahead, back), slope * np.minimum(back, ahead)
    return np.union1d(*(np.argsort(-score, kind="stable")[:_MOST] for score in (waste, swing)))


def _descend(
    curvature: Callable[[Floats], Floats], gain: Floats, scale: Floats, back: Floats, ahead: Floats
) -> Floats:
    """Conjugate gradients from 0. At a bound, that coordinate is fixed and the search restarts."""
    step, direction = np.zeros(gain.size), scale * gain
    size = first = (direction * gain).sum()
    for _ in range(_ITERATIONS):
        if size <= 1e-16 * first:
            break
        fall, room = curvature(direction), np.where(direction > 0, ahead - step, back + step)
        haste = np.abs(direction) / np.maximum(room, 1e-200)
        tightest, bend = haste.argmax(), (direction * fall).sum() / size
        blocked = haste[tightest] >= bend
        length = 1 / max(bend, haste[tightest])
        step, gain = step + length * direction, gain - length * fall
        scale[tightest] *= not blocked
        size, previous = (scale * gain**2).sum(), size
        direction = scale * gain + (0 if blocked else size / previous) * direction
    return step


@kernel
def _list_two_way(t: Traffic, stream: Indices, starts: Indices, terms: Floats) -> int:
    """Keep those in `starts`, and list their gain, slope, and room back and ahead."""
    n = 0
    for at in starts:
        ahead, back = total(leaving(t, stream, at, 1.0)), total(leaving(t, stream, at, -1.0))
        gain, slope = gain_and_slope(t, stream, at)
        if min(ahead, back) > 0 and back + abs(gain) < np.inf:
            starts[n] = at
            terms[n, 0], terms[n, 1], terms[n, 2], terms[n, 3] = gain, slope, back, ahead
            n += 1
    return n


@kernel
def _fall_in_gain(
    t: Traffic, stream: Indices, starts: Indices, step: Floats, net: Floats, fall: Floats
) -> None:
    """How far each detour's gain would fall if all took their `step`. `net` is work space."""
    for edge in range(net.size):
        net[edge] = 0.0
    for j in range(starts.size):
        first, middle, end = bounds(stream, starts[j])
        for i in range(first, end, 2):
            net[stream[np.uint64(i)]] += step[j] if i < middle else -step[j]
    for j in range(starts.size):
        first, middle, end = bounds(stream, starts[j])
        fall[j] = 0.0
        for i in range(first, end, 2):
            edge = stream[np.uint64(i)]
            fall[j] += t.state[edge, SLOPE] * (net[edge] if i < middle else -net[edge])


@kernel
def _take(
    t: Traffic, stream: Indices, starts: Indices, step: Floats, gain: Floats, parts: Floats
) -> None:
    """Take the step, and halve it while it overshoots or overdraws a flow that detours share."""
    for j in range(starts.size):
        rooms = leaving(t, stream, starts[j], step[j])
        store(parts, j, times(rooms, step[j] / total(rooms)))
    share = 1.0
    for tries_left in range(_HALVINGS, 0, -1):
        for j in range(starts.size):
            flow = flow_of(t.place, stream[starts[j]])
            move_flow(flow, stream, starts[j], times(load(parts, j), share))
            move_traffic(t, stream, starts[j], step[j] * share)
        promised, left, overdrawn = 0.0, 0.0, False
        for j in range(starts.size):
            promised += step[j] * gain[j]
            left += step[j] * gain_and_slope(t, stream, starts[j])[0]
            overdrawn |= _overdrawn(t, stream, starts[j], load(parts, j), step[j])
        if not overdrawn and left >= -0.95 * promised:
            break
        share = -abs(share) / (2 if tries_left > 2 else 1)  # the last try takes it all back


@subkernel
def _overdrawn(t: Traffic, stream: Indices, at: int, parts: Row, step: float) -> bool:
    """Whether an origin that took part has a flow on the detour below zero, beyond rounding."""
    flow, (first, _, end) = flow_of(t.place, stream[at]), bounds(stream, at)
    lanes = 0
    for i in range(first, end, 2):
        lanes |= above(filled(-1e-14 * abs(step)), load(flow, stream[i + 1]))
    return (lanes & above(times(parts, step), 0.0)) != 0
