"""Detours: pairs of segments with the same ends, between which an origin's flow can move.

One shift along a detour reroutes all of an origin's trips that pass it, whatever their
destinations. Detours lie in one stream of integers, each as

    origin, length of the used segment, length of the other, then (edge, slot) along both

A cycle of flow, which is only waste, is a detour whose other segment is empty.
"""

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices

HEADER = 3


@subkernel
def bounds(stream: Indices, at: int) -> tuple[int, int, int]:
    """Where the detour's used segment starts, where the other starts, and where that ends."""
    middle = at + HEADER + 2 * np.int64(stream[at + 1])
    return at + HEADER, middle, middle + 2 * np.int64(stream[at + 2])


@kernel
def locate(stream: Indices, span: Indices) -> None:
    """Set `span[origin]`, from zeros, to where the origin's run of detours starts and ends."""
    at = 0
    while at < stream.size:
        origin, end = stream[at], bounds(stream, at)[2]
        if span[origin, 1] != at:
            span[origin, 0] = at
        span[origin, 1] = end
        at = end
