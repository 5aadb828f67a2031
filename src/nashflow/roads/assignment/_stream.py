"""Detours: pairs of segments with the same ends, between which a block's flow can move.

One shift along a detour reroutes the trips that pass it from all the block's origins, whatever
their destinations. Detours lie in a stream of integers, each as

    block, length of the used segment, length of the other, then (edge, slot) along both

A cycle of flow, which is only waste, is a detour whose other segment is empty.
"""

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices

HEADER = 3


@subkernel
def bounds(stream: Indices, at: int) -> tuple[int, int, int]:
    """Where the detour's used segment starts, where the other starts, and where that ends."""
    middle = at + HEADER + 2 * np.int64(stream[np.uint64(at + 1)])
    return at + HEADER, middle, middle + 2 * np.int64(stream[np.uint64(at + 2)])


def starts_in(stream: Indices) -> Indices:
    """Where each detour starts."""
    starts = np.empty(stream.size // HEADER, int)
    return starts[: _list_starts(stream, starts)]


@kernel
def _list_starts(stream: Indices, starts: Indices) -> int:
    at, count = 0, 0
    while at < stream.size:
        starts[count], count = at, count + 1
        at = bounds(stream, at)[2]
    return count
