"""A long list of trips, moved from zone ids to nodes in one compiled pass.

This is only a short cut, for a list in the order that `Trips` keeps. It raises no error of its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Trips
from nashflow.roads.formats._columns import positions
from nashflow.roads.formats._zones import Zones


def ordered_trips(
    origin: NDArray[Any], destination: NDArray[Any], volume: Floats, zones: Zones
) -> tuple[Trips, Floats] | None:
    """The trips between zones, whose ids are whole numbers, and the volumes within zones."""
    if zones.ids.dtype.kind != "i":
        return None
    zone = positions(np.arange(np.clip(zones.ids.max() + 1, 0, volume.size)), zones.ids)
    node, named = np.append(zones.nodes, np.int32(-1))[zone], np.zeros(zone.size, bool)
    (start, end), (trips, within) = np.empty((2, volume.size), np.int32), np.empty((2, volume.size))
    size, inner = _move(origin, destination, volume, node, named, start, end, trips, within)
    if size < 0:
        return None
    zones.listed[zone[named]] = True
    return Trips(start[:size], end[:size], trips[:size]), within[:inner]


@kernel
def _move(
    origin: NDArray[Any],
    destination: NDArray[Any],
    volume: Floats,
    node: Indices,
    named: Mask,
    start: Indices,
    end: Indices,
    trips: Floats,
    within: Floats,
) -> tuple[int, int]:
    """Count the pairs between zones, and within them. -1 if one is unknown or out of order."""
    size, inner, last = np.uint64(0), 0, -1
    for row in range(volume.size):
        first, second = np.uint64(np.int64(origin[row])), np.uint64(np.int64(destination[row]))
        if max(first, second) >= np.uint64(node.size) or min(node[first], node[second]) < 0:
            return -1, 0
        named[first] = named[second] = True
        tail, head = node[first], node[second]
        if tail == head:
            within[inner], inner = volume[row], inner + 1
        elif volume[row] != 0:
            key = np.int64(tail) << 32 | head
            if key <= last:
                return -1, 0
            start[size], end[size], trips[size] = tail, head, volume[row]
            size, last = size + np.uint64(1), key
    return np.int64(size), inner
