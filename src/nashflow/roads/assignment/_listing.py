"""Writing one block's detours to a stream, each once, with a queue to shift them in."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads.assignment._origins import ROOM, OriginFlows, slot_for
from nashflow.roads.assignment._stream import HEADER

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_LENGTH, _COUNT, _PLACES, NO_SLOTS, NO_STREAM = range(5)
FIRST_STREAM, LONGEST_STREAM = 16, 256  # entries for each edge


class Listing(NamedTuple):
    """Work space.

    Attributes:
        slot: For each edge, its slot in the current block. All zero between blocks.
        queue: For each detour, its saving as a float32 above 32 bits that say where it starts.
        prints: A table of the detours' fingerprints, where a later one may replace an earlier.
        used: How much of `stream`, `queue` and `prints` is in use, and whether a detour was left
            out for want of slots in the block, or of room in the stream.
    """

    slot: Indices
    stream: Indices
    queue: Indices
    prints: Indices
    used: Indices


def empty_listing(n_edges: int, per_edge: int = FIRST_STREAM) -> Listing:
    slot, stream = np.zeros(n_edges, np.uint32), np.empty(per_edge * n_edges, np.uint32)
    queue, prints = np.empty(stream.size // HEADER, int), np.empty(n_edges // 2 + 64, np.uint64)
    return Listing(slot, stream, queue, prints, np.zeros(5, int))


def listed(listing: Listing) -> tuple[Indices, Indices]:
    """Copies of the stream and of its queue, least saving first."""
    length, count = listing.used[:2].tolist()
    return listing.stream[:length].copy(), np.sort(listing.queue[:count])


@subkernel
def begin(listing: Listing, places: int) -> None:
    """Start on a block, with up to this many `places` for fingerprints."""
    listing.used[_LENGTH] = listing.used[_COUNT] = 0
    listing.used[NO_SLOTS] = listing.used[NO_STREAM] = 0
    listing.used[_PLACES] = min(places + 64, listing.prints.size)
    for place in range(listing.used[_PLACES]):
        listing.prints[place] = 0


@subkernel
def append(
    listing: Listing,
    flows: OriginFlows,
    block: int,
    segments: tuple[Indices, Indices],
    stride: int,
    saving: float,
) -> None:
    """Write a detour if it fits, giving a slot to each edge that has none.

    Its edges lie `stride` apart. An old one has no `saving`, and is skipped if it is there already.
    """
    stream, start, (used, other) = listing.stream, listing.used[_LENGTH], segments
    if start + HEADER + 2 * (used.size + other.size) > stream.size:
        listing.used[NO_STREAM] = 1
        return
    if (
        min(flows.size[block] + used.size + other.size, listing.slot.size + 1)
        > flows.place[block, ROOM]
    ):
        listing.used[NO_SLOTS] = 1
        return
    stream[start], stream[start + 1] = block, used.size // stride
    stream[start + 2], at, fingerprint = other.size // stride, start + HEADER, np.uint64(0)
    for segment in segments:
        for i in range(segment.size // stride):
            edge = stream[np.uint64(at)] = segment[np.uint64(stride * i)]
            stream[np.uint64(at + 1)], at = slot_for(flows, block, listing.slot, edge), at + 2
            scrambled = _SCRAMBLE * (edge + np.uint64(1))
            fingerprint += scrambled ^ (scrambled >> np.uint64(29))
    place, count = fingerprint % np.uint64(listing.used[_PLACES]), listing.used[_COUNT]
    if saving or listing.prints[place] != fingerprint:
        listing.prints[place] = fingerprint
        listing.queue[count] = np.int64(np.float32(saving).view(np.int32)) << 32 | start
        listing.used[_LENGTH], listing.used[_COUNT] = at, count + 1
